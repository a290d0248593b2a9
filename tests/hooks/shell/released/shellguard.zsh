# ShellGuard for zsh. Load it with: eval "$(shellguard init zsh)"
#
# A paste marks the line. Every way of accepting a line ends in the line-finish hook,
# which is where a marked one is checked.

typeset -g __shellguard_python=@PYTHON@
typeset -g __shellguard_marked __shellguard_unchecked __shellguard_checked __shellguard_answer

# Ask ShellGuard to `check` a text or to open the `card` on it. shellguard/cli/hook.py lists the answers.
__shellguard_ask() {
    local comments=--comments
    [[ -o interactive_comments ]] || comments=--no-comments
    builtin print -rn -- "$2" | "$__shellguard_python" -EPm shellguard hook $1 zsh $comments
}

__shellguard_check() {
    __shellguard_checked=
    __shellguard_answer=$(__shellguard_ask check "$1" 2>/dev/null) || __shellguard_answer=
    __shellguard_checked=$1
}

__shellguard_on_paste() {
    if [[ $CONTEXT != (start|cont) ]]; then # vared, or the answer to a select
        zle "$__shellguard_paste_widget" -w
        return
    fi
    __shellguard_mark
    zle "$__shellguard_paste_widget" -w
    __shellguard_after_paste
    zle -f yank # keeps the pasted text highlighted
}

__shellguard_mark() {
    emulate -L zsh
    __shellguard_marked=1 __shellguard_unchecked=
    __shellguard_run_first line-init __shellguard_on_line_init
    __shellguard_run_first line-finish __shellguard_on_line_finish
}

# On every paste, since a plugin may have replaced the hook. First, since one that fails skips the rest.
__shellguard_run_first() {
    local -a widgets_in_order
    add-zle-hook-widget $1 $2
    zstyle -a zle-$1 widgets widgets_in_order
    zstyle zle-$1 widgets 0:$2 ${widgets_in_order:#<->:$2}
}

__shellguard_after_paste() {
    emulate -L zsh
    # A paste can hold an end marker of its own to pass the rest off as typing,
    # so it reaches to the last marker that comes without a pause.
    local key typed start=$'\e[200~' end=$'\e[201~'
    while builtin read -k 1 -t 0.02 key; do typed+=$key; done
    if [[ $typed == *$end* ]]; then
        local pasted=$end${typed%$end*}
        LBUFFER+=${${pasted//$end$start}//$'\r'/$'\n'}
        typed=${typed##*$end}
    fi
    zle -R # before the hint, or a paste of several lines is drawn over it
    __shellguard_check "$PREBUFFER$BUFFER"
    if [[ $__shellguard_answer == *$'\n'* ]]; then
        zle -M -- "${__shellguard_answer#*$'\n'}"
    fi
    zle -U -- "$typed"
}

# Text that was put aside (push-line, or edit on the card) comes back on a later line, still marked.
__shellguard_on_line_init() {
    if [[ $CONTEXT == start && -z $BUFFER ]]; then
        __shellguard_marked= __shellguard_unchecked= __shellguard_checked= __shellguard_answer=
    fi
}

# The other hooks may change or redraw the line, so they go ahead of the check, and not again after it.
__shellguard_on_line_finish() {
    [[ -n $__shellguard_marked && -z ${__shellguard_finishing-} && $CONTEXT == (start|cont) ]] || return 0
    local __shellguard_finishing=1
    { zle zle-line-finish -w || : } always { TRY_BLOCK_ERROR=0 }
    __shellguard_hold_line
    return 1
}

__shellguard_hold_line() {
    emulate -L zsh
    local text=$PREBUFFER$BUFFER
    [[ $text != $__shellguard_unchecked ]] || return 0
    [[ $text == $__shellguard_checked ]] || __shellguard_check "$text"
    [[ $__shellguard_answer != pass* ]] || return 0

    # The line is empty while the card is up, so that nothing runs if we are cut off.
    local line=$BUFFER key choice
    {
        __shellguard_make_way
        choice=$(__shellguard_ask card "$text")
        if [[ $choice == $'fix\n'*$'\nend' ]]; then
            text=${${choice#$'fix\n'}%$'\nend'}
        elif [[ $choice != (run|edit|reject) ]]; then
            # The silence must outlast the pause before a held key starts to repeat.
            while builtin read -k 1 -t 0.7 key; do :; done
            builtin print -nu2 '\e[J\e[?25h\e[?7h' # clears up after a card that died
            builtin print -u2 'shellguard: could not check this line. Enter again runs it unchecked.'
            __shellguard_unchecked=$text
        fi
    } always {
        [[ $choice == (run|reject) ]] || builtin print -rz -- "$text"
    }
    if [[ $choice == run ]]; then
        BUFFER=$line
        # zsh has already turned paste markers off for the command, and the card has turned them on again.
        [[ ${TERM:-dumb} == (dumb|unknown) ]] || builtin print -nu2 '\e[?2004l'
        if __shellguard_takes_prompts_place; then zle -R; fi
    elif [[ -n $PREBUFFER ]]; then
        zle .send-break
    fi
}

# Empties the line. zsh ends it whatever the choice, which would leave a spent prompt on the screen.
__shellguard_make_way() {
    if __shellguard_takes_prompts_place; then
        local PS1= RPS1= RPROMPT=
        BUFFER=
        zle .reset-prompt
    fi
    zle -R # settles any redraw that is due, which would otherwise follow the card
    zle -I
    BUFFER=
    if __shellguard_takes_prompts_place; then builtin print -nu2 '\e[A'; fi
}

# A continuation prompt cannot be drawn again: from in here, its %_ would describe our own code.
__shellguard_takes_prompts_place() {
    [[ $CONTEXT == start && ${TERM:-dumb} != (dumb|unknown) && ! -o single_line_zle ]]
}

() {
    emulate -L zsh
    [[ -o interactive && -o zle ]] || return 0
    autoload -Uz add-zle-hook-widget
    local keymap widget=${$(bindkey '^[[200~')[2]}
    [[ $widget != undefined-key ]] || widget=bracketed-paste
    [[ $widget == __shellguard_on_paste ]] || typeset -g __shellguard_paste_widget=$widget
    zle -N __shellguard_on_paste
    zle -N __shellguard_on_line_init
    zle -N __shellguard_on_line_finish
    for keymap in emacs viins vicmd; do
        bindkey -M $keymap '^[[200~' __shellguard_on_paste
    done
    bindkey -M isearch '^[[200~' bracketed-paste # a search term, not a command
}
