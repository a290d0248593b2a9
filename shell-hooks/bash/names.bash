# shellcheck shell=bash disable=SC2006
# What a text's names stand for in this shell. shellguard/hooks/shell/names.py gives the form.
#
# Words are split at every character of a pattern, so none is expanded. None is ever an arithmetic subscript.

# Fills the caller's `__shellguard_definitions` for the text $1.
__shellguard_define() {
    local -a __shellguard_variables
    __shellguard_definitions='' __shellguard_variables=''
    __shellguard_follow_words "$1"
    __shellguard_add_variables
}

# Adds the aliases and functions that the text names, then those that they name, and so on.
__shellguard_follow_words() {
    # shellcheck disable=SC2141
    local LC_ALL=C IFS=$' \t\n\r;(&)|<>"\'`\\=*?[]' count=0 depth word
    local -a text next entry
    local -A __shellguard_seen
    text=$1
    ((${#1} < 16000)) || text=`__shellguard_words_to_look_up "$1"` || :
    for ((depth = 0; depth < 8; depth++)); do
        next=''
        for word in $text; do
            [[ $word && ! ${__shellguard_seen[:$word]-} ]] || continue
            __shellguard_seen[:$word]=1
            if [[ $word == *\$* ]]; then
                __shellguard_note_variables "$word"
            else
                ! builtin alias -- "$word" || __shellguard_add_alias "$word"
                ! builtin declare -F -- "$word" || __shellguard_add_function "$word"
            fi
        done >/dev/null
        [[ $next ]] || break
        text=$next
    done
}

# bash would take seconds over the words of a megabyte.
__shellguard_words_to_look_up() {
    builtin export -n READLINE_LINE
    { builtin compgen -a -A function || :; builtin printf '\0%s' "$1"; } | __shellguard_launch words bash
}

__shellguard_add_alias() {
    builtin shopt -q expand_aliases || return 0
    ! __shellguard_add 20000 alias "$1" "${BASH_ALIASES[$1]}" || next+=" ${BASH_ALIASES[$1]}"
}

# Each takes a subshell. One that is left out counts as the program of that name, as ble.sh's `read` should.
__shellguard_add_function() {
    [[ $1 != __shellguard* && $1 != ble[/-]* ]] && ((count++ < 40)) || return 0
    entry=`__shellguard_print_function "$1"` || return 0
    [[ ${#entry} -le 12000 && $entry != *' ble/builtin/'* ]] || return 0
    ! __shellguard_add 20000 function "$1" "$entry" || next+=" $entry"
}

__shellguard_print_function() {
    builtin declare -f -- "$1"
}

__shellguard_note_variables() {
    local IFS='$' name
    # shellcheck disable=SC2086
    builtin set -- $1
    for name in "${@:2}"; do
        name=${name:0:66} && name=${name#\{} && name=${name#[#!]} && name=${name%%[!A-Za-z0-9_]*}
        case $name in
            '' | [0-9]* | __shellguard*) continue ;;
            BASH_VERS*) ;;
            # These are otherwise by the time that the line runs, and to read RANDOM changes it.
            _ | BASH?* | *RANDOM | *SECONDS | EPOCHREALTIME | FUNCNAME | HISTCMD | IFS | LINENO | PIPESTATUS) continue ;;
        esac
        [[ ${#__shellguard_variables} -gt 1500 || "$__shellguard_variables " == *" $name "* ]] ||
            __shellguard_variables+=" $name"
    done
}

__shellguard_add_variables() {
    local IFS=' ' __shellguard_name __shellguard_covered=''
    for __shellguard_name in $__shellguard_variables; do
        if __shellguard_may_be_hidden "$__shellguard_name"; then
            __shellguard_covered+=" $__shellguard_name"
        else
            __shellguard_add_variable "$__shellguard_name"
        fi
    done
    [[ ! $__shellguard_covered ]] || __shellguard_definitions+=`__shellguard_print_hidden` || :
}

# By a local variable of one of our callers. ble.sh's have all kinds of names.
__shellguard_may_be_hidden() {
    [[ ${_ble_attached-} || " $__shellguard_check_locals " == *" $1 "* ]]
}

__shellguard_print_hidden() {
    __shellguard_definitions=''
    for __shellguard_name in $__shellguard_covered; do
        __shellguard_uncover "$__shellguard_name"
        __shellguard_add_variable "$__shellguard_name"
    done
    builtin printf %s "$__shellguard_definitions"
}

# For a subshell. Each `unset` drops one caller's local variable, until it fails at the user's own.
__shellguard_uncover() {
    builtin shopt -u localvar_unset 2>/dev/null || : # since 5.0
    builtin declare -gr "$1"
    for _ in {1..20}; do builtin unset -v "$1" 2>/dev/null || break; done
}

__shellguard_add_variable() {
    local __shellguard_items="$1[@]"
    ! builtin test -R "$1" || return 0 # in [[, bash 3.2 could not parse it
    if [[ ! ${!__shellguard_items+set} ]]; then
        __shellguard_add 28000 unset "$1" || :
    elif [[ ${!1+set} ]]; then # which leaves out the arrays that do not count from 0
        __shellguard_add 28000 variable "$1" "${!__shellguard_items}" || :
    fi
}

# The fields follow $1, which is how many bytes all the definitions may come to.
__shellguard_add() {
    local LC_ALL=C IFS=''
    local -a row
    row="${*:2}"
    ((${#__shellguard_definitions} + ${#row} + $# < $1)) && [[ $row != *[$'\036\037']* ]] || return 1
    builtin printf -v row '\037%s' "${@:3}"
    __shellguard_definitions+=$2$row$'\036'
}
