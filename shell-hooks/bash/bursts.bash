# shellcheck shell=bash disable=SC2006
# Pastes without markers: text that was waiting, or that comes faster than anyone types.
#
# No command can do without a blank, a vowel or one of a few signs, so those keys are watched. A call to us
# makes bash draw the line again, which typing should not. So we bind pairs of keys that start with them,
# and shorten readline's wait for a pair's second key until only a paste can complete one.
# That would break the user's own pairs, such as jk. Looking for those is too slow for start-up, so until
# the first watched key, and for good if there are any, each watched key calls us by itself.

# Keys that have a macro or a command in `listing` are left alone.
__shellguard_watch_keys() {
    local LC_ALL=C key
    __shellguard_blank='self-insert'
    if builtin bind -q magic-space >/dev/null; then __shellguard_blank='magic-space'; fi
    for key in "${__shellguard_watched[@]}"; do
        builtin set -- "$@" "\"\\e[99=$key\": self-insert"
        __shellguard_lists "$key" || builtin set -- "$@" "\"$key\": \"\\e[99=$key\\e[99b$__shellguard_then\""
    done
    __shellguard_bind_typed "$@" "\"\\e[99= \": $__shellguard_blank"
    __shellguard_watching='keys-for-now'
}

__shellguard_bind_typed() {
    builtin bind -m emacs "$@"
    builtin bind -m vi-insert "$@"
}

__shellguard_watch_pairs() {
    [[ $__shellguard_watching == keys-for-now ]] || return 0
    __shellguard_watching='keys'
    __shellguard_borrow_recording_key
    ! __shellguard_blesh_has_settings || return 0
    if ! __shellguard_needs_long_wait && __shellguard_bind_rows ''; then # which needs a temporary file
        __shellguard_unwatch
        __shellguard_bind_pairs
        __shellguard_watching=pairs
        __shellguard_shorten_wait
    elif [[ ${TERM:-dumb} == dumb ]]; then # where each call takes a new row
        __shellguard_check_every_line here
    fi
}

__shellguard_check_every_line() {
    __shellguard_unwatch
    __shellguard_all=1
    __shellguard_borrow_all
    __shellguard_say_once "every line is checked, since pastes cannot be told from typing $1."
}

# Readline records a watched key twice, and we cannot tell when a recording is over.
__shellguard_borrow_recording_key() {
    local listing
    __shellguard_capture 4000 builtin bind -m emacs -q start-kbd-macro
    [[ $listing == *'"\C-x("'* ]] || return 0
    __shellguard_bind_call '\e[99m' __shellguard_on_recording emacs
    builtin bind -m emacs "\"\\C-x(\": \"\\e[99m$__shellguard_then\""
}

__shellguard_on_recording() {
    builtin bind -m emacs '"\C-x(": start-kbd-macro'
    if __shellguard_is_on; then __shellguard_check_every_line 'with keyboard macros'; else __shellguard_unwatch; fi
    __shellguard_next start-kbd-macro
}

# Whether the user has asked for more than readline's own wait, or has a key that means something
# both alone and as the start of a longer sequence. Such a key is listed with \000, but not in 4.4.
__shellguard_needs_long_wait() {
    local LC_ALL=C keymap listing row=$'\n"'
    __shellguard_capture 4000 builtin bind -v
    listing=${listing#*keyseq-timeout } && __shellguard_wait=${listing%%$'\n'*}
    ((__shellguard_wait > 0 && __shellguard_wait <= 500)) || return 0
    for keymap in "${__shellguard_keymaps[@]}"; do
        __shellguard_capture 24000 builtin bind -m "$keymap" -psX
        case $keymap$listing in
            *"$row"[!\\][!\"\\]* | *"$row"[!\\]\\[!0]* | *"$row"\\C-?\\000\"* | emacs*"$row"\\C-x\"*) return 0 ;;
            emacs*"$row"\\e\"* | emacs*"$row"\\e\\000\"* | vi*"$row"\\e\\e\"*) return 0 ;;
        esac
    done
    return 1
}

__shellguard_shorten_wait() {
    [[ $__shellguard_watching != pairs ]] || builtin bind 'set keyseq-timeout 5'
}

# A pair's keys act as they would, and then we are called.
__shellguard_bind_pairs() {
    local LC_ALL=C key letters others rows='' row='"@%s": "\\e[99=@%s\\e[99b\\e[9900~"\n'
    # shellcheck disable=SC2059
    builtin printf -v letters "$row" {a..z}{,}
    # shellcheck disable=SC2059
    builtin printf -v others "$row" {{A..Z},{0..9},\\\",\\\\,\ ,\!,\#,\$,%,\&,\',\(,\),\*,+,\,,-,.,/}{,} \
        {:,\;,\<,=,\>,\?,\[,\],^,_,\`,\{,\|,\},\~}{,}
    for key in "${__shellguard_watched[@]}"; do
        rows+=${letters//@/$key}
        [[ $key == [a-z] ]] || rows+=${others//@/$key}
    done
    __shellguard_bind_rows $'set keymap emacs\n'"$rows"$'set keymap vi-insert\n'"$rows"
}

# `bind` takes 50 microseconds a key, so readline gets a file: a here-string that no pipe could hold.
__shellguard_bind_rows() {
    local padding
    builtin printf -v padding "%$((${#1} < 66000 ? 66000 - ${#1} : 1))s" ''
    # shellcheck disable=SC2016
    { [[ -f /dev/fd/7 ]] && builtin bind -m emacs '$include /dev/fd/7'; } 7<<<"$1#$padding"
}

# Gives back each key or pair that is still ours.
__shellguard_unwatch() {
    local LC_ALL=C key keymap listing name row rows=''
    [[ $__shellguard_watching ]] || return 0
    for keymap in emacs vi-insert; do
        __shellguard_capture 32000 builtin bind -m "$keymap" -s
        rows+="set keymap $keymap"$'\n'
        while builtin read -r row; do
            key=${row%: \"\\e\[99=*} name=self-insert
            [[ $key != '" "' && $key != '" \000"' ]] || name=$__shellguard_blank
            case $key in
                "$row") ;;
                \"?\" | \"?\\000\") builtin bind -m "$keymap" "${key:0:2}\": $name" ;;
                *) rows+=$key$':\n' ;;
            esac
        done <<<"$listing"
    done
    [[ $__shellguard_watching != pairs ]] || __shellguard_bind_rows "${rows}set keyseq-timeout $__shellguard_wait"$'\n' || :
    __shellguard_watching=''
}

__shellguard_on_burst() {
    __shellguard_next '""'
    __shellguard_is_on || return 0
    __shellguard_has_its_names || { __shellguard_say_once "pastes are $__shellguard_name_is_taken" && return 0; }
    local next=''
    ! __shellguard_is_burst || next=waiting # first, since the rest can take as long as a key
    __shellguard_at_command_line || return 0
    __shellguard_shorten_wait # again, in case something has changed it
    if [[ $next ]] && ! __shellguard_has_queued; then
        [[ $__shellguard_marked ]] || __shellguard_mark_burst
        __shellguard_unsettled=${__shellguard_unsettled:-${READLINE_LINE:0:200}} # it may yet be killed
        # Not sooner, since these keys may come from a macro, whose rest goes before the input that waits.
        ((++__shellguard_bursts < 50)) || __shellguard_read_burst
    elif [[ $__shellguard_watching == keys-for-now ]]; then
        __shellguard_watch_pairs
        ! builtin read -t 0 || __shellguard_typed=${READLINE_LINE:0:READLINE_POINT}
    fi
    __shellguard_watch_pairs
}

# Whether these are the few keys that were typed while we bound the pairs.
__shellguard_has_queued() {
    local before=${READLINE_LINE:0:READLINE_POINT}
    [[ $__shellguard_typed && $before == "$__shellguard_typed"* ]] && ((${#before} <= ${#__shellguard_typed} + 8))
}

# Two keys can run together as one types, so it takes a third. But `rm *` ends in its only pair.
__shellguard_is_burst() {
    local count=1
    if [[ $__shellguard_watching == pairs ]]; then
        [[ ${READLINE_LINE:READLINE_POINT-1:1} != [*~/] ]] || return 0
        count=300 # some milliseconds: bash cannot wait for input without taking it
    fi
    while ((count--)); do
        ! builtin read -t 0 || return 0
    done
    return 1
}

__shellguard_mark_burst() {
    __shellguard_mark
    __shellguard_marked=burst
}

# Spares a long line from being drawn again at each pair. It stops at a key that is not text:
# what follows an Enter may be for the command.
__shellguard_read_burst() {
    local -a pasted typed
    pasted='' typed=''
    __shellguard_read_text
    __shellguard_insert "$pasted"
    __shellguard_type "$typed"
}

__shellguard_read_text() {
    local LC_ALL=C chunk
    while __shellguard_read_byte 0.004; do
        [[ $chunk != [[:cntrl:]] ]] || { typed=$chunk && break; }
        pasted+=$chunk
    done
}

# Such as `ls`, typed ahead.
__shellguard_is_short() {
    [[ ! $__shellguard_earlier && ${#READLINE_LINE} -le 5 && $READLINE_LINE != *[![:alnum:]\ .-]* ]]
}
