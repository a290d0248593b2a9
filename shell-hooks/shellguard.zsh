# ShellGuard for zsh. Load it with: eval "$(shellguard init zsh)"
#
# A paste marks the line. Every way of accepting a line ends in the line-finish hook,
# which is where a marked one is checked.

() {
    emulate -L zsh # or `setopt all_export` would hand pasted text to every command
    typeset -g __shellguard_python=@PYTHON@
    typeset -g __shellguard_launcher=@LAUNCHER@
    typeset -g __shellguard_resident=@RESIDENT@
    typeset -g __shellguard_patience=10 __shellguard_resident_patience=1
    typeset -g __shellguard_{marked,waiting,behind,unchecked,checked,answer,expanded,card_flag,histchars}
    typeset -g __shellguard_{all,removed,said,in_kill_ring,widgets_seen,paste_widget}
    typeset -gA __shellguard_layers
}

source zsh/checker.zsh
source zsh/resident.zsh
source zsh/paste.zsh
source zsh/accept.zsh
source zsh/card.zsh
source zsh/prompt.zsh
source completion.zsh

# Errs towards checking: settings that cannot be read, or any value but "pastes", mean every line.
__shellguard_guards_all() {
    local line file=~/.config/shellguard/config.toml
    [[ $XDG_CONFIG_HOME != /* ]] || file=$XDG_CONFIG_HOME/shellguard/config.toml
    [[ -e $file || -L $file ]] || return 1
    [[ -r $file && ! -d $file ]] || return 0
    for line in ${(f)"$(<$file)"}; do
        line=${${line%%\#*}//[[:space:]\"\'$'\0']}
        [[ $line != *guard[=:]* || $line == *guard=pastes ]] || return 0
    done
    return 1
}

() {
    emulate -L zsh
    [[ -o interactive && $SHELLGUARD != off ]] || return 0
    zmodload zsh/zle zsh/zleparameter zsh/zselect
    __shellguard_on_line_finish() { : } # an older hook, loaded before an upgrade, would open a second card
    __shellguard_adopt_paste_widget || :
    __shellguard_take_paste_key
    local REPLY keymap key=${SHELLGUARD_KEY:-'^[[20~'}
    zle -N __shellguard_on_card_key
    for keymap in emacs viins vicmd; do
        __shellguard_read_binding -M $keymap $key
        [[ $REPLY != *' undefined-key' ]] || bindkey -M $keymap $key __shellguard_on_card_key
    done
    __shellguard_all= && __shellguard_guards_all && __shellguard_all=1
    __shellguard_attach
    # With every line to check, the wrapper stays, in case the rest of the rc file resets precmd_functions.
    [[ -n $__shellguard_all ]] || __shellguard_unwrap line-finish
}
