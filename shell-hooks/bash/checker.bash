# shellcheck shell=bash disable=SC2006
# Talking to ShellGuard and to the user.

# Start Python, to `check` a text or to open the `card` on it. shellguard/hooks/shell/answer.py lists the answers.
__shellguard_ask() {
    local IFS=' ' flags
    builtin export -n READLINE_LINE # a long line in the environment would keep Python from starting
    __shellguard_set_flags
    # shellcheck disable=SC2086
    builtin printf '%s\0%s' "$__shellguard_definitions" "$2" | __shellguard_launch "$1" bash $flags "${@:3}"
}

# In a subshell. A local variable takes the place of an exported one of its name, in the environment too.
__shellguard_launch() {
    local IFS=' ' __shellguard_name
    for __shellguard_name in $__shellguard_check_locals $__shellguard_ask_locals; do
        ! __shellguard_is_exported "$__shellguard_name" || __shellguard_uncover "$__shellguard_name"
    done
    /bin/sh -c "$__shellguard_launcher" shellguard "$__shellguard_patience" \
        "$__shellguard_python" -EPm shellguard hook "$@"
}

__shellguard_set_flags() {
    flags=--comments
    builtin shopt -q interactive_comments || flags=--no-comments
    flags+=' --names'
    [[ ${__shellguard_marked-} ]] || flags+=' --typed'
    [[ ! ${__shellguard_no_hint-} ]] || flags+=' --no-hint'
}

# An answer holds for one text, pasted or typed, in one folder, until the next prompt.
__shellguard_check() {
    local question=$__shellguard_marked${PWD-}//$1
    builtin test "$question" != "$__shellguard_checked" || return 0 # [[ would heed nocasematch
    __shellguard_checked=''
    local -a __shellguard_definitions
    __shellguard_define "$1"
    local folder
    if ! __shellguard_ask_resident "$1"; then
        [[ ${2-} != --only-resident ]] || return 1
        __shellguard_find_folder
        __shellguard_answer=`__shellguard_ask check "$1" --resident "$folder"` || __shellguard_answer=''
    fi
    __shellguard_checked=$question
}

# After the hint. Files can change before Enter, and the reason to let a risk through can lapse.
__shellguard_forget_if_perishable() {
    [[ $__shellguard_answer != pass-for-now* ]] || __shellguard_checked=''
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
