# Staying in place.
#
# We wrap a hook from the prompt until a command starts, so plugins hardly ever see us. One that does
# may wrap us in turn, hence the layers. add-zle-hook-widget would then recurse without end.

__shellguard_wrap() {
    [[ ${widgets[zle-$1]-} != user:__shellguard_* ]] || return 0
    local layer=__shellguard_${1//-/_}_$((++__shellguard_layers[$1]))
    zle -A zle-$1 $layer 2>/dev/null || zle -D $layer 2>/dev/null || :
    functions[$layer]="__shellguard_run_hook $1 $layer \"\$@\""
    zle -N zle-$1 $layer
}

__shellguard_unwrap() {
    [[ ${widgets[zle-$1]-} == user:__shellguard_* ]] || return 0
    zle -A ${widgets[zle-$1]#user:} zle-$1 2>/dev/null || zle -D zle-$1
    ((__shellguard_layers[$1]--))
}

# The others may change or redraw the line, so they go first, and under the user's own options.
__shellguard_run_hook() {
    local __shellguard_outer="${__shellguard_inside-}"
    [[ $__shellguard_outer != *"$2 "* ]] || return 0
    local __shellguard_inside="$__shellguard_outer$2 "
    { if zle -l "$2"; then zle "$2" -- "${@:3}" || :; fi } always { TRY_BLOCK_ERROR=0 }
    emulate -L zsh
    [[ $__shellguard_outer == *${1//-/_}* ]] || __shellguard_on_$1
    return 0
}

__shellguard_attach() {
    emulate -L zsh
    typeset -ga precmd_functions preexec_functions
    precmd_functions=(${precmd_functions:#__shellguard_on_prompt} __shellguard_on_prompt)
    preexec_functions=(__shellguard_on_command ${preexec_functions:#__shellguard_on_command})
    __shellguard_wrap line-finish
    [[ -z $__shellguard_marked ]] || __shellguard_wrap line-init
    [[ -z $__shellguard_in_kill_ring ]] || __shellguard_wrap line-pre-redraw
}

__shellguard_on_command() {
    { emulate -L zsh -o no_xtrace } 2>/dev/null
    local hook
    __shellguard_checked=
    for hook in line-init line-pre-redraw line-finish; do __shellguard_unwrap $hook; done
    [[ -z $__shellguard_histchars ]] || histchars=$__shellguard_histchars __shellguard_histchars=
    [[ $1 != *(bindkey|source|eval)* ]] || __shellguard_widgets_seen=
    typeset -ga precmd_functions
    (($precmd_functions[(I)__shellguard_on_prompt])) || precmd_functions+=(__shellguard_on_prompt)
}

__shellguard_on_prompt() {
    { emulate -L zsh -o no_xtrace } 2>/dev/null
    [[ -z $__shellguard_histchars ]] || histchars=$__shellguard_histchars __shellguard_histchars=
    __shellguard_checked=
    if [[ -n $__shellguard_marked && ${SHELLGUARD-} == off ]]; then
        unset SHELLGUARD
        __shellguard_say 'SHELLGUARD=off counts only when you type it. Pastes are still checked.'
    fi
    __shellguard_is_on || return 0
    # A whole line that is already waiting may be a paste that came without its markers.
    local -a ready
    __shellguard_waiting= __shellguard_card_flag=
    if [[ -t 0 ]] && builtin zselect -a ready -t 0 0 2>/dev/null; then
        __shellguard_waiting=1 __shellguard_marked=1
    fi
    __shellguard_keep_paste_key
    __shellguard_attach
}

# Reading a binding takes a file, so that is done only after signs of change. Setting one is free.
__shellguard_keep_paste_key() {
    if [[ ! -o zle ]]; then
        [[ ${TERM:-dumb} == dumb ]] || __shellguard_say_once 'pastes are not checked: line editing is off.'
        return 0
    fi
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
    for keymap in main emacs viins vicmd; do
        bindkey -M $keymap '^[[200~' __shellguard_on_paste '^[[9900~' __shellguard_after_paste
    done
    bindkey -M isearch '^[[200~' bracketed-paste # a search term, not a command
}
