# shellcheck shell=bash disable=SC2006
# Asking the resident checker, with no process. shellguard/hooks/resident/__init__.py describes the steps.

# Sets the answer for the text $1, or fails.
__shellguard_ask_resident() {
    local IFS=' ' folder flags room names slots slot name
    __shellguard_find_folder
    __shellguard_folder_is_private && [[ ! -e $folder/stalled && ${PWD-} -ef . ]] || return 1
    [[ -f $folder/offer-1 && -x $__shellguard_python ]] || return 1
    { builtin read -r room && builtin read -ra names && builtin read -ra slots; } <"$folder/offer-1" ||
        return 1

    __shellguard_set_flags
    builtin set -- "$1" "check bash $flags" $$ "$PWD" "${COLUMNS:-0}"
    for name in "${names[@]}"; do
        ! __shellguard_is_exported "$name" || builtin set -- "$@" "$name=${!name}"
    done
    __shellguard_spend "$* $__shellguard_definitions ${slots[*]}" && __shellguard_take_slot || return 1
    # shellcheck disable=SC2094
    __shellguard_exchange "$@" 7<>"$slot/ask" 8<>"$slot/answer" 9<"$slot/answer"
}

__shellguard_find_folder() {
    for folder in "${XDG_RUNTIME_DIR-}" "${TMPDIR-}" /tmp; do [[ $folder != /* ]] || break; done
    folder+=/$__shellguard_resident
}

# bash needs a process to read a mode, so it does that once. After that, the resident's `ready` vouches.
__shellguard_folder_is_private() {
    [[ -d $folder && ! -L $folder && -O $folder ]] || return 1
    [[ $__shellguard_private == "$folder" ]] || __shellguard_private=`__shellguard_print_if_private` || :
    [[ $__shellguard_private == "$folder" ]]
}

__shellguard_print_if_private() {
    builtin export -n READLINE_LINE
    PATH=/usr/bin:/bin:${PATH-}
    builtin exec find "$folder" -prune -perm 700
}

__shellguard_is_exported() {
    [[ $1 == [A-Za-z_]* && $1 != *[!A-Za-z0-9_]* && ${!1+set} && ${!1@a} == *x* ]]
}

# Fails if $1 would not fit in the pipe with all that has gone before, so no write ever waits for a reader.
__shellguard_spend() {
    local LC_ALL=C
    [[ $room && $room != *[!0-9]* ]] && (((room -= ${#1} + 1) > 0))
}

__shellguard_take_slot() {
    [[ -o noclobber ]] || { __shellguard_clobbers=1 && builtin set -C; }
    for slot in "${slots[@]}" ''; do
        if [[ $slot ]] && builtin true >"$folder/$slot/taken"; then break; fi
    done
    __shellguard_restore_clobbering
    [[ $slot ]] && slot=$folder/$slot
}

# Also at the next prompt, in case Ctrl-C came in between.
__shellguard_restore_clobbering() {
    [[ ! $__shellguard_clobbers ]] || builtin set +C
    __shellguard_clobbers=''
}

# Opening a pipe that has just been removed makes a plain file, which must never get the text.
__shellguard_exchange() {
    local line
    \exec 8>&- # in any other spelling, bash would keep a copy open
    [[ -p /dev/fd/7 && -O /dev/fd/7 && -p /dev/fd/9 && -O /dev/fd/9 ]] || return 1
    builtin printf '%s\0' "${@:2}" '' >&7
    __shellguard_hear && [[ $line == ready ]] || return 1
    builtin printf '%s\0' "$__shellguard_definitions" "$1" "${slot##*/}" >&7
    while :; do
        __shellguard_hear || return 1
        [[ $line == 'variable '* ]] || break
        __shellguard_tell "${line#* }" || return 1
    done
    case $line in pass$'\t'* | pass-for-now$'\t'* | stop$'\t'*) ;; *) return 1 ;; esac
    line=${line/$'\t'/$'\n'}
    __shellguard_answer=${line%$'\n'}
}

__shellguard_tell() {
    if __shellguard_is_exported "$1"; then
        [[ " $__shellguard_check_locals $__shellguard_ask_locals " != *" $1 "* ]] || return 1
        builtin set -- "$1=${!1}"
    else
        builtin set -- ''
    fi
    __shellguard_spend "$1" && builtin printf '%s\0' "$1" >&7
}

__shellguard_hear() {
    IFS= builtin read -r -t "$__shellguard_resident_patience" -u 9 line && return 0
    (($? < 128)) || builtin true >>"$folder/stalled"
    return 1
}
