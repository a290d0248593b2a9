# shellcheck shell=bash
# ble.sh, which replaces readline. The adapter is parsed only in a shell that has it.

# Called as we load, as ble.sh 0.4 loads, and at each prompt.
__shellguard_blesh_is_in_charge() {
    if [[ ${FUNCNAME[1]} == __shellguard_load ]]; then
        builtin unset __shellguard_blesh_parsed __shellguard_blesh_prepared
        [[ ${BLE_ONLOAD[*]-} == *__shellguard_* ]] || BLE_ONLOAD+=(__shellguard_blesh_on_load)
    fi
    [[ ${_ble_base-} ]] && builtin declare -F ble-attach >/dev/null || return 1
    [[ ${__shellguard_blesh_parsed-} ]] || __shellguard_blesh_parse
    __shellguard_blesh_take_charge "${FUNCNAME[1]//__shellguard_on_prompt/}"
}

__shellguard_blesh_on_load() {
    __shellguard_blesh_is_in_charge 2>/dev/null || :
}

# If its settings bind a key, ble.sh copies all of readline's bindings before we hear that it is loading.
# Our pairs of keys would take it many seconds.
__shellguard_blesh_has_settings() {
    [[ ${TERM:-dumb} != dumb ]] && [[ -f ~/.blerc || -f ${XDG_CONFIG_HOME:-~/.config}/blesh/init.sh ]]
}

__shellguard_blesh_parse() {
    local options=$BASHOPTS
    builtin shopt -u expand_aliases
    source bash/blesh_attach.bash # late
    source bash/blesh_keymaps.bash # late
    source bash/blesh_input.bash # late
    source bash/blesh_line.bash # late
    [[ $options != *expand_aliases* ]] || builtin shopt -s expand_aliases
    __shellguard_blesh_parsed=1
}
