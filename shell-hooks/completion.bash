# shellcheck shell=bash
# Tab after `shellguard`. Nothing is started until then; shellguard/cli/complete.py describes the answer.

__shellguard_complete() {
    local kind word
    COMPREPLY=()
    {
        IFS= builtin read -r kind || return 0
        while IFS=$'\t' builtin read -r word _; do
            builtin printf -v word %q "$word"
            COMPREPLY+=("$word")
        done
    } < <(@PYTHON@ -EPm shellguard complete bash "${COMP_WORDS[@]:0:COMP_CWORD}" "$2" 2>/dev/null)
    [[ $kind != files ]] || builtin compopt -o default
}

builtin complete -F __shellguard_complete shellguard
