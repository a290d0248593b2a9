# The line editor's hooks. `on` runs before the hooks of others, and `after` after them.

# Text that was put aside (push-line, or edit on the card) comes back on a later line, still marked.
__shellguard_on_line-init() {
    [[ $CONTEXT == (start|cont) ]] || return 0
    __shellguard_wrap_hooks
    __shellguard_line=$BUFFER __shellguard_hint_due= __shellguard_typed_ahead=$((PENDING > 0))
    [[ $CONTEXT == start ]] || return 0
    __shellguard_forget_keys
    if [[ -z $BUFFER ]]; then
        __shellguard_marked= __shellguard_unchecked= __shellguard_checked= __shellguard_answer=
        __shellguard_expanded=
    elif [[ $LASTWIDGET == *edit?command?line* ]]; then # how it returns from a continuation prompt
        __shellguard_mark
    fi
}

# Another hook may fill the line, as with one that Ctrl-C has dropped.
__shellguard_after_line-init() {
    [[ $BUFFER == "$__shellguard_line" ]] || ! __shellguard_at_command_line || __shellguard_mark
}

__shellguard_on_line-pre-redraw() {
    [[ -z $__shellguard_blind ]] && __shellguard_at_command_line || return 0
    ((PENDING)) || __shellguard_typed_ahead=0
    if [[ -z $__shellguard_hint_due ]]; then
        __shellguard_wrap_hooks # a plugin that loads late may have replaced one
        __shellguard_key_is_pasted || __shellguard_widget_pasted || return 0
        __shellguard_mark
        __shellguard_hint_due=1 __shellguard_checked=
    fi
    [[ $KEYS != [$'\r\n'] ]] && __shellguard_keys_have_stopped || return 0
    local shown=
    __shellguard_forget_keys
    __shellguard_hint
    __shellguard_settle
}

# The card comes before the hooks of others, so that a transient prompt collapses on what is left.
__shellguard_on_line-finish() {
    __shellguard_at_command_line || return 0
    if [[ -z $__shellguard_marked$__shellguard_blind ]]; then
        if [[ $BUFFER != "$__shellguard_line" ]]; then # we did not see it come: our other hooks were taken
            __shellguard_is_type_ahead || __shellguard_mark
        elif __shellguard_short_line_is_pasted; then
            __shellguard_mark
        fi
    fi
    __shellguard_hold_or_pass
    __shellguard_line=$BUFFER
}

__shellguard_after_line-finish() {
    __shellguard_at_command_line || return 0
    [[ $BUFFER == "$__shellguard_line" ]] || __shellguard_hold_or_pass
    [[ -n $__shellguard_held ]] || return 0
    __shellguard_held=
    if [[ -n $PREBUFFER ]]; then
        zle .send-break
    elif __shellguard_takes_prompts_place; then # the others may have drawn the prompt again
        __shellguard_make_way
    fi
}

__shellguard_hold_or_pass() {
    __shellguard_held=
    [[ -n $__shellguard_marked$__shellguard_all && $PREBUFFER$BUFFER == *[^[:space:]]* ]] || return 0
    __shellguard_attach
    if __shellguard_history_changes_line; then
        builtin print -rz -- "$BUFFER"
        __shellguard_make_way
        __shellguard_hold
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
    local __shellguard_no_hint=1
    __shellguard_check "$1"
    [[ $__shellguard_answer == pass* ]]
}
