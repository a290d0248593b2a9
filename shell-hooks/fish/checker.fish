# Talking to ShellGuard and to the user.

# Start Python, to `check` a text or to open the `card` on it. shellguard/hooks/shell/answer.py lists the answers.
function __shellguard_ask -a action text
    set -q __shellguard_marked; or set -a argv --typed
    set -l definitions "$(__shellguard_define $text 2>/dev/null)"
    printf '%s\0%s' $definitions $text | __shellguard_launch $action fish --names $argv[3..]
end

function __shellguard_launch
    /bin/sh -c $__shellguard_launcher shellguard $__shellguard_patience $__shellguard_python -EPm shellguard hook $argv
end

# An answer holds for one text, pasted or typed, in one folder, until the next prompt.
function __shellguard_question
    set -q __shellguard_marked; and printf 1
    printf %s//%s $PWD "$(commandline)"
end

function __shellguard_check
    test "$(__shellguard_question)" = "$__shellguard_checked"; and return
    __shellguard_check_warm $argv; or __shellguard_check_cold $argv
end

function __shellguard_check_warm
    set -l words check fish --names $argv
    set -q __shellguard_marked; or set -a words --typed
    set -l line "$(__shellguard_ask_resident "$words" "$(commandline)")"
    string match --quiet --regex '^(pass|pass-for-now|stop)\t' -- $line; or return 1
    set -g __shellguard_checked ''
    set -g __shellguard_answer (string split --max 1 --no-empty \t -- $line)
    set -g __shellguard_checked "$(__shellguard_question)"
end

function __shellguard_check_cold
    set -g __shellguard_checked ''
    set -p argv "$(commandline)" --resident "$(__shellguard_folder)"
    set -g __shellguard_answer (__shellguard_ask check $argv 2>/dev/null)
    set -g __shellguard_checked "$(__shellguard_question)"
end

function __shellguard_has_passed
    contains -- "$__shellguard_answer[1]" pass pass-for-now
end

function __shellguard_say -a words
    echo "shellguard: $words" >&2
end

function __shellguard_say_once -a words
    contains -- $words $__shellguard_said; and return
    set -ga __shellguard_said $words
    __shellguard_say $words
end

# Not while a command runs: a paste into `read` may be a password.
function __shellguard_is_on
    test "$SHELLGUARD" != off; and not set -q __shellguard_command_running; or return 1
    not set -q __shellguard_removed; or test -x $__shellguard_python
end
