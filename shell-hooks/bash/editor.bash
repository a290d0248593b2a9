# shellcheck shell=bash disable=SC2006
# Ctrl-X Ctrl-E and vi's v run whatever an editor saves, and we cannot see what was pasted there.
# So their keys are always borrowed, and we stand in for $VISUAL.

# Looking for all such keys takes a subshell, so until the first paste these are only the usual ones.
__shellguard_borrow_editor_keys() {
    [[ ! $__shellguard_on_loan ]] || return 0
    __shellguard_on_loan=$__shellguard_edits
    if [[ $listing == *$'\nedit-and-execute-command can be invoked via "\\C-x\\C-e"'* ]]; then
        __shellguard_borrow_editor_key emacs '\C-x\C-e' c edit-and-execute-command
    fi
    if [[ $listing == *$'\nvi-edit-and-execute-command can be invoked via "v"'* ]]; then
        __shellguard_borrow_editor_key vi-command v d vi-edit-and-execute-command
    elif ((__shellguard_version < 502)) && ! __shellguard_lists v; then # where its function has no name
        __shellguard_borrow_editor_key vi-command v c edit-and-execute-command
    fi
}

__shellguard_borrow_editor_key() {
    __shellguard_bind_call "\\e[99;$3" "__shellguard_on_key $4" "$1"
    builtin bind -m "$1" "\"$2\": \"\\e[99;$3$__shellguard_then\""
}

# $1 is the readline function.
__shellguard_open_editor() {
    __shellguard_visual=${VISUAL+=$VISUAL} __shellguard_edited=$READLINE_LINE
    builtin printf -v VISUAL __shellguard_edit || :
    __shellguard_bind "\"\\e[99E\": $1"
    __shellguard_bind_call '\e[99r' __shellguard_after_editor
    local keys='\e[99E'
    if [[ -o vi && $1 != vi-* ]]; then __shellguard_bind '"\e[99I": vi-insertion-mode' && keys+='\e[99I'; fi
    __shellguard_next "\"$keys\\e[99r$__shellguard_then\""
}

# If this fails, bash runs nothing. A text that the check stops then comes back as the line.
__shellguard_edit() {
    local text=$__shellguard_edited choice=emacs
    __shellguard_edited=''
    __shellguard_restore_visual
    [[ ! -o vi ]] || choice='vi'
    ! builtin command -v editor >/dev/null || choice=editor
    builtin eval "${VISUAL:-${EDITOR:-$choice}}" '"$1"' || return
    builtin set -- "`<"$1"`"
    builtin test "$1" != "$text" || return 0
    __shellguard_marked=1
    local __shellguard_no_hint=1 # as at Enter, since a text that passes here runs
    __shellguard_check "$1" 2>/dev/null
    [[ $__shellguard_answer != pass* ]] || { __shellguard_show_hint && return 0; }
    __shellguard_edited=$1
    return 1
}

__shellguard_restore_visual() {
    [[ ${VISUAL-} == __shellguard_edit ]] || return 0
    __shellguard_edited='' VISUAL=${__shellguard_visual#=}
    [[ $__shellguard_visual ]] || builtin unset VISUAL
}

__shellguard_after_editor() {
    __shellguard_next '""'
    __shellguard_restore_visual
    [[ $__shellguard_edited ]] || return 0
    __shellguard_mark
    __shellguard_insert "$__shellguard_edited"
    __shellguard_edited='' __shellguard_expanded=$READLINE_LINE # bash would not have expanded history
    __shellguard_on_key accept-line
}
