# The line editor's hooks.

# Text that was put aside (push-line, or edit on the card) comes back on a later line, still marked.
__shellguard_on_line-init() {
    [[ $CONTEXT == start && -z $BUFFER ]] || return 0
    __shellguard_marked=$__shellguard_waiting
    __shellguard_unchecked= __shellguard_checked= __shellguard_answer= __shellguard_expanded=
}

__shellguard_on_line-pre-redraw() {
    if [[ $LASTWIDGET == (*yank*|*put-*) ]] && __shellguard_at_command_line; then __shellguard_mark; fi
}

__shellguard_on_line-finish() {
    __shellguard_at_command_line || return 0
    # Input right behind an Enter may be a paste that came without its markers. Some terminals add a byte.
    ((PENDING < 2)) || __shellguard_mark
    [[ -n $__shellguard_marked$__shellguard_all && $PREBUFFER$BUFFER == *[^[:space:]]* ]] || return 0
    __shellguard_attach
    if __shellguard_history_changes_line; then
        builtin print -rz -- "$BUFFER"
        __shellguard_make_way
    elif [[ -n $__shellguard_card_flag ]] || ! __shellguard_passes "$PREBUFFER$BUFFER"; then
        __shellguard_open_card
    fi
    # Where history could still change the line, that is off until it runs. An option would be too late.
    if [[ -n $BUFFER && ( $PREBUFFER$BUFFER == *$'\n'* || $BUFFER == $__shellguard_expanded ) ]]; then
        __shellguard_histchars=${__shellguard_histchars:-$histchars}
        histchars=$'\0\0'$histchars[3]
    fi
}

# `!!` would change the line after the check. So we expand it first, and a line that has changed
# waits for another Enter, as with `setopt hist_verify`. But not if input is waiting: that would be
# typed onto the end of this line. `:p` means that the line is not to run.
__shellguard_history_changes_line() {
    local line=$BUFFER
    [[ -o bang_hist && $PREBUFFER$line != (*$'\n'*|$__shellguard_expanded) ]] || return 1
    [[ $line == (*$histchars[1]*|$histchars[2]*) ]] && zle .expand-history
    [[ $BUFFER != $line ]] && __shellguard_expanded=$BUFFER || return 1
    [[ $PENDING == 0 || -o hist_verify || $line == *:p* ]]
}

__shellguard_passes() {
    [[ $1 != $__shellguard_unchecked ]] || return 0
    __shellguard_check "$1"
    [[ $__shellguard_answer == pass* ]]
}
