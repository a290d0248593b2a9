# shellcheck shell=bash
# ShellGuard for bash 4.4 and later. Load it with: eval "$(shellguard init bash)"
#
# A paste marks the line and borrows the keys that could run it, until the next prompt.
# A `bind -x` function cannot accept a line or type keys. So each key becomes a macro of two
# made-up sequences: the first calls us, and we bind the second to whatever should happen next.

__shellguard_python=@PYTHON@
__shellguard_keymaps=(emacs vi-insert vi-command)
__shellguard_then='\e[9900~'
# The readline functions that can run the line, and those that can bring a rejected one back.
# Each has the sequence \e[991<its index>~, so there is room for ten.
__shellguard_borrowed=(
    accept-line operate-and-get-next edit-and-execute-command vi-edit-and-execute-command
    vi-eof-maybe insert-comment shell-expand-line undo vi-undo revert-line
)
# Written so that it does nothing in a child shell that inherits PROMPT_COMMAND, and never trips `set -e`.
__shellguard_at_prompt=$'${__shellguard_borrowing+__shellguard_release} && :\n'

# Ask ShellGuard to `check` a text or to open the `card` on it. shellguard/cli/hook.py lists the answers.
__shellguard_ask() {
    local comments=--comments
    builtin export -n READLINE_LINE # a long line in the environment would keep Python from starting
    builtin shopt -q interactive_comments || comments=--no-comments
    builtin printf %s "$2" | "$__shellguard_python" -EPm shellguard hook "$1" bash "$comments" "${@:3}"
}

__shellguard_bytes_in() {
    local LC_ALL=C
    builtin printf %s "${#1}"
}

__shellguard_check() {
    __shellguard_checked=
    __shellguard_answer=$(__shellguard_ask check "$1" 2>/dev/null) || __shellguard_answer=
    __shellguard_checked=$1
}

__shellguard_on_paste() {
    local pasted='' typed='' earlier_answer=$__shellguard_answer
    __shellguard_next '""'
    __shellguard_marked=1 __shellguard_unchecked='' __shellguard_borrowing=1
    __shellguard_rebind __shellguard_borrowed_keys
    __shellguard_watch_prompt || :
    __shellguard_read_paste
    __shellguard_insert "$pasted"
    __shellguard_check "$__shellguard_earlier$READLINE_LINE"
    if [[ $__shellguard_answer == *$'\n'* && $__shellguard_answer != "$earlier_answer" ]]; then
        builtin printf '%s\n' "${__shellguard_answer#*$'\n'}" >&2
    fi
    # Keys that wait in a macro cannot be discarded later, so they stop at an Enter that will be held.
    [[ $__shellguard_answer == pass* ]] || typed=${typed/[$'\r\n']*/$'\r'}
    typed=${typed//\\/\\\\}
    __shellguard_next "\"${typed//\"/\\\"}\""
}

# Sets `pasted`, and `typed` to the keys right behind it. A paste can hold an end marker of its own
# to pass the rest off as typing, so it reaches to the last marker that comes without a pause.
__shellguard_read_paste() {
    local LC_ALL=C chunk input='' start=$'\e[200~' end=$'\e[201~' patience=5
    while IFS= builtin read -rs -d '~' -t "$patience" chunk; do
        input+=$chunk'~'
        if [[ $chunk'~' == *"$end" ]]; then patience=0.02; fi
    done
    pasted=${input%"$end"*}
    if [[ $pasted == "$input" ]]; then pasted+=$chunk; else typed=${input:${#pasted}+${#end}}$chunk; fi
    pasted=${pasted//"$end$start"/}
    pasted=${pasted//$'\r'/$'\n'}
}

__shellguard_insert() {
    if ((BASH_VERSINFO[0] < 5)); then local LC_ALL=C; fi # READLINE_POINT counts bytes there
    READLINE_LINE=${READLINE_LINE:0:READLINE_POINT}$1${READLINE_LINE:READLINE_POINT}
    READLINE_POINT=$((READLINE_POINT + ${#1}))
}

# $1 is the readline function that the key stands for.
__shellguard_on_key() {
    __shellguard_next '""'
    if [[ $1 == *undo || $1 == revert-line ]]; then
        __shellguard_marked=1
    else
        if [[ $__shellguard_marked ]]; then __shellguard_may_run || return 0; fi
        # At a continuation prompt bash shows us only the newest line.
        if [[ $1 != shell-expand-line ]]; then __shellguard_earlier+=$READLINE_LINE$'\n'; fi
        __shellguard_watch_prompt || __shellguard_release || :
    fi
    __shellguard_next "$1"
}

__shellguard_may_run() {
    local text=$__shellguard_earlier$READLINE_LINE choice
    [[ $text != "$__shellguard_unchecked" ]] || return 0
    [[ $text == "$__shellguard_checked" ]] || __shellguard_check "$text"
    [[ $__shellguard_answer != pass* ]] || return 0
    choice=$(__shellguard_ask card "$text" --settled "$(__shellguard_bytes_in "$__shellguard_earlier")") || :
    case $choice in
        run) return 0 ;;
        edit) ;;
        $'fix\n'*$'\nend')
            READLINE_LINE='' READLINE_POINT=0 choice=${choice#$'fix\n'}
            __shellguard_insert "${choice%$'\nend'}"
            ;;
        reject)
            READLINE_LINE='' READLINE_POINT=0 __shellguard_answer='' __shellguard_checked=''
            if [[ $__shellguard_earlier ]]; then __shellguard_drop_earlier_lines; else __shellguard_marked=; fi
            ;;
        *)
            # The silence must outlast the pause before a held key starts to repeat.
            while builtin read -rs -N 1 -t 0.7 _; do :; done
            builtin printf '\e[J\e[?25h\e[?7h' >&2 # clears up after a card that died
            builtin echo 'shellguard: could not check this line. Enter again runs it unchecked.' >&2
            __shellguard_unchecked=$text
            ;;
    esac
    return 1
}

# Only an interrupt makes bash drop the lines that it has already read.
__shellguard_drop_earlier_lines() {
    # This takes the signal back from readline, which in 4.4 would sit on it until the next Enter.
    [[ $(builtin trap -p INT) ]] || builtin trap - INT
    builtin kill -INT $$
}

__shellguard_next() {
    local keymap
    for keymap in "${__shellguard_keymaps[@]}"; do
        builtin bind -m "$keymap" "\"$__shellguard_then\": $1"
    done
}

# The function $1 prints a keymap and a binding on each line. It gets a subshell for its options,
# since `local -` makes bash 4.4 read the history file in again.
__shellguard_rebind() {
    local lines line
    lines=$(IFS=$'\n'; builtin set -f; "$1")$'\n'
    while [[ $lines == *' '* ]]; do
        line=${lines%%$'\n'*} lines=${lines#*$'\n'}
        builtin bind -m "${line%% *}" "${line#* }"
    done
}

__shellguard_borrowed_keys() {
    local keymap binding index
    for keymap in "${__shellguard_keymaps[@]}"; do
        for binding in $(__shellguard_bindings "$keymap"); do
            [[ $binding == '"'* && ${__shellguard_borrowed[*]} == *"${binding##*: }"* ]] || continue
            for index in "${!__shellguard_borrowed[@]}"; do
                if [[ $binding == *": ${__shellguard_borrowed[index]}" ]]; then
                    builtin printf '%s\n' "$keymap ${binding%: *}: \"\\e[991$index~$__shellguard_then\""
                fi
            done
        done
    done
}

__shellguard_bindings() {
    builtin bind -m "$1" -p
    ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 501)) || return 0
    # Before 5.1, two keys that run the line can be missing from that list.
    local taken
    taken=$'\n'$(builtin bind -m "$1" -psX)
    case $1 in
        emacs) [[ $taken == *$'\n''"\C-o"'* ]] || builtin echo '"\C-o": operate-and-get-next' ;;
        vi-command) [[ $taken == *$'\n''"v"'* ]] || builtin echo '"v": edit-and-execute-command' ;;
    esac
}

# Fails where PROMPT_COMMAND is read-only.
__shellguard_watch_prompt() {
    if [[ ${PROMPT_COMMAND-} != *"$__shellguard_at_prompt"* ]]; then
        builtin printf -v PROMPT_COMMAND %s "$__shellguard_at_prompt${PROMPT_COMMAND-}" 2>/dev/null
    fi
    [[ ${PROMPT_COMMAND-} == *"$__shellguard_at_prompt"* ]]
}

# Leaves alone any key that the pasted command has bound anew.
__shellguard_original_keys() {
    local keymap binding index
    for keymap in "${__shellguard_keymaps[@]}"; do
        for binding in $(builtin bind -m "$keymap" -s); do
            [[ $binding == *': "\e[991'?"~$__shellguard_then\"" ]] || continue
            index=${binding##*'[991'}
            builtin printf '%s\n' "$keymap ${binding%: *}: ${__shellguard_borrowed[${index:0:1}]}"
        done
    done
}

__shellguard_release() {
    local status=$?
    if [[ ${__shellguard_borrowing-} ]]; then __shellguard_rebind __shellguard_original_keys; fi
    builtin unset __shellguard_borrowing
    if [[ ${PROMPT_COMMAND-} == *"$__shellguard_at_prompt"* ]]; then
        builtin printf -v PROMPT_COMMAND %s "${PROMPT_COMMAND/"$__shellguard_at_prompt"/}" 2>/dev/null
    fi
    __shellguard_marked='' __shellguard_earlier='' __shellguard_unchecked=''
    __shellguard_checked='' __shellguard_answer=''
    return "$status"
}

__shellguard_load() {
    [[ $- == *i* ]] && [[ -o emacs || -o vi ]] || return 0
    if ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] < 404)); then
        builtin echo "shellguard: pastes are not checked: this is bash $BASH_VERSION, and 4.4 is needed." >&2
        return 0
    fi
    __shellguard_release || :
    local keymap index
    builtin bind 'set enable-bracketed-paste on'
    for keymap in "${__shellguard_keymaps[@]}"; do
        # Passing "$_" last keeps its value.
        builtin bind -m "$keymap" -x "\"\\e[9901~\": __shellguard_on_paste \"\$_\""
        builtin bind -m "$keymap" "\"\\e[200~\": \"\\e[9901~$__shellguard_then\""
        for index in "${!__shellguard_borrowed[@]}"; do
            builtin bind -m "$keymap" -x \
                "\"\\e[991$index~\": __shellguard_on_key ${__shellguard_borrowed[index]} \"\$_\""
        done
    done
}

__shellguard_load
