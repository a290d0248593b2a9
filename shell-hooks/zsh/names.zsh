# What a text's names stand for in this shell. shellguard/hooks/shell/names.py gives the form.

# Fills the caller's `__shellguard_definitions` for the text $1.
__shellguard_define() {
    emulate -L zsh -o no_multibyte -o extended_glob
    local -aU __shellguard_variables
    __shellguard_definitions=
    __shellguard_follow_words "$1"
    () { while (($#)); do __shellguard_add_variable $1 && shift; done } $__shellguard_variables[1,100]
}

# Adds the aliases and functions that the text names, then those that they name, and so on.
__shellguard_follow_words() {
    local IFS=$' \t\n\r;&|()<>"\'`\\=*?[]{}' text=$1 next word
    local -a words seen defined
    repeat 8; do
        __shellguard_note_variables "$text"
        words=(${=text}) next=
        words=(${(u)words:|seen})
        seen+=($words)
        if (($#words > 500)); then # only then is it quicker to list every name
            defined=(${(k)aliases} ${(k)galiases} ${(k)functions})
            words=(${words:*defined})
        fi
        for word in $words; do
            if [[ $__shellguard_aliases != off ]]; then
                [[ ${+aliases[$word]} == 0 ]] || __shellguard_add_meaning alias $word "$aliases[$word]"
                [[ ${+galiases[$word]} == 0 ]] || __shellguard_add_meaning global $word "$galiases[$word]"
            fi
            [[ ${+functions[$word]} == 0 || $word == __shellguard* ]] || __shellguard_add_function $word
        done
        [[ -n $next ]] || break
        text=$next
    done
}

# One that is left out counts as the program of that name, as those that come with zsh should.
__shellguard_add_function() {
    local body
    __shellguard_is_shipped $1 && return
    body=$functions[$1]
    if [[ $body == [[:space:]]#'builtin autoload -X'* ]]; then
        [[ $1 != _* ]] || return 0 # a completion
        body=$(__shellguard_print_autoloaded $1) # in a subshell, so that the shell stays as it was
    fi
    [[ -z $body || $#body -gt 12000 ]] || __shellguard_add_meaning function $1 "$1 () {"$'\n'"$body"$'\n}'
}

__shellguard_print_autoloaded() {
    builtin autoload +X -- $1 2>/dev/null && ! __shellguard_is_shipped $1 && builtin print -r -- $functions[$1]
}

__shellguard_is_shipped() {
    [[ ${functions_source[$1]-} == */share/zsh/([0-9][^/]#/|)functions/* ]]
}

__shellguard_add_meaning() {
    ! __shellguard_add 20000 "$@" || next+=" $3"
}

__shellguard_note_variables() {
    local -a pieces=("${(@s:$:)1}")
    pieces=(${(u)${(@r:80:)pieces[2,-1]}})
    pieces=(${pieces##(\{(\([^\)]#\)|)|)[=~^\#+]#})
    __shellguard_variables+=(${(M)pieces##[A-Za-z_][A-Za-z0-9_]#})
}

# zsh cannot read a variable that a caller's local one hides. A special one may change before the line runs.
__shellguard_add_variable() {
    case ${(Pt)1} in
        '') __shellguard_add 28000 unset $1 ;;
        *local* | *special*) ;;
        array*) [[ $__shellguard_ksh_arrays == on ]] || __shellguard_add 28000 variable $1 "${(@P)1}" ;;
        scalar* | integer* | float*) [[ $1 == __shellguard* ]] || __shellguard_add 28000 variable $1 "${(P)1}" ;;
    esac
    return 0
}

# The fields follow $1, which is how many bytes all the definitions may come to.
__shellguard_add() {
    local row=${(pj:\x1f:)@[2,-1]}
    (($#__shellguard_definitions + $#row < $1)) && [[ ${(j::)@} != *[$'\0\x1e\x1f']* ]] || return 1
    __shellguard_definitions+=$row$'\x1e'
}
