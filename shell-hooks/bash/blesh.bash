# shellcheck shell=bash
# ble.sh, which replaces readline. The adapter is parsed only in a shell that has it.

# ble.sh 0.4 tells us when it loads.
__shellguard_blesh_watch() {
    builtin unset __shellguard_blesh_parsed __shellguard_blesh_prepared
    [[ ${BLE_ONLOAD[*]-} == *__shellguard_* ]] || BLE_ONLOAD+=(__shellguard_blesh_on_load)
}

__shellguard_blesh_on_load() {
    { __shellguard_blesh_is_loaded && __shellguard_blesh_stand_by; } 2>/dev/null || :
}

__shellguard_blesh_is_in_charge() {
    __shellguard_blesh_is_loaded && __shellguard_blesh_take_charge "$1"
}

__shellguard_blesh_is_loaded() {
    [[ ${_ble_base-} ]] && builtin declare -F ble-attach >/dev/null || return 1
    [[ ${__shellguard_blesh_parsed-} ]] || __shellguard_blesh_parse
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
