# shellcheck shell=bash disable=SC2006,SC2154,SC2034
# A line in ble.sh: the hint, the check before it runs, and its end.

# ble.sh draws only when it has dealt with all input, and has run all the lines in that.
__shellguard_blesh_draw() {
    __shellguard_blesh_before_drawing 2>/dev/null
    "$@"
    __shellguard_blesh_busy=''
    ! ble/util/is-stdin-ready || __shellguard_blesh_busy=1
}

__shellguard_blesh_before_drawing() {
    __shellguard_blesh_dropping='' __shellguard_earlier=''
    if [[ ${__shellguard_blesh_ended-} ]]; then
        if [[ $__shellguard_blesh_ended == *paste* && ${SHELLGUARD-} == off ]]; then
            builtin unset SHELLGUARD
            __shellguard_blesh_show \
                'shellguard: SHELLGUARD=off counts only when you type it. Pastes are still checked.'
        fi
        __shellguard_blesh_ended=''
        [[ ! ${__shellguard_end_mark-} ]] || { __shellguard_mark_end && __shellguard_end_mark=''; }
        __shellguard_blesh_forget_pace
        __shellguard_restore_clobbering
    fi
    __shellguard_blesh_prepare_keymaps
    __shellguard_blesh_settle ''
    # Not in the middle of a paste, nor at one of ble.sh's own prompts.
    [[ ! ${_ble_decode_char__hook-} && $_ble_textarea_panel == 0 ]] || return 0
    [[ ${__shellguard_blesh_hint_due-} ]] || return 0
    __shellguard_blesh_hint_due=''
    __shellguard_blesh_hint
}

__shellguard_blesh_hint() {
    local text=$_ble_edit_str shown=$__shellguard_answer
    # A suggestion stands in the line, between the cursor and the mark.
    [[ $_ble_decode_keymap != auto_complete ]] || text=${text:0:_ble_edit_ind}${text:_ble_edit_mark}
    [[ $text == *[![:space:]]* ]] && __shellguard_is_on || return 0
    __shellguard_blesh_check "$text"
    __shellguard_forget_if_perishable
    [[ $__shellguard_answer == "$shown" || $__shellguard_answer != *$'\n'* ]] ||
        __shellguard_blesh_show "${__shellguard_answer#*$'\n'}"
    __shellguard_blesh_forget_pace
}

# ble.sh has made Ctrl-C an ordinary key, which could not get out of a check that hangs.
# In 0.3 it stays one, since the signal would end this function too.
__shellguard_blesh_check() {
    __shellguard_check "$1" --only-resident && return 0
    local modes=''
    ((${_ble_version:-0} >= 400)) && modes=`ble/bin/stty -g` && ble/bin/stty intr '^C'
    __shellguard_check "$1"
    [[ ! $modes ]] || ble/bin/stty "$modes"
}

# Prints a row above the line.
__shellguard_blesh_show() {
    ble/function#try ble/edit/enter-command-layout # since 0.4
    ble/widget/.hide-current-line
    ble/util/buffer.flush >/dev/tty 2>&1
    builtin printf '%s\r\n' "$1" >/dev/tty
    ble/function#try ble/edit/leave-command-layout
}

__shellguard_blesh_is_guarded() {
    [[ ! ${__shellguard_blesh_approved-} ]] || return 1 # one widget has called another
    __shellguard_blesh_settle or-doubt
    [[ $__shellguard_marked$__shellguard_all && $_ble_edit_str == *[![:space:]]* ]] && __shellguard_is_on
}

# Around each widget that runs the line.
__shellguard_blesh_accept() {
    if ! __shellguard_blesh_is_guarded ||
        { [[ :${2-}: == *:syntax:* ]] && __shellguard_blesh_is_unfinished; }; then
        [[ ${__shellguard_blesh_approved-} ]] || __shellguard_earlier+=$_ble_edit_str$'\n'
        "$@"
        return
    fi
    __shellguard_blesh_expand && __shellguard_blesh_may_run || return 0
    local __shellguard_blesh_approved=1 __shellguard_blesh_options=$- bleopt_edit_magic_accept=''
    # On a single line that it has not changed, history can only fail, and ble.sh then says why.
    [[ $_ble_edit_str != *$'\n'* && $_ble_edit_str != "$__shellguard_expanded" ]] || builtin set +H
    "$@"
    [[ $__shellguard_blesh_options != *H* ]] || builtin set -H
}

# ble.sh would run what the editor saves. We cannot see what was pasted there, so it comes back as the line.
__shellguard_blesh_edit_and_run() {
    __shellguard_is_on || { "$@"; return; }
    __shellguard_blesh_settle or-doubt
    local ret='' was_marked=$__shellguard_marked status=0
    ble/widget/edit-and-execute-command.edit "$2" "${3-}" || status=$?
    ble/function#try ble/edit/leave-command-layout
    [[ $ret == *[![:space:]]* ]] || return "$((status ? status : 1))"
    while [[ $ret == *$'\n' ]]; do ret=${ret%?}; done
    __shellguard_blesh_set_line "$ret"
    if [[ $was_marked ]] || builtin test "$_ble_edit_str" != "$2"; then __shellguard_blesh_mark; fi
    __shellguard_expanded=$_ble_edit_str # ble.sh would not have expanded history
    ble/widget/accept-line
}

ble/widget/shellguard-card() {
    [[ $_ble_edit_str ]] && __shellguard_is_on || return 0
    local __shellguard_blesh_always=--always
    __shellguard_blesh_mark
    __shellguard_expanded=$_ble_edit_str # what is on the card is what runs
    ble/widget/accept-line
}

__shellguard_blesh_is_unfinished() {
    ble-edit/content/update-syntax
    ! ble/syntax:bash/is-complete
}

# Makes in place the changes that ble.sh would make after the check. Fails if the line is to wait.
__shellguard_blesh_expand() {
    [[ $_ble_edit_str != "$__shellguard_expanded" ]] || return 0
    local magic=:${bleopt_edit_magic_accept-}: before=$_ble_edit_str kind kinds
    IFS=: builtin read -ra kinds <<<"$magic"
    for kind in "${kinds[@]}"; do
        if [[ $kind == sabbrev ]]; then
            ble/complete/sabbrev/expand
            (($? != 147)) || return 1 # it has opened a menu
        elif [[ $kind != history* ]] && __shellguard_blesh_has "ble/complete/expand:$kind"; then
            "ble/complete/expand:$kind" accept
        fi
    done
    if [[ $_ble_edit_str != "$before" ]]; then
        [[ $magic != *:verify:* ]] || return 1
        [[ $magic != *:verify-syntax:* ]] || ! __shellguard_blesh_is_unfinished || return 1
    fi
    [[ $_ble_edit_str != *$'\n'* ]] && [[ $- == *H* || $magic == *:history:* ]] || return 0
    ble/widget/history-expand-line || return 0
    # The line waits for another Enter, unless input would be typed onto its end.
    __shellguard_expanded=$_ble_edit_str
    ! builtin shopt -q histverify && ((_ble_decode_input_count + ${ble_decode_char_rest:-0}))
}

# ble.sh takes all the lines of a batch before it runs the first, and then parses each by itself. So a line
# is judged both alone and after those that wait, since one of them may be a `cd`.
__shellguard_blesh_may_run() {
    local waiting=$__shellguard_earlier choice=''
    __shellguard_earlier=''
    if __shellguard_blesh_passes && { __shellguard_earlier=$waiting && __shellguard_blesh_passes; }; then
        __shellguard_earlier+=$_ble_edit_str$'\n'
        return 0
    fi 2>/dev/null
    ble/widget/external-command __shellguard_blesh_card
    __shellguard_earlier=$waiting __shellguard_blesh_hint_due=''
    if [[ $choice == *$'\n'*$'\nend' ]]; then
        choice=${choice%$'\nend'}
        __shellguard_blesh_set_line "${choice#*$'\n'}"
        choice=${choice%%$'\n'*}
    fi
    case $choice in
        run) return 0 ;;
        run-instead) __shellguard_expanded=$_ble_edit_str && return 0 ;;
        reject)
            __shellguard_blesh_set_line ''
            __shellguard_marked='' __shellguard_answer='' __shellguard_checked='' __shellguard_blesh_loose=1
            ;;
    esac
    __shellguard_blesh_dropping=1 # the keys that ble.sh has read already, as the card drops the others
    __shellguard_blesh_forget_pace
    return 1
}

__shellguard_blesh_passes() {
    [[ ! ${__shellguard_blesh_always-} ]] || return 1
    builtin test "$_ble_edit_str" != "$__shellguard_unchecked" || return 0
    local __shellguard_no_hint=1
    __shellguard_blesh_check "$__shellguard_earlier$_ble_edit_str"
    [[ $__shellguard_answer == pass* ]]
}

# Sets `choice`. ble.sh has cleared the line away, and given the terminal back.
__shellguard_blesh_card() {
    local text=$__shellguard_earlier$_ble_edit_str
    choice=`__shellguard_card "$text" ${__shellguard_blesh_always:+--always}` || :
    __shellguard_take_end_mark
    case $choice in
        run | edit | reject | fix$'\n'*$'\nend' | run-instead$'\n'*$'\nend') ;;
        *) choice='' && __shellguard_could_not_check "$_ble_edit_str" ;;
    esac
} 2>/dev/null

__shellguard_blesh_set_line() {
    ble-edit/content/reset-and-check-dirty "$1"
    _ble_edit_ind=${#1} _ble_edit_mark=0 _ble_edit_mark_active=''
}

# Whether it runs or is thrown away. A paste that may live on in the kill ring or the undo list is loose.
__shellguard_blesh_end_line() {
    __shellguard_blesh_settle or-doubt
    __shellguard_blesh_ended+=line${__shellguard_marked:+-paste}
    if [[ $__shellguard_marked ]]; then
        [[ ${__shellguard_blesh_approved-} && ${_ble_edit_kill_ring-} == "${__shellguard_blesh_ring-}" ]] ||
            __shellguard_blesh_loose=1
        # It may also stand in an entry of history that was edited and left.
        [[ ${_ble_history_dirt[*]-}${_ble_edit_history_dirt[*]-} ]] || __shellguard_marked=''
    fi
    __shellguard_unchecked='' __shellguard_checked='' __shellguard_answer='' __shellguard_expanded=''
    __shellguard_blesh_hint_due='' __shellguard_blesh_widget=''
    "$@"
}
