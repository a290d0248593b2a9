# shellcheck shell=bash disable=SC2006
# From one line to the next.

# Fails inside `read -e`, which has the same keys: a command has started, and no line was read since.
__shellguard_at_command_line() {
    local count line=${BASH_LINENO[-1]}
    __shellguard_count_commands
    if ((count > __shellguard_commands)); then
        ((line > __shellguard_last_line)) || __shellguard_is_uncounted_line || return 1
        __shellguard_watches_prompt || __shellguard_start_line "$line" # we missed this prompt
    elif [[ $__shellguard_earlier && $__shellguard_prompted ]] &&
        ((line <= __shellguard_last_line && __shellguard_version < 503)); then
        # The rest of the last paste was interrupted. With no prompt since, this is a here-document,
        # whose lines bash counts late.
        __shellguard_start_line "$line"
    fi
    __shellguard_watch_prompt
}

# bash 5.3 counts a line inside quotes or after a backslash only once it has read it. But history has grown.
__shellguard_is_uncounted_line() {
    ((__shellguard_version >= 503 && ${HISTCMD:-0} > ${__shellguard_entries:-0})) &&
        [[ `__shellguard_unfinished_command` ]]
}

# Sets `count` to the number of commands that have started. bash 5.3 gives one more if PS0 or PS2 was
# unset when it last drew a prompt, so we keep them set.
__shellguard_count_commands() {
    count='\#' && count=${count@P}
    [[ $__shellguard_version -lt 503 || ${PS0+1}${PS1+1}${PS2+1} == 111 ]] || count=$((count - 1))
}

# VS Code and starship move PROMPT_COMMAND aside, and run it from a function of theirs.
__shellguard_watches_prompt() {
    [[ ${PROMPT_COMMAND[*]-} == *"$__shellguard_prompt_entry"* ]] ||
        [[ $__shellguard_caller && ${PROMPT_COMMAND[*]-} == *"$__shellguard_caller"* ]] ||
        [[ ${precmd_functions[*]-} == *__shellguard_as_precmd* ]]
}

# We go last, so that the others still see PIPESTATUS. bash-preexec must be last itself, and has a list.
__shellguard_watch_prompt() {
    if __shellguard_watches_prompt; then
        return 0
    elif [[ ${bash_preexec_imported-}${__bp_imported-} ]]; then
        precmd_functions+=(__shellguard_as_precmd)
    else # which fails if it is read-only
        local others=${PROMPT_COMMAND:+$PROMPT_COMMAND$'\n'}
        builtin printf -v PROMPT_COMMAND %s "$others$__shellguard_prompt_entry" || :
    fi
}

__shellguard_as_precmd() {
    builtin eval "$__shellguard_prompt_entry"
}

__shellguard_on_prompt() {
    local status=$? count ahead=''
    ! __shellguard_blesh_is_in_charge '' || return "$status"
    [[ ${#FUNCNAME[@]} == 1 || ${FUNCNAME[1]} == __shellguard_* ]] || __shellguard_caller=${FUNCNAME[-1]}
    ((__shellguard_version < 503)) || : "${PS0=}" "${PS1=}" "${PS2=}"
    __shellguard_count_commands
    [[ $__shellguard_version -lt 503 || ! $__shellguard_starting ]] || count=0 # it has drawn no prompt yet
    # The lines of PROMPT_COMMAND that come before ours are counted in.
    if [[ ${#FUNCNAME[@]} == 1 && ${PROMPT_COMMAND-} == *"$__shellguard_prompt_entry"* ]]; then
        ahead=${PROMPT_COMMAND%%"$__shellguard_prompt_entry"*}
    fi
    ahead=${ahead//[!$'\n']/} __shellguard_commands=$count __shellguard_prompted=1
    local line=$((BASH_LINENO[-1] - ${#ahead} + 1))
    # An old bash also comes here between the lines of one paste.
    if [[ ! $__shellguard_earlier ]] || ((line > __shellguard_last_line || __shellguard_version >= 502)); then
        [[ ! ${__shellguard_end_mark-} ]] || __shellguard_mark_end
        __shellguard_start_line "$line"
        __shellguard_keep_paste_key
        # A whole line that is already waiting may be a paste that came without its markers.
        if [[ -t 0 ]] && builtin read -t 0 && __shellguard_is_on; then __shellguard_mark_burst; fi
    elif [[ ${__shellguard_end_mark-} ]] && ((status > 128)); then # Ctrl-C drops the rest. If not, we mark again
        __shellguard_mark_end
    fi
    return "$status"
}

# Tells an undo that the paste has ended: what changes after this is newer work.
__shellguard_mark_end() {
    local __shellguard_file
    builtin printf -v __shellguard_file %b "${__shellguard_end_mark#ends }"
    builtin true 2>/dev/null >|"$__shellguard_file" || :
}

# $1 is the number that bash gives the line, and `count` is set.
__shellguard_start_line() {
    __shellguard_commands=$count __shellguard_last_line=$1 __shellguard_entries=${HISTCMD:-0}
    __shellguard_starting='' __shellguard_end_mark=''
    if [[ $__shellguard_marked && ${SHELLGUARD-} == off ]]; then
        builtin unset SHELLGUARD
        __shellguard_say 'SHELLGUARD=off counts only when you type it. Pastes are still checked.'
    fi
    if [[ ${__shellguard_histchars+saved} && ! ${histchars-} ]]; then
        histchars=$__shellguard_histchars
        [[ $histchars != unset ]] || builtin unset histchars
    fi
    builtin unset '__shellguard_histchars[0]'
    __shellguard_restore_clobbering
    __shellguard_forget_line
    if [[ $__shellguard_all ]]; then # anew each time, since a command may have bound keys
        __shellguard_on_loan='' && __shellguard_borrow "$__shellguard_runs"
    else # a risky paste that was neither run nor rejected may be in the kill ring
        [[ ! $__shellguard_on_loan ]] ||
            __shellguard_borrow "$__shellguard_edits${__shellguard_unsettled:+ $__shellguard_yanks}"
    fi
}

__shellguard_forget_line() {
    __shellguard_marked='' __shellguard_earlier='' __shellguard_unchecked='' __shellguard_checked=''
    __shellguard_answer='' __shellguard_expanding='' __shellguard_expanded='' __shellguard_prompted=1
    __shellguard_bursts=0 __shellguard_typed=''
}

# Reading a setting may take a subshell, so that is done only after the rc files. Setting one is free.
__shellguard_keep_paste_key() {
    if [[ ! -o emacs && ! -o vi ]]; then
        __shellguard_say_once 'pastes are not checked: line editing is off.'
        return 0
    fi
    local was_off='' listing
    __shellguard_bind_calls
    __shellguard_next '""'
    if [[ ! $__shellguard_has_prompted ]]; then
        __shellguard_has_prompted=1
        __shellguard_read_settings
        __shellguard_watch_clipboard_keys
        __shellguard_borrow_editor_keys
        # Elsewhere the first watched key would cost a subshell, or a new row.
        [[ $OSTYPE == linux* && ${TERM:-dumb} != dumb ]] || __shellguard_watch_pairs
    fi
    __shellguard_shorten_wait
    __shellguard_hide_from_debug_trap
    if builtin bind -q bracketed-paste-begin >/dev/null; then
        __shellguard_say_once 'something else had taken the paste key. It has been taken back.'
    elif [[ $was_off && ${TERM:-dumb} != dumb ]]; then
        __shellguard_say_once 'bracketed paste had been turned off. It is on again, since checks need it.'
    fi
    __shellguard_take_paste_key
}

# Leaves them in `listing`, with the macros and commands that are bound to keys.
__shellguard_read_settings() {
    local LC_ALL=C
    __shellguard_capture 16000 __shellguard_list_settings
    was_off='' __shellguard_plain_region=''
    [[ $listing != *'enable-bracketed-paste off'* ]] || was_off=1
    [[ $listing != *'enable-active-region off'* ]] || __shellguard_plain_region=1
}

__shellguard_list_settings() {
    builtin bind -v
    __shellguard_bind -sX
    builtin bind -m emacs -q edit-and-execute-command || :
    builtin bind -m vi-command -q vi-edit-and-execute-command || :
}

__shellguard_take_paste_key() {
    __shellguard_bind "\"\\e[200~\": \"\\e[99p$__shellguard_then\""
    [[ ${TERM:-dumb} != dumb ]] || return 0
    builtin bind 'set enable-bracketed-paste on' # which turns the active region on, too
    [[ ! $__shellguard_plain_region ]] || builtin bind 'set enable-active-region off'
}
