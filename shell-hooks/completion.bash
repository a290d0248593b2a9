# shellcheck shell=bash
# Tab after `shellguard`. Nothing is started until then; shellguard/cli/complete.py describes the answer.

__shellguard_complete() {
    local answer kind word
    answer=$(@PYTHON@ -EPm shellguard complete bash "${COMP_WORDS[@]:0:COMP_CWORD}" "$2" 2>/dev/null) || return 0
    COMPREPLY=()
    {
        IFS= builtin read -r kind
        while IFS=$'\t' builtin read -r word _; do
            builtin printf -v word %q "$word"
            COMPREPLY+=("$word")
        done
    } <<<"$answer"
    [[ $kind != files ]] || builtin compopt -o default
}

builtin complete -F __shellguard_complete shellguard
