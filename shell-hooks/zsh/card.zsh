# The card.

# The line is empty while the card is up, so that nothing runs if we are cut off.
__shellguard_open_card() {
    local __shellguard_definitions
    __shellguard_define "$PREBUFFER$BUFFER" 2>/dev/null
    local text=$PREBUFFER$BUFFER choice
    {
        __shellguard_make_way
        choice=$(__shellguard_ask card "$text" --end-mark $__shellguard_card_flag)
        if [[ $choice == 'ends /'*$'\n'* ]]; then
            __shellguard_end_mark=${${choice%%$'\n'*}#ends } choice=${choice#*$'\n'}
        fi
        if [[ $choice == (fix|run-instead)$'\n'*$'\nend' ]]; then
            text=${${choice#*$'\n'}%$'\nend'} choice=${choice%%$'\n'*}
            if [[ $choice == run-instead && $text == $PREBUFFER* ]]; then # what zsh has read must stay
                choice=run __shellguard_expanded=$text
            fi
        elif [[ $choice != (run|edit|reject) ]]; then
            __shellguard_could_not_check "$text"
        fi
    } always {
        __shellguard_card_flag=
        [[ $choice == (run|reject) ]] || builtin print -rz -- "$text"
    }
    if [[ $choice == run ]]; then
        BUFFER=${text:$#PREBUFFER}
        # zsh has already turned paste markers off for the command, and the card has turned them on again.
        [[ ${TERM:-dumb} == (dumb|unknown) ]] || builtin print -nu2 '\e[?2004l'
        if __shellguard_takes_prompts_place; then zle -R; fi
    else
        __shellguard_hold
    fi
}

# The hooks of others are still to run, and expect a line on the screen. They get a blank one.
__shellguard_hold() {
    local PS1= RPS1= RPROMPT=
    __shellguard_held=1
    if __shellguard_takes_prompts_place; then zle -R; fi
}

__shellguard_could_not_check() {
    local key
    # The silence must outlast the pause before a held key starts to repeat.
    while builtin read -k 1 -t 0.7 key; do :; done
    builtin print -nu2 '\e[J\e[?25h\e[?7h' # clears up after a card that died
    [[ -x $__shellguard_python ]] || __shellguard_removed=1
    __shellguard_is_on || __shellguard_say 'it has been removed, so this is the last line that it holds.'
    __shellguard_say 'could not check this line. Enter again runs it unchecked.'
    __shellguard_unchecked=$1
}

# Empties the line. zsh ends it whatever the choice, which would leave a spent prompt on the screen.
__shellguard_make_way() {
    if __shellguard_takes_prompts_place; then
        local PS1= RPS1= RPROMPT=
        BUFFER= POSTDISPLAY=
        zle .reset-prompt
    fi
    zle -R # settles any redraw that is due, which would otherwise follow the card
    zle -I
    BUFFER=
    if __shellguard_takes_prompts_place; then builtin print -nu2 '\e[A'; fi
}

# A continuation prompt cannot be drawn again: from in here, its %_ would describe our own code.
__shellguard_takes_prompts_place() {
    [[ $CONTEXT == start && ${TERM:-dumb} != (dumb|unknown) && ! -o single_line_zle ]]
}
