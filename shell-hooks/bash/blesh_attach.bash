# shellcheck shell=bash disable=SC2154
# Taking over from the readline side, and handing back.

# Succeeds if ble.sh edits the next line. With $1 set, the rest of an rc file may yet keep it from attaching.
__shellguard_blesh_take_charge() {
    __shellguard_blesh_wrap_all
    if [[ ${_ble_attached-} ]] || { [[ ! $1 ]] && __shellguard_blesh_is_about_to_attach; }; then
        [[ ! ${__shellguard_blesh_in_charge-} ]] || return 0
        __shellguard_blesh_in_charge=1
        # Once ble.sh has bound readline's keys, they are not ours to touch.
        [[ ${_ble_decode_bind_state-none} != none ]] || __shellguard_leave_readline
        return 0
    elif [[ ${__shellguard_blesh_in_charge-} ]]; then
        __shellguard_blesh_in_charge=''
        __shellguard_forget_line
        __shellguard_enter_readline
    fi
    return 1
}

# ble.sh may never attach, and without our entry in PROMPT_COMMAND we would not learn of that.
# So readline stays guarded until it does, but without the pairs, which would take it seconds to copy.
__shellguard_blesh_stand_by() {
    __shellguard_blesh_wrap_all
    [[ $__shellguard_watching != pairs ]] || __shellguard_enter_readline
}

# The flag alone would stay set for good if something had overwritten PROMPT_COMMAND.
# Under `set -u`, 0.4 of August 2025 stumbles on the way there.
__shellguard_blesh_is_about_to_attach() {
    local calls="${PROMPT_COMMAND[*]-} ${FUNCNAME[*]}"
    [[ ${_ble_base_attach_from_prompt-} && $- != *u* ]] &&
        [[ $calls == *attach-from-PROMPT_COMMAND* || $calls == *ble/function#lambda* ]]
}

# At every prompt, since loading ble.sh again defines its functions anew.
__shellguard_blesh_wrap_all() {
    local accept=ble/widget/default/accept-line listing=''
    __shellguard_blesh_has "$accept" || accept=ble/widget/accept-line # 0.3
    if ! __shellguard_blesh_has "$accept" ble/util/assign ble-edit/bind/.tail ble/widget/external-command \
        ble/widget/.newline/clear-content ble-edit/content/reset-and-check-dirty; then
        __shellguard_say_once "pastes are not checked: ble.sh ${BLE_VERSION:+$BLE_VERSION }cannot be guarded."
        return 0
    fi
    __shellguard_blesh_wrap "$accept" accept
    [[ $listing || ! ${__shellguard_blesh_prepared+set} ]] || return 0
    __shellguard_blesh_prepared=''
    __shellguard_blesh_wrap ble/widget/accept-and-next accept
    __shellguard_blesh_wrap ble/widget/shell-expand-line accept
    __shellguard_blesh_wrap ble/widget/edit-and-execute-command.impl edit_and_run
    __shellguard_blesh_wrap ble/widget/.newline/clear-content end_line
    __shellguard_blesh_wrap ble-edit/bind/.tail draw
    __shellguard_blesh_wrap ble-edit/bind/.check-detach detach
    __shellguard_blesh_wrap ble/builtin/read/.set-up-textarea read
    __shellguard_blesh_wrap ble/builtin/read/.setup-textarea read
    __shellguard_blesh_wrap ble/widget/bracketed-paste paste
    __shellguard_blesh_wrap ble-decode-key key
    __shellguard_blesh_wrap ble-decode/PROLOGUE batch
    __shellguard_blesh_wrap ble/util/is-stdin-ready poll
    __shellguard_blesh_wrap ble/canvas/attach attach
    __shellguard_blesh_wrap ble/decode/attach bind_keys
    __shellguard_blesh_has ble/widget/bracketed-paste ble-decode-key ble-decode/PROLOGUE &&
        builtin declare -p _ble_decode_input_buffer >/dev/null && return 0
    __shellguard_all=1
    __shellguard_say_once 'every line is checked: this version of ble.sh does not tell pastes from typing.'
}

__shellguard_blesh_has() {
    builtin declare -F "$@" >/dev/null
}

# Makes the function $1 call __shellguard_blesh_$2 with a copy of itself, and its arguments.
# Sets `listing` unless that is so already. ble.sh's own advice will not do: 0.3 has none, and 0.4 has room
# for one of each kind, which the user's could replace. So we go inside that.
__shellguard_blesh_wrap() {
    local name=$1 copy=__shellguard_blesh_original/$1 options=$BASHOPTS
    __shellguard_blesh_has "$name" || return 0
    ble/util/assign listing "builtin declare -f '$name'"
    if [[ $listing == *ble/function#advice/.proc* ]]; then
        name=ble/function#advice/original:$1
        ble/util/assign listing "builtin declare -f '$name'"
    fi
    [[ $listing != *__shellguard_blesh_* ]] || { listing='' && return 0; }
    builtin shopt -s extglob
    builtin shopt -u expand_aliases
    builtin eval "function $copy ${listing#*"$name"}" &&
        builtin eval "function $name { __shellguard_blesh_$2 $copy \"\$@\"; }"
    [[ $options == *extglob* ]] || builtin shopt -u extglob
    [[ $options != *expand_aliases* ]] || builtin shopt -s expand_aliases
}

# An early step of `ble-attach`, before it binds any key.
__shellguard_blesh_attach() {
    __shellguard_blesh_take_charge '' 2>/dev/null
    __shellguard_blesh_first_poll
    "$@"
}

# The step at which `ble-attach` can give up, as when it has read a cache that another shell was still writing.
# Readline then edits the line, and our entry in PROMPT_COMMAND may have had its turn.
__shellguard_blesh_bind_keys() {
    "$@" && return 0
    local _ble_attached='' # as it is about to be
    if [[ ${FUNCNAME[*]} == *attach-from-PROMPT_COMMAND* ]]; then
        __shellguard_on_prompt || :
    else
        __shellguard_blesh_take_charge failed || :
    fi 2>/dev/null
    return 1
}

# After `ble-detach`, readline goes on with the same line, and no PROMPT_COMMAND runs.
__shellguard_blesh_detach() {
    [[ ${_ble_edit_detach_flag-} == detach ]] || { "$@"; return; }
    "$@" || return
    { __shellguard_watch_prompt && __shellguard_on_prompt; } 2>/dev/null || :
}

# `read -e` has a subshell and widgets of its own. 0.4 of August 2025 shows the shell's prompt in place of
# its own if there is any PROMPT_COMMAND, and ours may be the only one. So we say that it has run already.
__shellguard_blesh_read() {
    # shellcheck disable=SC2034
    _ble_prompt_hash=${COLUMNS-}:${_ble_edit_lineno-}:read __shellguard_blesh_dropping=''
    "$@"
}
