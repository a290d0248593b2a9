# Staying in place.
#
# Whichever of our hooks runs puts the others back. A plugin may wrap our wrapper, and we then wrap the
# plugin's, hence the layers. add-zle-hook-widget makes a circle of them, which we go round only once.

__shellguard_wrap_hooks() {
    local hook theirs layer
    for hook in line-init line-pre-redraw line-finish; do
        theirs=$hook:$widgets[zle-$hook]
        [[ $theirs != *:user:__shellguard_* ]] || continue
        # The same layer for the same widget, or a plugin that insists on its place would make them pile up.
        layer=${__shellguard_layers[$theirs]:-__shellguard_${hook//-/_}_$((++__shellguard_layers[$hook]))}
        __shellguard_layers[$theirs]=$layer
        zle -A zle-$hook $layer 2>/dev/null || zle -D $layer 2>/dev/null || :
        functions[$layer]="__shellguard_run_hook $hook $layer \"\$@\""
        zle -N zle-$hook $layer
    done
}

# The hooks of others run under the user's own options.
__shellguard_run_hook() {
    local __shellguard_outer="${__shellguard_inside-}"
    [[ $__shellguard_outer != *"$2 "* ]] || return 0
    local __shellguard_inside="$__shellguard_outer$2 "
    # The rest of a burst needs no look, and may be long.
    [[ $1 == line-pre-redraw && -n $__shellguard_hint_due && $PENDING -gt 1 ]] ||
        __shellguard_take_turn on "$1"
    { if zle -l "$2"; then zle "$2" -- "${@:3}" || :; fi } always { TRY_BLOCK_ERROR=0 }
    [[ $1 == line-pre-redraw ]] || __shellguard_take_turn after "$1"
}

__shellguard_take_turn() {
    emulate -L zsh
    [[ $__shellguard_outer == *${2//-/_}* ]] || __shellguard_$1_$2 || :
}

__shellguard_attach() {
    emulate -L zsh
    typeset -ga precmd_functions preexec_functions
    precmd_functions=(${precmd_functions:#__shellguard_on_prompt} __shellguard_on_prompt)
    preexec_functions=(__shellguard_on_command ${preexec_functions:#__shellguard_on_command})
    [[ $1 == --unwrapped ]] || __shellguard_wrap_hooks
}

__shellguard_on_command() {
    { emulate -L zsh -o no_xtrace } 2>/dev/null
    __shellguard_checked=
    [[ -z $__shellguard_histchars ]] || histchars=$__shellguard_histchars __shellguard_histchars=
    [[ $1 != *(bindkey|source|eval)* ]] || __shellguard_widgets_seen=
    typeset -ga precmd_functions
    (($precmd_functions[(I)__shellguard_on_prompt])) || precmd_functions+=(__shellguard_on_prompt)
}

__shellguard_on_prompt() {
    { set -- ${options[aliases]} ${options[ksh_arrays]}; emulate -L zsh -o no_xtrace } 2>/dev/null
    __shellguard_aliases=$1 __shellguard_ksh_arrays=$2 # the user's, which `emulate` hides
    [[ -z $__shellguard_histchars ]] || histchars=$__shellguard_histchars __shellguard_histchars=
    __shellguard_checked= __shellguard_card_flag=
    [[ -z $__shellguard_end_mark ]] || __shellguard_mark_end
    if [[ -n $__shellguard_marked && ${SHELLGUARD-} == off ]]; then
        unset SHELLGUARD
        __shellguard_say 'SHELLGUARD=off counts only when you type it. Pastes are still checked.'
    fi
    __shellguard_is_on || return 0
    if [[ ! -o zle ]]; then
        __shellguard_say_once 'pastes are not checked: line editing is off.'
    elif [[ -n $__shellguard_blind ]]; then
        __shellguard_say_once "every line is checked: $__shellguard_blind, so pastes look like typing."
    fi
    [[ ! -o zle || -z $widgets[.bracketed-paste] ]] || __shellguard_keep_paste_key # since 5.1
    __shellguard_attach
}

# Tells an undo that the paste has ended: what changes after this is newer work.
__shellguard_mark_end() {
    { builtin true >|${(g::)__shellguard_end_mark} } 2>/dev/null || :
    __shellguard_end_mark=
}

# Run by sched, which comes after every precmd function, and which an rc file does not reset.
# Unlike them, it has to keep $? itself.
__shellguard_on_first_prompt() {
    { local __shellguard_status=$? } 2>/dev/null
    __shellguard_on_prompt
    return $__shellguard_status
}

# Reading a binding takes a file, so that is done only after signs of change. Setting one is free.
__shellguard_keep_paste_key() {
    if [[ -z $zle_bracketed_paste[1] && ${TERM:-dumb} != dumb ]]; then
        typeset -ga zle_bracketed_paste=($'\e[?2004h' $'\e[?2004l')
        __shellguard_say_once 'bracketed paste had been turned off. It is on again, since checks need it.'
    fi
    local -a theirs=(${(k)widgets:#(zle-*|__shellguard_*)})
    if [[ $#theirs != $__shellguard_widgets_seen ]] && __shellguard_adopt_paste_widget; then
        __shellguard_say_once 'something else had taken the paste key. It has been taken back.'
    fi
    __shellguard_widgets_seen=$#theirs
    __shellguard_take_paste_key
}

# Whatever had the key still inserts the pastes. Fails if that is us.
__shellguard_adopt_paste_widget() {
    local REPLY
    __shellguard_read_binding '^[[200~'
    local widget=${${=REPLY}[2]}
    [[ $widget != __shellguard_on_paste ]] || return 1
    [[ $widget != undefined-key && -n $widgets[$widget] ]] || widget=bracketed-paste
    __shellguard_paste_widget=$widget
}

# Sets REPLY to what bindkey prints. Only where no temporary file can be made does that cost a process.
__shellguard_read_binding() {
    REPLY=
    { () { bindkey "${@:2}" >>$1 && REPLY=$(<$1) } =(<<<'') "$@" } always { TRY_BLOCK_ERROR=0 } 2>/dev/null
    [[ -n $REPLY ]] || REPLY=$(bindkey "$@")
}

__shellguard_take_paste_key() {
    local keymap
    zle -N __shellguard_on_paste
    zle -N __shellguard_after_paste
    zle -N __shellguard_on_late_end
    for keymap in main emacs viins vicmd; do
        bindkey -M $keymap '^[[200~' __shellguard_on_paste '^[[9900~' __shellguard_after_paste \
            '^[[201~' __shellguard_on_late_end
    done
    bindkey -M isearch '^[[200~' bracketed-paste # a search term, not a command
}
