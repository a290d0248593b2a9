# Asking the resident checker, with no process. shellguard/hooks/resident/__init__.py describes the steps.

# Sets the answer for the text $1, or fails.
__shellguard_ask_resident() {
    local folder slot name room
    local -a flags request offer private
    __shellguard_find_folder
    private=($folder(N/Uf700))
    [[ -n $private && ! -e $folder/stalled && $PWD -ef . ]] || return 1
    [[ -f $folder/offer-1 && -x $__shellguard_python ]] && zmodload -F zsh/system b:sysread || return 1
    offer=("${(@f)$(<$folder/offer-1)}")

    __shellguard_set_flags
    request=("check zsh $flags" $$ "$PWD" "${COLUMNS:-0}")
    for name in ${(s: :)offer[2]}; do
        [[ ${(Pt)name} != *-export* ]] || request+=("$name=${(P)name}")
    done
    room=$offer[1]
    __shellguard_spend "$request $__shellguard_definitions $1 $offer[3]" && __shellguard_take_slot || return 1
    __shellguard_exchange "$1" 7<>$slot/ask 8<>$slot/answer 9<$slot/answer 8>&-
}

__shellguard_find_folder() {
    for folder in "$XDG_RUNTIME_DIR" "$TMPDIR" /tmp; do [[ $folder != /* ]] || break; done
    folder+=/$__shellguard_resident
}

# Fails if $1 would not fit in the pipe with all that has gone before, so no write ever waits for a reader.
__shellguard_spend() {
    setopt local_options no_multibyte
    [[ $room == <-> ]] && (((room -= $#1 + 1) > 0))
}

__shellguard_take_slot() {
    setopt local_options no_clobber
    unsetopt clobber_empty || : # since 5.9
    for slot in $folder/${(s: :)^offer[3]}; do
        if builtin true >$slot/taken; then return 0; fi
    done
    return 1
}

# Opening a pipe that has just been removed makes a plain file, which must never get the text.
__shellguard_exchange() {
    local line
    [[ -p /dev/fd/7 && -O /dev/fd/7 && -p /dev/fd/9 && -O /dev/fd/9 ]] || return 1
    builtin print -rNu7 -- "${request[@]}" ''
    __shellguard_hear && [[ $line == $'ready\n' ]] || return 1
    builtin print -rNu7 -- "$__shellguard_definitions" "$1" $slot:t
    while :; do
        __shellguard_hear || return 1
        [[ $line == 'variable '*$'\n' ]] || break
        __shellguard_tell "${${line#* }%$'\n'}" || return 1
    done
    [[ $line == (pass|pass-for-now|stop)$'\t'*$'\n' ]] || return 1
    __shellguard_answer=${${${line%$'\n'}/$'\t'/$'\n'}%$'\n'}
}

# A child would see a value only up to its first NUL.
__shellguard_tell() {
    [[ -n $1 && $1 != *[^A-Za-z0-9_]* ]] || return 1
    if [[ ${(Pt)1} == *-export* ]]; then set -- "$1=${${(P)1}%%$'\0'*}"; else set -- ''; fi
    __shellguard_spend "$1" && builtin print -rNu7 -- "$1"
}

# Unlike `read`, this cannot hang on half a line.
__shellguard_hear() {
    builtin sysread -i 9 -t $__shellguard_resident_patience line && return 0
    (($? != 4)) || builtin true >>|$folder/stalled
    return 1
}
