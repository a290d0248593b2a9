# shellcheck shell=bash disable=SC2154,SC2034
# ble.sh's keymaps, which it loads when they are first needed.

__shellguard_blesh_prepare_keymaps() {
    local keymap
    __shellguard_blesh_bypass_prefixes
    for keymap in emacs vi_imap vi_nmap; do
        [[ $__shellguard_blesh_prepared != *"$keymap"* ]] || continue
        builtin declare -p "_ble_decode_${keymap}_kmap_" >/dev/null || continue
        __shellguard_blesh_prepared+=$keymap
        ! __shellguard_blesh_has ble/decode/keymap#load || __shellguard_blesh_drop_imports # 0.3 imports none
        __shellguard_blesh_offer_card_key
    done
}

# Readline cannot forget that a prefix of longer keys had a binding: unbound, it swallows what it has read.
# So those that we bound pass it on, with a character in the two-byte form that ble.sh uses for such macros.
# Again at each drawing, since ble.sh unbinds them whenever it attaches or changes to other keys.
__shellguard_blesh_bypass_prefixes() {
    [[ ${__shellguard_traced+entered} && $_ble_decode_bind_state != none ]] || return 0
    [[ ${SHELLGUARD_KEY-} ]] || builtin bind '"\e[20": "\xC0\x9B[20"'
}

# ble.sh copies readline's bindings at the first `bind` or `ble-bind`, which in .blerc comes before we can
# take ours off. Each key of ours gets back what it has in a fresh copy of `keymap`.
__shellguard_blesh_drop_imports() {
    local prefix=_ble_decode_${keymap}_kmap_ table key keys entry has_copy='' macro='ble/widget/.MACRO 27 91'
    local -a tables entries
    builtin eval "tables=(\"\${!$prefix@}\")"
    for table in "${tables[@]}"; do
        builtin eval "entries=(\"\${!${table}[@]}\")"
        for key in "${entries[@]}"; do
            entry=${table}[$key] && entry=${!entry-} keys="${table#"$prefix"}_$key"
            case $entry in
                *"$macro 57 57 118 "*) entry=${entry/ 27 91 57 57 118/} ;; # the user's own clipboard keys
                *'__shellguard_on_put; '*) entry=${entry/__shellguard_quietly __shellguard_on_put; /} ;;
                *"$macro 57 57"* | *__shellguard_*) __shellguard_blesh_find_default ;;
                *) __shellguard_blesh_is_leftover || continue ;;
            esac
            ble-decode-key/unbind "$keymap" "${keys//_/ }"
            [[ $entry != *:* ]] || ble-decode-key/bind "$keymap" "${keys//_/ }" "${entry#*:}"
        done
    done
    [[ ! $has_copy ]] || ble/decode/keymap#unload shellguard
}

# Our made-up sequences, and what readline keeps of a watched key while pairs start with it.
__shellguard_blesh_is_leftover() {
    [[ $entry == *:* && $keys == _*_* ]] || return 1
    [[ $keys == "_$((_ble_decode_Meta | 91))_57_57_"* ]] ||
        [[ $keys == *"_$((_ble_decode_Ctrl | 64))" && $entry == *self-insert ]] || return 1
    entry=''
}

__shellguard_blesh_find_default() {
    entry=''
    [[ $keys != "_$((_ble_decode_Meta | 91))_"* ]] || return 0
    [[ $has_copy ]] || { ble/decode/keymap#load shellguard && has_copy=1; }
    entry=_ble_decode_shellguard_kmap_${table#"$prefix"}[$key] && entry=${!entry-}
}

ble-decode/keymap:shellguard/define() {
    "ble-decode/keymap:$keymap/define"
}

# Where the key is free, or only rings the bell.
__shellguard_blesh_offer_card_key() {
    local IFS=' ' keys value ret entry
    if [[ ${SHELLGUARD_KEY-} ]]; then
        ble/builtin/bind/.initialize-keys-and-value "\"$SHELLGUARD_KEY\": abort" && ret=${keys[*]} || return 0
    else
        ble-decode-kbd f9
    fi
    entry=_${ret// /_} && entry=_ble_decode_${keymap}_kmap_${entry%_*}[${entry##*_}]
    [[ ! ${!entry-} || ${!entry} == *[/:]bell ]] || return 0
    ble-decode-unkbd "$ret"
    ble-bind -m "$keymap" -f "$ret" shellguard-card
}
