# shellcheck shell=bash disable=SC2154
# Telling pastes from typing in ble.sh.
#
# ble.sh collects bytes until none is waiting, and then decodes them as one batch. It is slow, so typed keys
# can queue too. A batch is too fast for typing if it holds more than one byte for every 8 ms in which ble.sh
# was not looking. One that could be either is in doubt, unless a typed key comes just before or after it.
# Times are in microseconds. bash 4.4 has no clock, so there every queue is too fast.

__shellguard_blesh_poll() {
    "$@" && return 0
    __shellguard_blesh_empty_before=${__shellguard_blesh_empty-} __shellguard_blesh_empty=${EPOCHREALTIME-}
    return 1
}

# ble.sh shows its first prompt long before it reads keys. Only in raw mode would we see half a line waiting.
__shellguard_blesh_first_poll() {
    __shellguard_blesh_forget_pace
    [[ ${_ble_term_state-} != internal ]] || ble/util/is-stdin-ready || :
}

# Keys that come after a card has closed are meant, unless they queue behind some that were read before it.
__shellguard_blesh_batch() {
    ((${#_ble_decode_char_buffer[@]})) || __shellguard_blesh_dropping=''
    __shellguard_blesh_time_batch
    "$@"
}

# The last poll ended this batch, so all of it came after the one before.
__shellguard_blesh_time_batch() {
    local now=${EPOCHREALTIME:-0} since=${__shellguard_blesh_empty_before-} unseen=0
    local bytes
    __shellguard_blesh_count_bytes
    now=${now//[!0-9]/} since=${since//[!0-9]/}
    [[ ! $since ]] || unseen=$((now - since))
    # While ble.sh waits for input, only the scheduler can hold it up.
    [[ ${__shellguard_blesh_busy-} ]] || ((unseen < 60000)) || unseen=0
    __shellguard_blesh_busy=1 __shellguard_blesh_now=$now
    # ble.sh puts off decoding when more comes, and the two batches then count as one.
    [[ ${__shellguard_blesh_pace-} != fast || ${#_ble_decode_char_buffer[@]} == 0 ]] || return 0
    __shellguard_blesh_weight=0
    if ((bytes > 1 + unseen / 8000 || bytes > 32)); then
        __shellguard_blesh_pace=fast
    elif ((now - ${__shellguard_blesh_last_key:-0} < 500000)); then
        __shellguard_blesh_pace=typed
    else
        __shellguard_blesh_pace=doubtful
        __shellguard_blesh_burst+=${__shellguard_blesh_doubt-}
    fi
}

# Sets `bytes`, leaving out the terminal's answers, of which ble.sh asks for dozens at the first prompt.
# The buffer has the codes of all bytes but the last. There, an answer starts with 192 155 91, for ESC [.
__shellguard_blesh_count_bytes() {
    bytes=$((${#_ble_decode_input_buffer[@]} + 1))
    ((bytes > 6 && bytes < 1000)) || return 0
    local IFS=' ' answer=' 192 155 91( 4[89]| 5[0-9]| 6[23])+ (82 |99 |$)'
    local codes=" ${_ble_decode_input_buffer[*]} "
    while [[ $codes =~ $answer ]]; do codes=${codes/"${BASH_REMATCH[0]}"/ }; done
    codes=${codes//[0-9]/}
    bytes=${#codes}
}

# Text that is waiting when a prompt comes up is a paste, however long it has had to arrive.
__shellguard_blesh_forget_pace() {
    __shellguard_blesh_empty='' __shellguard_blesh_empty_before='' __shellguard_blesh_last_key=''
}

__shellguard_blesh_paste() {
    __shellguard_blesh_mark
    "$@"
}

# Widgets pass keys on by calling this again, and ble.sh also uses it to read the names of keys.
__shellguard_blesh_key() {
    [[ ! ${__shellguard_blesh_in_key-}${ble_decode_char_sync-} ]] || { "$@"; return; }
    [[ ! ${__shellguard_blesh_dropping-} ]] || return 0
    local __shellguard_blesh_in_key=1
    # Keys from a macro did not come from the terminal.
    ((${ble_decode_char_rchar:-0} & ${_ble_decode_Macr:-0})) || __shellguard_blesh_weigh "${2:-0}"
    "$@"
    __shellguard_blesh_after_widget "${_ble_decode_widget_last-}"
}

# Two keys can run together under the fingers, unless one of them is all that `rm -rf ` would need.
__shellguard_blesh_weigh() {
    local weight=${__shellguard_blesh_weight:-0} control=$((_ble_decode_Ctrl | 96))
    if (($1 == 42 || $1 == 47 || $1 == 126)); then # * / ~
        weight=$((weight + 2))
    elif (($1 >= 32 && $1 < 0x110000 || $1 == control + 17 || $1 == control + 22)); then # or Ctrl-Q, Ctrl-V
        weight=$((weight + 1))
    elif ((weight && ($1 == control + 10 || $1 == control + 13))); then # a line end
        weight=$((weight + 1))
    else
        return 0
    fi
    __shellguard_blesh_weight=$weight
    case ${__shellguard_blesh_pace-} in
        fast) ((weight < 3)) || { __shellguard_blesh_burst=1 && return 0; } ;;
        doubtful) ((weight < 3)) || __shellguard_blesh_doubt=1 ;;
        typed) __shellguard_blesh_doubt='' ;;
    esac
    __shellguard_blesh_last_key=${__shellguard_blesh_now-}
}

# Widgets that bring text in, by their names. After a batched key, $1 is that of an earlier one.
__shellguard_blesh_after_widget() {
    [[ $1 != "${__shellguard_blesh_widget-}" ]] || return 0
    __shellguard_blesh_widget=$1
    case $1 in
        *yank* | */paste-[ab]* | *put* | *undo* | *redo* | *revert* | *repeat* | *-register*)
            [[ ! ${__shellguard_blesh_loose-} ]] || __shellguard_blesh_mark
            ;;
        *bracketed-paste*) ;;
        *) ! __shellguard_names_clipboard "$1" || __shellguard_blesh_mark ;;
    esac
}

# Marks the line if a burst has gone into it, or with $1 set, if one may have. `ls`, typed ahead, is let off.
__shellguard_blesh_settle() {
    # shellcheck disable=SC2034
    local READLINE_LINE=$_ble_edit_str __shellguard_earlier=''
    [[ ${__shellguard_blesh_burst-}${1:+${__shellguard_blesh_doubt-}} ]] || return 0
    __shellguard_blesh_burst='' __shellguard_blesh_doubt=''
    if [[ $__shellguard_marked ]] || ! __shellguard_is_short; then __shellguard_blesh_mark; fi
}

__shellguard_blesh_mark() {
    __shellguard_is_on || return 0
    [[ $__shellguard_marked ]] || __shellguard_blesh_ring=("${_ble_edit_kill_ring-}")
    __shellguard_marked=1 __shellguard_unchecked='' __shellguard_checked='' __shellguard_blesh_hint_due=1
    __shellguard_watch_prompt
}
