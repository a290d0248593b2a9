# A paste.

__shellguard_on_paste() {
    if [[ -n ${__shellguard_pasting-} ]]; then # the widget that we call had wrapped us
        zle bracketed-paste -w
        return
    fi
    local __shellguard_pasting=1 __shellguard_text
    if ! __shellguard_at_command_line; then
        zle "$__shellguard_paste_widget" -w
        return
    fi
    __shellguard_mark
    __shellguard_forget_paste
    if [[ ${widgets[$__shellguard_paste_widget]} == builtin ]]; then
        zle "$__shellguard_paste_widget" -w
        __shellguard_after_paste
    else # a plugin's may not return before the next key, so we put one behind the paste that calls us
        zle .bracketed-paste __shellguard_text
        ((PENDING == 0)) || __shellguard_read_behind # or the plugin might take that for keys
        zle -U -- "$__shellguard_text"$'\e[201~\e[9900~'
        zle "$__shellguard_paste_widget" -w
    fi
}

__shellguard_mark() {
    emulate -L zsh
    __shellguard_marked=1 __shellguard_unchecked=
    __shellguard_attach
}

__shellguard_forget_paste() {
    emulate -L zsh
    __shellguard_behind= __shellguard_checked=
}

# A paste can hold an end marker of its own to pass the rest off as typing, so we take what comes without
# a pause. But behind a line that was typed ahead may be the answer to its command, which stays unread.
__shellguard_read_behind() {
    emulate -L zsh
    local key text
    while builtin read -k 1 -t 0.02 key; do
        __shellguard_behind+=$key
        [[ $key != [$'\r\n'] || $__shellguard_typed_ahead == 0 ]] || break
        if [[ $key == '~' && $__shellguard_behind == *$'\e[200~' ]]; then
            zle .bracketed-paste text
            __shellguard_behind+=$text$'\e[201~'
        fi
    done
}

# The paste reaches to the last end marker. One that a start marker follows only parts two pastes.
# Any other stays in the line, for the checker to find. The hint does not wait for all that.
__shellguard_after_paste() {
    emulate -L zsh
    local shown= part
    if [[ -z $__shellguard_behind ]]; then
        ((PENDING)) || __shellguard_hint --only-resident
        __shellguard_read_behind
    fi
    local typed=$__shellguard_behind start=$'\e[200~' end=$'\e[201~'
    __shellguard_behind=
    local -a parts=("${(@ps:\e[201~:)typed}")
    typed=$parts[-1]
    for part in "${(@)parts[1,-2]}"; do
        [[ $part == *$start* ]] && part=${part/$start} || part=$end$part
        LBUFFER+=${part//$'\r'/$'\n'}
    done
    __shellguard_hint
    __shellguard_settle
    # Keys that wait in zsh cannot be discarded later, so they stop at the Enter that will be held.
    [[ $__shellguard_answer == pass* ]] || typed=${typed/[$'\r\n']*/$'\r'}
    zle -U -- "$typed"
    zle -f yank # keeps the pasted text highlighted
}

# The end of a paste that Ctrl-C or a long pause cut in two. zsh would take some of it for keys.
__shellguard_on_late_end() {
    emulate -L zsh
    [[ -n $PREBUFFER$BUFFER ]] && __shellguard_at_command_line || return 0
    __shellguard_mark
    __shellguard_hint_due=1
}

__shellguard_settle() {
    __shellguard_line=$BUFFER __shellguard_hint_due=
    # Files can change before Enter, and the reason to let a risk through can lapse.
    [[ $__shellguard_answer != pass-for-now* ]] || __shellguard_checked=
}

# The line is drawn before the hint, or a paste of several lines would be drawn over it.
__shellguard_hint() {
    [[ $1 == --only-resident ]] || zle -R # the check may take a while
    __shellguard_check "$PREBUFFER$BUFFER" "$@" || return 0
    local hint=${(M)__shellguard_answer%%$'\n'*}
    [[ $shown != $#BUFFER$hint && -n $shown$hint ]] || return 0
    zle -R
    zle -M -- "${hint#$'\n'}"
    zle -R
    shown=$#BUFFER$hint
}

__shellguard_on_card_key() {
    [[ -n $PREBUFFER$BUFFER ]] && __shellguard_at_command_line || return 0
    __shellguard_mark
    __shellguard_card_flag=--always __shellguard_expanded=$BUFFER # what is on the card is what runs
    zle accept-line
}
