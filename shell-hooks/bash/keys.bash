# shellcheck shell=bash disable=SC2006
# The keys.

# $1 is the readline function that the key stands for.
__shellguard_on_key() {
    __shellguard_next '""'
    if __shellguard_at_command_line && __shellguard_is_on; then
        if [[ " $__shellguard_runs " != *" $1 "* ]]; then
            __shellguard_mark
            __shellguard_lose_track
        elif [[ $__shellguard_marked$__shellguard_all ]]; then
            __shellguard_history_is_settled "$1" && __shellguard_may_run || return 0
            [[ $1 == shell-expand-line || $1 == *edit-and-* ]] || __shellguard_let_go
        fi
        [[ $1 != *edit-and-* ]] || { __shellguard_open_editor "$1" && return 0; }
    fi
    __shellguard_next "$1"
}

__shellguard_on_card_key() {
    __shellguard_next '""'
    [[ $READLINE_LINE ]] && __shellguard_at_command_line && __shellguard_is_on || return 0
    __shellguard_mark
    __shellguard_expanded=$READLINE_LINE # what is on the card is what runs
    __shellguard_may_run --always || return 0
    __shellguard_let_go
    __shellguard_next accept-line
}

# `!!` would change the line after the check. So readline expands it first and calls us again,
# and a line that has changed waits for another Enter, as with `shopt -s histverify`.
# But not if input is waiting: that would be typed onto the end of this line.
__shellguard_history_is_settled() {
    local line=$READLINE_LINE before=$__shellguard_expanding chars=${histchars-'!^'}
    __shellguard_expanding=''
    if [[ $before && $line != "$before" ]]; then
        __shellguard_expanded=$line
        ! builtin shopt -q histverify && builtin read -t 0
        return
    fi
    [[ ! $before && $- == *H* && $line != "$__shellguard_expanded" ]] || return 0
    [[ $__shellguard_earlier$line != *$'\n'* && $chars && $line == *["${chars:0:2}"]* ]] || return 0
    __shellguard_expanding=$line
    __shellguard_next "\"\\e[99h\\e[99;${__shellguard_letters[$1]}$__shellguard_then\""
    return 1
}

# The arguments are flags for the card, which then opens whatever the check would say.
__shellguard_may_run() {
    local text=$__shellguard_earlier$READLINE_LINE choice
    if (($# == 0)); then
        [[ $text == *[![:space:]]* ]] && builtin test "$text" != "$__shellguard_unchecked" || return 0
        [[ $__shellguard_marked$__shellguard_all != burst ]] || ! __shellguard_is_short || return 0
        local __shellguard_no_hint=1
        __shellguard_check "$text"
        if [[ $__shellguard_answer == pass* ]]; then
            # We never saw the end of a burst, so its hint comes now.
            [[ $__shellguard_marked != burst ]] || __shellguard_show_hint
            return 0
        fi
    fi
    choice=`__shellguard_card "$text" "$@"` || :
    __shellguard_take_end_mark
    if [[ $choice == *$'\n'*$'\nend' ]]; then
        local line=${choice#*$'\n'}
        READLINE_LINE='' READLINE_POINT=0 choice=${choice%%$'\n'*}
        __shellguard_insert "${line%$'\nend'}"
    fi
    case $choice in run | run-instead | reject)
        if [[ $text == *"$__shellguard_unsettled"* ]]; then __shellguard_unsettled=''; fi
        ;;
    esac
    case $choice in
        run) return 0 ;;
        run-instead) __shellguard_expanded=$READLINE_LINE && return 0 ;;
        edit | fix) ;;
        reject) __shellguard_reject ;;
        *) __shellguard_could_not_check "$text" ;;
    esac
    return 1
}

__shellguard_card() {
    builtin set +x
    local -a __shellguard_definitions
    __shellguard_define "$1" 2>/dev/null
    __shellguard_ask card "$1" --end-mark --settled "`__shellguard_bytes_read`" "${@:2}" 2>/dev/tty
}

# From the start of `choice`.
__shellguard_take_end_mark() {
    [[ $choice == 'ends /'*$'\n'* ]] || return 0
    __shellguard_end_mark=${choice%%$'\n'*} choice=${choice#*$'\n'}
}

__shellguard_bytes_read() {
    local LC_ALL=C
    builtin echo "${#__shellguard_earlier}"
}

__shellguard_reject() {
    READLINE_LINE='' READLINE_POINT=0 __shellguard_answer='' __shellguard_checked=''
    # Only an interrupt makes bash drop lines that it has read. 5.3 restores its parser if that comes in here.
    if [[ $__shellguard_earlier && $__shellguard_version -ge 503 ]]; then
        ({ PATH=/usr/bin:/bin:${PATH-} builtin command sleep 0.2 || :; builtin kill -INT $$; } </dev/null &)
    elif [[ $__shellguard_earlier ]]; then
        # This takes the signal back from readline, which in 4.4 would sit on it until the next Enter.
        [[ `builtin trap -p INT` ]] || builtin trap - INT
        builtin kill -INT $$
    else
        __shellguard_marked=''
    fi
}

__shellguard_could_not_check() {
    # The silence must outlast the pause before a held key starts to repeat.
    while builtin read -rs -N 1 -t 0.7 _; do :; done
    builtin printf '\e[J\e[?25h\e[?7h' >/dev/tty # clears up after a card that died
    [[ -x $__shellguard_python ]] || __shellguard_removed=1
    __shellguard_is_on || __shellguard_say 'it has been removed, so this is the last line that it holds.'
    __shellguard_say 'could not check this line. Enter again runs it unchecked.'
    __shellguard_unchecked=$1
}

# The line goes to bash. Where history could still change it, that is off until the next prompt.
__shellguard_let_go() {
    local rows
    builtin mapfile rows <<<"$READLINE_LINE"
    if [[ $__shellguard_earlier${rows[1]-} || $READLINE_LINE == "$__shellguard_expanded" ]]; then
        __shellguard_histchars=${__shellguard_histchars-${histchars-unset}} histchars=''
    fi
    [[ $__shellguard_marked != burst || $READLINE_LINE != "$__shellguard_unsettled"* ]] || __shellguard_unsettled=''
    __shellguard_earlier+=$READLINE_LINE$'\n' __shellguard_prompted=''
    __shellguard_last_line=$((BASH_LINENO[-1] + ${#rows[@]} - 1))
}
