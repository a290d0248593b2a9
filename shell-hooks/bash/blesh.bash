# shellcheck shell=bash
# ble.sh, which replaces readline.

__shellguard_blesh_is_in_charge() {
    return 1
}
