# shellcheck shell=bash disable=SC2006
# A paste.

# The hint comes before all that is slow: borrowing the keys, and waiting for more of the paste.
__shellguard_on_paste() {
    __shellguard_next bracketed-paste-begin
    __shellguard_is_on || return 0
    __shellguard_has_its_names || { __shellguard_say "this paste is $__shellguard_name_is_taken" && return 0; }
    __shellguard_at_command_line || return 0
    local -a pasted rest typed shown hinted # arrays, which `set -a` cannot export
    shown=$__shellguard_answer hinted='' __shellguard_checked=''
    __shellguard_next '""'
    __shellguard_mark_line
    if __shellguard_read_to_marker; then
        __shellguard_insert "$pasted"
        builtin read -t 0 || __shellguard_hint --only-resident
        __shellguard_borrow_all
        __shellguard_read_behind
        __shellguard_insert "$rest"
        pasted+=$rest
        __shellguard_hint
    else # a hint would scroll out of sight, so the check waits for Enter
        __shellguard_insert "$pasted"
        __shellguard_borrow_all
        __shellguard_answer=''
    fi
    __shellguard_forget_if_perishable
    if [[ $__shellguard_answer != pass* ]]; then
        __shellguard_lose_track
        __shellguard_unsettled=${__shellguard_unsettled:-${pasted:0:200}}
        # Keys that wait in a macro cannot be discarded later, so they stop at the Enter that will be held.
        typed=${typed/[$'\r\n']*/$'\r'}
    fi
    __shellguard_type "$typed"
}

__shellguard_type() {
    local keys=${1//\\/\\\\}
    __shellguard_next "\"${keys//\"/\\\"}\""
}

# bash lets no function have a variable of its own by a name that is read-only outside it.
__shellguard_has_its_names() {
    local before call chars choice chunk count depth end entry flags folder hinted key keymap keys letters line \
        lines listing name names next others padding pasted question rest room row rows shown slot slots \
        start text typed wanted word
}

# A second hint for the same paste takes the first one's row.
__shellguard_hint() {
    __shellguard_check "$__shellguard_earlier$READLINE_LINE" "$@" || return 0
    [[ $__shellguard_answer != "$shown" ]] || return 0
    [[ ! $hinted || ${TERM:-dumb} == dumb ]] || builtin printf '\e[A\e[K' >/dev/tty
    shown=$__shellguard_answer
    [[ $shown != *$'\n'* ]] || hinted=1
    __shellguard_show_hint
}

__shellguard_show_hint() {
    [[ $__shellguard_answer != *$'\n'* ]] || builtin printf '%s\n' "${__shellguard_answer#*$'\n'}" >/dev/tty
}

# Sets `pasted`, up to the first end marker. Fails if the paste is so long that Python has read the rest of it,
# and `typed` is then set too.
__shellguard_read_to_marker() {
    local LC_ALL=C end=$'\e[201~' chunk room=32000
    pasted=''
    while IFS= builtin read -rs -d '~' -n 4000 -t 5 chunk; do
        ((${#chunk} == 4000)) || chunk+='~'
        pasted+=$chunk room=$((room - ${#chunk})) chunk=''
        [[ ${pasted: -6} != "$end" ]] || { pasted=${pasted:0:-6} && break; }
        [[ $room -lt 0 && ${pasted: -6} != *$'\e'* ]] || continue
        room=9000000 # if it fails, once is enough
        builtin export -n READLINE_LINE
        chunk=`"$__shellguard_python" -EPm shellguard hook read bash` || :
        [[ $chunk == *"$end"* ]] || continue
        typed=${chunk%%"$end"*}
        pasted=${pasted//$'\r'/$'\n'}${chunk:${#typed}+6:-1}
        return 1
    done
    pasted+=$chunk
    pasted=${pasted//$'\r'/$'\n'}
}

# A paste can hold an end marker of its own to pass the rest off as typing, so it reaches to the last
# marker that comes without a pause. Sets `rest` to that part, and `typed` to the keys behind it.
__shellguard_read_behind() {
    local LC_ALL=C start=$'\e[200~' end=$'\e[201~' chunk pasted
    typed=$end
    rest=''
    while __shellguard_read_byte 0.02; do
        typed+=$chunk
        [[ $chunk == '~' ]] || continue
        if [[ $typed == *"$start" ]]; then # a second paste, so what came between is part of the line too
            rest+=${typed:${#end}:-${#start}} typed=''
            __shellguard_read_to_marker || :
            rest+=$pasted typed=$end$typed
        elif [[ $typed == *"$end" ]]; then
            rest+=${typed%"$end"} typed=$end
        fi
    done
    typed=${typed:${#end}}
    rest=${rest//$'\r'/$'\n'}
}

# On a busy machine a short time limit can run out in the middle of a read, so it is only used to wait.
__shellguard_read_byte() {
    chunk=''
    builtin read -t 0 || IFS= builtin read -rs -N 1 -t "$1" chunk || :
    [[ $chunk ]] || { builtin read -t 0 && IFS= builtin read -rs -N 1 -t 5 chunk; }
}

__shellguard_insert() {
    if ((__shellguard_version < 500)); then local LC_ALL=C; fi # READLINE_POINT counts bytes there
    READLINE_LINE=${READLINE_LINE:0:READLINE_POINT}$1${READLINE_LINE:READLINE_POINT}
    READLINE_POINT=$((READLINE_POINT + ${#1}))
}

__shellguard_mark() {
    __shellguard_mark_line
    __shellguard_borrow_all
}

__shellguard_borrow_all() {
    __shellguard_borrow "$__shellguard_runs $__shellguard_undoes $__shellguard_yanks"
}

__shellguard_mark_line() {
    __shellguard_marked=1 __shellguard_unchecked=''
    [[ ! $__shellguard_earlier ]] || return 0
    if ((BASH_LINENO[-1] > __shellguard_last_line)) || __shellguard_is_uncounted_line; then
        __shellguard_earlier=`__shellguard_unfinished_command` || return 0
        __shellguard_earlier+=$'\n'
    fi
}

# Yanks count as pastes while a risky paste is unsettled, which ends when the card runs or rejects it.
# Once it may have been through the kill ring, it is unsettled for good.
__shellguard_lose_track() {
    __shellguard_unsettled=${__shellguard_unsettled:+$'\001for good'}
}

# At a continuation prompt bash shows us only the newest line. Those typed before it are in history,
# unless they were kept out of it: then the last entry is some other command, and a whole one.
__shellguard_unfinished_command() {
    local entry HISTTIMEFORMAT=''
    builtin export -n READLINE_LINE
    entry=`builtin history 1` && entry=${entry#*[0-9][* ] }
    [[ $entry == *\\ || `__shellguard_syntax_errors "$entry"` ]] && builtin printf %s "$entry"
}

__shellguard_syntax_errors() {
    "$BASH" -O extglob -n 2>&1 <<<"$1"
}
