# Talking to ShellGuard and to the user.

# Start Python, to `check` a text or to open the `card` on it. shellguard/hooks/shell/answer.py lists the answers.
__shellguard_ask() {
    local -a flags
    __shellguard_set_flags
    builtin print -rn -- "$__shellguard_definitions"$'\0'"$2" |
        /bin/sh -c "$__shellguard_launcher" shellguard $__shellguard_patience \
            "$__shellguard_python" -EPm shellguard hook $1 zsh $flags "${@:3}"
}

__shellguard_set_flags() {
    flags=(--comments)
    [[ -o interactive_comments ]] || flags=(--no-comments)
    flags+=(--names)
    [[ -n $__shellguard_marked ]] || flags+=(--typed)
    [[ -z ${__shellguard_no_hint-} ]] || flags+=(--no-hint)
}

# An answer holds for one text, pasted or typed, in one folder, until the next prompt.
__shellguard_check() {
    local __shellguard_definitions question=$__shellguard_marked$PWD//$1
    [[ $question != $__shellguard_checked ]] || return 0
    __shellguard_checked=
    __shellguard_define "$1" 2>/dev/null
    local folder
    if ! __shellguard_ask_resident "$1" 2>/dev/null; then
        [[ $2 != --only-resident ]] || return 1
        __shellguard_find_folder
        __shellguard_answer=$(__shellguard_ask check "$1" --resident $folder 2>/dev/null) ||
            __shellguard_answer=
    fi
    __shellguard_checked=$question
}

__shellguard_say() {
    builtin print -ru2 -- "shellguard: $1"
}

__shellguard_say_once() {
    [[ $__shellguard_said != *$1* ]] || return 0
    __shellguard_said+=$1
    __shellguard_say $1
}

__shellguard_is_on() {
    [[ ${SHELLGUARD-} != off && ( -z $__shellguard_removed || -x $__shellguard_python ) ]]
}

# Not in vared, or at the answer to a select.
__shellguard_at_command_line() {
    [[ $CONTEXT == (start|cont) ]] && __shellguard_is_on
}
