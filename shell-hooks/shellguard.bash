# shellcheck shell=bash disable=SC2006
# ShellGuard for bash 4.4 and later. Load it with: eval "$(shellguard init bash)"
# It must still parse in bash 3.2, so that it can say there that it does not work.
#
# A paste marks the line and borrows the keys that could run it, until the next prompt.
# A `bind -x` function cannot accept a line or type keys. So each key becomes a macro of two
# made-up sequences: the first calls us, and we bind the second to whatever should happen next.
# We always run with standard error closed off, which keeps `set -x` quiet, and speak to /dev/tty.
# We share bash's parser with the user's unfinished command. So a key's substitutions are in backquotes,
# since $(...) makes it forget an open quote, and hold one plain command, since `list=(` garbles any other.
# Nor does a key assign a list, which would be parsed again.

# Under `set -a`, commands would inherit all our functions and variables.
[[ $- != *a* ]] || { builtin set +a && __shellguard_exports_all=1; }

__shellguard_python=@PYTHON@
__shellguard_launcher=@LAUNCHER@
__shellguard_resident=@RESIDENT@
__shellguard_patience=10
__shellguard_resident_patience=1
__shellguard_version=$((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1]))
__shellguard_keymaps=(emacs vi-insert vi-command)
__shellguard_then='\e[9900~'
__shellguard_name_is_taken='not checked: the hook needs a name that is read-only. See: readonly -p'
__shellguard_watched=(' ' '$' ',' '<' '>' / a e i o u)
# Readline's functions that can run the line, and those that can bring back text that has left it.
__shellguard_edits='edit-and-execute-command vi-edit-and-execute-command'
__shellguard_runs="accept-line operate-and-get-next $__shellguard_edits vi-eof-maybe insert-comment shell-expand-line"
__shellguard_undoes='undo vi-undo revert-line'
__shellguard_yanks='yank vi-put'
# Our local variables that hide the user's as a check begins, and those that come on top as ShellGuard is asked.
__shellguard_check_locals='choice hinted pasted question rest shown text typed'
__shellguard_ask_locals='flags folder line name names room slot slots'
# Does nothing in a child shell that inherits PROMPT_COMMAND, and never trips `set -e`.
# shellcheck disable=SC2016
__shellguard_prompt_entry='{ ${__shellguard_loaded+__shellguard_on_prompt} && :; } 2>/dev/null'

source bash/checker.bash
source bash/names.bash
source bash/resident.bash
source bash/paste.bash
source bash/bursts.bash
source bash/keys.bash
source bash/editor.bash
source bash/bindings.bash
source bash/prompt.bash
source bash/plugins.bash
source bash/blesh.bash
source completion.bash

# Errs towards checking: settings that cannot be read, or any value but "pastes", mean every line.
__shellguard_guards_all() {
    local line file=~/.config/shellguard/config.toml
    [[ ${XDG_CONFIG_HOME-} != /* ]] || file=$XDG_CONFIG_HOME/shellguard/config.toml
    [[ -e $file || -L $file ]] || return 1
    [[ -r $file && ! -d $file ]] || return 0
    local LC_ALL=C
    while builtin read -r line || [[ $line ]]; do
        line=${line%%#*} && line=${line//[[:space:]\"\']/}
        [[ $line != *guard[=:]* || $line == *guard=pastes ]] || return 0
    done <"$file"
    return 1
}

__shellguard_load() {
    [[ $- == *i* && ${SHELLGUARD-} != off ]] || return 0
    if ((__shellguard_version < 404)); then
        __shellguard_say_once "pastes are not checked: this is bash $BASH_VERSION, and 4.4 is needed."
        return 0
    fi
    # These change later, and some hold pasted text. bash never exports an array, even under `set -a`.
    builtin declare -ga __shellguard_{marked,earlier,unchecked,checked,answer,expanding,expanded,unsettled}
    builtin declare -ga __shellguard_{prompted,entries,commands,last_line,on_loan,said,removed,histchars}
    builtin declare -ga __shellguard_{private,clobbers,has_prompted,plain_region,traced,end_mark}
    builtin declare -ga __shellguard_{watching,blank,wait,caller,starting,hidden,bursts,typed,visual,edited}
    builtin unset __shellguard_letters
    builtin declare -gA __shellguard_letters __shellguard_names
    __shellguard_private='' __shellguard_clobbers='' __shellguard_has_prompted=''
    if [[ ! ${__shellguard_loaded-} ]]; then
        __shellguard_loaded=1 __shellguard_on_loan='' __shellguard_unsettled=''
        __shellguard_commands=-1 __shellguard_last_line=0
        __shellguard_forget_line
    fi
    : "${__shellguard_watching=}" "${__shellguard_caller=}"
    __shellguard_starting='' && ((BASH_LINENO[-1])) || __shellguard_starting=1
    __shellguard_hidden='' __shellguard_all='' && __shellguard_guards_all && __shellguard_all=1
    __shellguard_watch_prompt
    __shellguard_blesh_watch
    ! __shellguard_blesh_is_in_charge loading || return 0
    __shellguard_enter_readline
}

__shellguard_enter_readline() {
    local was_off listing
    __shellguard_traced=unknown && __shellguard_bind_calls
    __shellguard_unwatch
    __shellguard_read_settings
    __shellguard_watch_keys
    __shellguard_hide_from_debug_trap
    __shellguard_take_paste_key
    __shellguard_offer_card_key
    [[ ! $__shellguard_all ]] || __shellguard_borrow "$__shellguard_runs"
}

__shellguard_load 2>/dev/null
[[ ! ${__shellguard_exports_all-} ]] || { builtin unset __shellguard_exports_all && builtin set -a; }
