# shellcheck shell=bash disable=SC2006
# Talking to ShellGuard and to the user.

# Start Python, to `check` a text or to open the `card` on it. shellguard/hooks/shell/answer.py lists the answers.
__shellguard_ask() {
    local IFS=' ' flags
    builtin export -n READLINE_LINE # a long line in the environment would keep Python from starting
    __shellguard_set_flags
    # shellcheck disable=SC2086
    builtin printf %s "$2" | /bin/sh -c "$__shellguard_launcher" shellguard "$__shellguard_patience" \
        "$__shellguard_python" -EPm shellguard hook "$1" bash $flags "${@:3}"
}

__shellguard_set_flags() {
    flags=--comments
    builtin shopt -q interactive_comments || flags=--no-comments
    [[ ${__shellguard_marked-} ]] || flags+=' --typed'
    [[ ! ${__shellguard_no_hint-} ]] || flags+=' --no-hint'
}

# An answer holds for one text, pasted or typed, in one folder, until the next prompt.
__shellguard_check() {
    local folder question=$__shellguard_marked${PWD-}//$1
    builtin test "$question" != "$__shellguard_checked" || return 0 # [[ would heed nocasematch
    __shellguard_checked=''
    if ! __shellguard_ask_resident "$1"; then
        [[ ${2-} != --only-resident ]] || return 1
        __shellguard_find_folder
        __shellguard_answer=`__shellguard_ask check "$1" --resident "$folder"` || __shellguard_answer=''
    fi
    __shellguard_checked=$question
}

__shellguard_say() {
    builtin printf 'shellguard: %s\n' "$1" >/dev/tty
}

__shellguard_say_once() {
    [[ ${__shellguard_said-} != *"$1"* ]] || return 0
    __shellguard_said+=$1
    __shellguard_say "$1"
}

__shellguard_is_on() {
    [[ ${SHELLGUARD-} != off ]] && [[ ! ${__shellguard_removed-} || -x $__shellguard_python ]]
}
