# Tab after `shellguard`. Nothing is started until then; shellguard/cli/complete.py describes the answer.

__shellguard_completions() {
    @PYTHON@ -EPm shellguard complete zsh "${(@Q)@}" 2>/dev/null
}

__shellguard_complete() {
    local -a answer=(${(f)"$(__shellguard_completions "${(@)words[1,CURRENT-1]}" "$PREFIX")"})
    local -a offers=("${(@)${(@)answer[2,-1]//:/\\:}/$'\t'/:}")
    compset -P '--[^=]#='
    if [[ $answer[1] == files ]]; then
        _files
    else
        _describe shellguard offers
    fi
}

# For the older system, which is all there is without compinit. The newer one falls back on it, so it also
# answers the first Tab if compinit came later, and then hands over.
__shellguard_complete_plainly() {
    builtin emulate -L zsh
    local -a typed answer
    local -i position
    builtin read -cA typed
    builtin read -cn position
    answer=(${(f)"$(__shellguard_completions "${(@)typed[1,position-1]}" "$1")"})
    reply=(${(M)1#--*=}${^answer[2,-1]%%$'\t'*})
    (( ! ${+functions[compdef]} )) || compdef __shellguard_complete shellguard
}

builtin compctl -K __shellguard_complete_plainly + -f shellguard 2>/dev/null
(( ! ${+functions[compdef]} )) || compdef __shellguard_complete shellguard
