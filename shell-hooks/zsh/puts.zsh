# Text that a widget puts into the line.
#
# Any widget can read the clipboard, so new text is a paste unless we know where else it came from.

# Called after each key. Succeeds if its widget has put a paste into the line.
__shellguard_widget_pasted() {
    local old=$__shellguard_line added
    __shellguard_line=$BUFFER
    if [[ $CUTBUFFER != "$__shellguard_cut" ]]; then
        __shellguard_cut=$CUTBUFFER
        [[ -n $__shellguard_marked ]] || __shellguard_remember_typed "$old"
    fi
    [[ $BUFFER != "$old" ]] || return 1
    [[ $LBUFFER != *"$KEYS" || ${LBUFFER%"$KEYS"}$RBUFFER != "$old" ]] || return 1
    __shellguard_find_added "$old" "$BUFFER"
    [[ $added == *[^[:space:]]* ]] || return 1
    if __shellguard_widget_puts; then
        ! __shellguard_was_typed "$old"
    else
        ! __shellguard_widget_recalls_or_edits
    fi
}

# Sets `added` to the text $2, less the start and the end that it shares with $1.
__shellguard_find_added() {
    local old=$1
    local -i step
    added=$2
    for ((step = $#old; step; )); do
        if [[ -n $old && ${old[1,step]} == "${added[1,step]}" ]]; then
            old=${old[step+1,-1]} added=${added[step+1,-1]}
        else
            step=step/2
        fi
    done
    for ((step = $#old; step; )); do
        if ((step <= $#old)) && [[ ${old[-step,-1]} == "${added[-step,-1]}" ]]; then
            old=${old[1,-step-1]} added=${added[1,-step-1]}
        else
            step=step/2
        fi
    done
}

__shellguard_widget_puts() {
    local code=$functions[$LASTWIDGET]$functions[${widgets[$LASTWIDGET]#user:}]
    [[ ${(L)LASTWIDGET} == (*(yank|paste|clip)*|(|*[-_])put(|[-_]*)) ]] ||
        [[ ${(L)code} == *(pbpaste|wl-paste|xclip|xsel|clippaste|clipboard)* ]]
}

# Plugins wrap zsh's own widgets, as zsh-autosuggestions does to accept a suggestion, but keep the names.
__shellguard_widget_recalls_or_edits() {
    setopt local_options extended_glob
    [[ -n $widgets[.$LASTWIDGET] || $widgets[$LASTWIDGET] == completion:* ]] ||
        [[ $LASTWIDGET == zle-line-init ]] || # a completion calls our hook before its own name is there
        [[ $LASTWIDGET == *(hist|search|complet|suggest|expand|abbr|alias|fzf|atuin)* ]] ||
        [[ $KEYS == ($'\t'|$'\C-r'|$'\e'[\[O][ABCZ]) ]] ||
        [[ $added == (?(#c1,2)|[[:alnum:] ](#c1,6)) ]] || # a pair of brackets, or "sudo "
        [[ ${(L)old} == *"${(L)added}"* || -n ${history[(re)$BUFFER]} ]]
}

# The kill ring also holds pastes and, with some plugins, the clipboard. So we keep the last few
# typed lines from which something was taken.
__shellguard_remember_typed() {
    __shellguard_typed=$1$'\0'${__shellguard_typed[1,4096]}
}

# A put can be repeated and, next to text like it, can seem to start in its own middle.
__shellguard_was_typed() {
    local typed=$__shellguard_typed$1 put=${added//$'\n'} cut=${CUTBUFFER//$'\n'}
    typed=${typed//$'\n'}
    [[ $typed == *"$put"* ]] ||
        [[ -n $cut && $typed == *"$cut"* && ${(pr:$#put + $#cut::$cut:):-} == *"$put"* ]]
}
