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

__shellguard_read_behind() {
    emulate -L zsh
    local key
    while builtin read -k 1 -t 0.02 key; do __shellguard_behind+=$key; done
}

# A paste can hold an end marker of its own to pass the rest off as typing,
# so it reaches to the last marker that comes without a pause. The hint does not wait for that.
__shellguard_after_paste() {
    emulate -L zsh
    local shown=
    if [[ -z $__shellguard_behind ]]; then
        ((PENDING)) || __shellguard_hint --only-resident
        __shellguard_read_behind
    fi
    local typed=$__shellguard_behind start=$'\e[200~' end=$'\e[201~'
    __shellguard_behind=
    if [[ $typed == *$end* ]]; then
        local pasted=$end${typed%$end*}
        LBUFFER+=${${pasted//$end$start}//$'\r'/$'\n'}
        typed=${typed##*$end}
    fi
    __shellguard_hint
    # A risk that is let through is asked about again at Enter, since the reason for that can lapse.
    [[ $__shellguard_answer != pass*(caution|danger)* ]] || __shellguard_checked=
    if [[ $__shellguard_answer != pass* ]]; then
        __shellguard_in_kill_ring=1 # where zsh keeps every paste
        # Keys that wait in zsh cannot be discarded later, so they stop at the Enter that will be held.
        typed=${typed/[$'\r\n']*/$'\r'}
    fi
    zle -U -- "$typed"
    zle -f yank # keeps the pasted text highlighted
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
