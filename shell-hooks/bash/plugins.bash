# shellcheck shell=bash disable=SC2015
# Living with what else is loaded.

# These DEBUG traps take the first command after a prompt for the user's. That would be one of ours, from a
# key or from PROMPT_COMMAND, where ours ends in `:`. bash-preexec knows of keys only since 0.6.
__shellguard_hide_from_debug_trap() {
    local listing name
    for name in __vsc_preexec_only __vsc_preexec_all __bp_preexec_invoke_exec; do
        [[ $__shellguard_hidden != *"$name"* ]] && builtin declare -F "$name" >/dev/null || continue
        __shellguard_hidden+=$name
        __shellguard_capture 16000 builtin declare -f "$name"
        [[ $listing == *__shellguard_* || $listing == *READLINE_POINT* ]] ||
            builtin eval "${listing%%\{*}{ ! __shellguard_is_ours || return 0${listing#*\{}"
    done
}

__shellguard_is_ours() {
    [[ ${__shellguard_trapped-}$BASH_COMMAND != ours: ]] || { __shellguard_trapped='' && return 0; }
    __shellguard_trapped=''
    [[ $BASH_COMMAND == *__shellguard_* ]] && __shellguard_trapped=ours
}

# A key of the user's own that reads the clipboard, going by its text in `listing`, makes a paste.
__shellguard_watch_clipboard_keys() {
    local LC_ALL=C keymap row text
    __shellguard_names_clipboard "$listing" || return 0
    for keymap in "${__shellguard_keymaps[@]}"; do
        while builtin read -r row; do
            __shellguard_names_clipboard "$row" && [[ $row != *'[99'* ]] || continue
            # We come last, unless it runs the line.
            case ${row#*\": } in
                *\\C-[jm]*) builtin bind -m "$keymap" "${row/\": \"/\": \"\\e[99v}" ;;
                *) builtin bind -m "$keymap" "${row%\"}\\e[99v\"" ;;
            esac
        done <<<"$(builtin bind -m "$keymap" -s)"
        while builtin read -r row; do
            __shellguard_names_clipboard "$row" && [[ $row != *__shellguard_* ]] || continue
            text=${row#*\ \"} && text=${text%\"} && text=${text//\\\"/\"} && text=${text//\\\\/\\}
            row=${row%%\ \"*} # since 5.3 there is no colon
            builtin bind -m "$keymap" -x "${row%:}: __shellguard_quietly __shellguard_on_put; $text"
        done <<<"$(builtin bind -m "$keymap" -X)"
    done
}

__shellguard_names_clipboard() {
    [[ $1 == *[Cc]lip* || $1 == *xsel* || $1 == *pbpaste* || $1 == *wl-paste* || $1 == *[!n][_\"\ ]paste* ]]
}

__shellguard_on_put() {
    if __shellguard_is_on && __shellguard_at_command_line; then __shellguard_mark; fi
}
