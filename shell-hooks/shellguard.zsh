# ShellGuard for zsh. Load it with: eval "$(shellguard init zsh)"
#
# A paste marks the line, whether the terminal brackets it, it comes in a burst, or a widget puts it.
# Every way of accepting a line ends in the line-finish hook, which is where a marked one is checked.

() {
    emulate -L zsh # or `setopt all_export` would hand pasted text to every command
    typeset -g __shellguard_python=@PYTHON@
    typeset -g __shellguard_launcher=@LAUNCHER@
    typeset -g __shellguard_resident=@RESIDENT@
    typeset -g __shellguard_patience=10 __shellguard_resident_patience=1
    typeset -g __shellguard_{marked,held,behind,unchecked,checked,answer,expanded,card_flag,histchars}
    typeset -g __shellguard_{all,blind,removed,said,widgets_seen,paste_widget,line,cut,typed,hint_due}
    typeset -g __shellguard_{aliases,ksh_arrays,end_mark}
    typeset -gi __shellguard_{queued,burst_bytes,burst_text,typed_ahead}
    typeset -gF __shellguard_{haste,most_haste,last_key}
    typeset -gA __shellguard_layers
}

source zsh/checker.zsh
source zsh/names.zsh
source zsh/resident.zsh
source zsh/paste.zsh
source zsh/bursts.zsh
source zsh/puts.zsh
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
    if ! zmodload zsh/zle zsh/zleparameter zsh/parameter 2>/dev/null; then
        __shellguard_say_once 'pastes are not checked: this zsh lacks the modules of its line editor.'
        return 0
    fi
    __shellguard_blind=
    zmodload zsh/datetime zsh/zselect 2>/dev/null ||
        __shellguard_blind='zsh/datetime or zsh/zselect is missing'
    [[ $ZSH_VERSION != ([0-4].*|5.[0-3](|[.-]*)) ]] || __shellguard_blind='zsh is older than 5.4'
    if [[ -n $widgets[.bracketed-paste] ]]; then # since 5.1
        __shellguard_adopt_paste_widget || :
        __shellguard_take_paste_key
    fi
    local REPLY keymap key=${SHELLGUARD_KEY:-'^[[20~'}
    zle -N __shellguard_on_card_key
    for keymap in emacs viins vicmd; do
        __shellguard_read_binding -M $keymap $key
        [[ $REPLY != *' undefined-key' ]] || bindkey -M $keymap $key __shellguard_on_card_key
    done
    __shellguard_all=$__shellguard_blind
    if __shellguard_guards_all; then __shellguard_all=1; fi
    # The wrapping waits for the prompt if it can, so that the plugins in an rc file never meet it.
    if ! zle && zmodload zsh/sched 2>/dev/null; then
        __shellguard_attach --unwrapped
        builtin sched +0 '__shellguard_on_first_prompt "$_" && : "$_"'
    else
        __shellguard_attach
    fi
}
