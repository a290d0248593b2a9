# Text that comes faster than anyone types, or that was waiting at the prompt.
#
# zsh reads one byte at a time, so the growth of its queue shows when keys arrived, however late a slow
# plugin lets us look. Each arrival adds one to `haste`, and every 6 ms take one off. Above 6, all that
# is in the queue belongs to a burst. Seven characters of text from one burst are a paste.

__shellguard_forget_keys() {
    __shellguard_haste=0 __shellguard_most_haste=0
    __shellguard_queued=0 __shellguard_burst_bytes=0 __shellguard_burst_text=0
}

# Called after each key. Succeeds if that key shows the line to hold a paste.
__shellguard_key_is_pasted() {
    local -i queued=$((PENDING + KEYS_QUEUED_COUNT)) in_burst=$((__shellguard_burst_bytes > 0)) size arrived
    () { setopt local_options no_multibyte; size=$#KEYS }
    local -F now=$EPOCHREALTIME
    ((__shellguard_haste -= (now - __shellguard_last_key) / 0.006, __shellguard_last_key = now)) || :
    ((__shellguard_haste > 0 || (__shellguard_haste = 0) || in_burst || (__shellguard_burst_text = 0))) || :
    ((arrived = queued + (__shellguard_queued < size ? 1 : size - __shellguard_queued))) || :
    ((__shellguard_haste += arrived > 0 ? arrived : 0)) || :
    ((__shellguard_burst_bytes -= size, __shellguard_queued = queued)) || :
    if ((__shellguard_haste > 6)); then
        in_burst=1 __shellguard_burst_bytes=queued
        ((__shellguard_haste <= 7)) || __shellguard_haste=7
    elif ((__shellguard_burst_bytes > queued)); then # a widget has read keys for itself
        __shellguard_burst_bytes=queued
    fi
    if [[ $KEYS == [$'\r\n'] ]]; then # a long paste can finish a typed line with very little
        ((in_burst && __shellguard_burst_text && $#PREBUFFER + $#BUFFER > 6))
    elif [[ -n $KEYS && $LBUFFER == *"$KEYS" ]]; then
        ((__shellguard_haste <= __shellguard_most_haste)) || __shellguard_most_haste=__shellguard_haste
        ((++__shellguard_burst_text > 6 && in_burst))
    else # arrows, Backspace and vi's commands pile up when they are held, but leave no text
        return 1
    fi
}

# A line too short to be a burst, such as `rm *`, is a paste if all of it came at once.
__shellguard_short_line_is_pasted() {
    (($#BUFFER <= 6 && __shellguard_most_haste > 2.5 && __shellguard_most_haste > $#BUFFER - 1)) &&
        ! __shellguard_is_type_ahead
}

__shellguard_is_type_ahead() {
    [[ $#BUFFER -le 5 && $BUFFER != *[^[:alnum:]\ .-]* ]]
}

# A paste may come in pieces. Unlike `read`, this takes nothing from the queue.
__shellguard_keys_have_stopped() {
    local -a ready
    ((PENDING + KEYS_QUEUED_COUNT == 0)) && ! { builtin zselect -a ready -t 1 0 </dev/tty } 2>/dev/null
}
