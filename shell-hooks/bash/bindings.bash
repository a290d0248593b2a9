# shellcheck shell=bash disable=SC2006
# Borrowing the keys.

__shellguard_bind() {
    local keymap
    for keymap in "${__shellguard_keymaps[@]}"; do builtin bind -m "$keymap" "$@"; done
}

__shellguard_next() {
    __shellguard_bind "\"$__shellguard_then\": $1"
}

# Passing "$_" last keeps its value. At a continuation prompt bash parses this as if in the middle of the
# user's command, and after `[[ x =~` it would spin for ever on a `;` or `>`. So it is plain words, unless
# `set -x` needs hushing. `{` may then be taken for a word, so a definition with no effect goes first.
__shellguard_bind_call() {
    local call="__shellguard_from_key $2 \"\$_\""
    [[ ! $__shellguard_traced ]] || call="__shellguard_nothing() (:); { $call; } 2>/dev/null"
    if [[ ${3-} ]]; then builtin bind -m "$3" -x "\"$1\": $call"; else __shellguard_bind -x "\"$1\": $call"; fi
}

# Since 5.0, bash takes quadratic time to place the cursor. Left to itself, it stays at the line's end.
__shellguard_from_key() {
    "$@" 2>/dev/null
    ((__shellguard_version < 500 || READLINE_POINT < ${#READLINE_LINE})) || builtin unset READLINE_POINT
}

__shellguard_quietly() {
    "$@" 2>/dev/null
}

# Again whenever tracing has been turned on or off.
__shellguard_bind_calls() {
    [[ $__shellguard_traced != "${-//[!x]/}" ]] || return 0
    __shellguard_traced=${-//[!x]/}
    __shellguard_bind_call '\e[99p' __shellguard_on_paste
    __shellguard_bind_call '\e[99b' __shellguard_on_burst
    __shellguard_bind_call '\e[99v' __shellguard_on_put
    __shellguard_bind_call '\e[99c' __shellguard_on_card_key
    [[ $__shellguard_on_loan ]] || return 0
    builtin unset '__shellguard_letters[yank]'
    __shellguard_bind_own_sequences
}

# Each borrowed function has a sequence that calls us. One letter tells them apart, since every further
# character would cost a keymap, and each keymap slows every listing.
__shellguard_bind_own_sequences() {
    [[ ! ${__shellguard_letters[yank]-} ]] || return 0
    local IFS=' ' name letters=abcdefghijklmnopqrstuvwxyz
    for name in $__shellguard_runs $__shellguard_undoes $__shellguard_yanks; do
        __shellguard_letters["$name"]=${letters:0:1} __shellguard_names[${letters:0:1}]=$name
        __shellguard_bind_call "\\e[99;${letters:0:1}" "__shellguard_on_key $name"
        letters=${letters:1}
    done
    __shellguard_bind '"\e[99h": history-expand-line' '"\e[99P": vi-put'
}

# Binds the card's key where it is free. A listing takes as long as bash takes to start, so F9 does without:
# readline falls back on the binding of a prefix only if the whole key has none, and then reads on.
# After a pause, that also catches a paste's marker, which starts alike.
__shellguard_offer_card_key() {
    local keymap listing card="\"\\e[99c$__shellguard_then\""
    if [[ ! ${SHELLGUARD_KEY-} ]]; then
        __shellguard_bind '"\e[20": "\e[99"' "\"\\e[99~\": $card" '"\e[990~": "\e[200~"'
        return
    fi
    for keymap in "${__shellguard_keymaps[@]}"; do
        listing=$(builtin bind -m "$keymap" -psX)
        __shellguard_lists "$SHELLGUARD_KEY" || builtin bind -m "$keymap" "\"$SHELLGUARD_KEY\": $card"
    done
}

# Borrows the keys of the readline functions named in $1, and gives all others back.
# The listing gets a subshell for its options, since `local -` makes bash 4.4 read history in again.
__shellguard_borrow() {
    local lines line
    [[ $1 != "$__shellguard_on_loan" ]] || return 0
    __shellguard_on_loan=$1
    __shellguard_bind_own_sequences
    # Where SIGINT is trapped, Ctrl-C ends only the subshell, and the paste would go on with no key borrowed.
    lines=`__shellguard_changes "$1"` || lines=`__shellguard_changes "$1"` || :
    lines+=$'\n'
    while [[ $lines == *' '* ]]; do
        line=${lines%%$'\n'*} lines=${lines#*$'\n'}
        builtin bind -m "${line%% *}" "${line#* }"
    done
}

# A keymap and a binding on each line. A key that has been bound anew meanwhile is left alone.
__shellguard_changes() {
    local LC_ALL=C IFS=$'\n' wanted=" $1 " keymap rows row keys key
    builtin set -f +e
    builtin shopt -u nocasematch
    rows=`__shellguard_bindings "$1"` || return 1
    # shellcheck disable=SC2086
    builtin set -- $rows
    # shellcheck disable=SC2068
    for row in ${@/*'[99='*}; do # without the many pairs
        case $row in
            emacs | vi-insert | vi-command) keymap=$row ;;
            \"*) __shellguard_change "$row" ;;
            *' via "'*'".') # accept-line can be invoked via "\C-j", "\C-m".
                keys=${row#* via } && keys=${keys%.}
                for key in ${keys//'", "'/$'"\n"'}; do __shellguard_change "$key: ${row%% *}"; done
                ;;
            *' via "'*) # which names no more than five
                for key in `builtin bind -m "$keymap" -p`; do __shellguard_change "$key"; done
                ;;
        esac
    done
    return 0
}

__shellguard_change() {
    local key=${1%: *} name=${1##*: } next=$__shellguard_then
    if [[ $key != '"'* || $key == *'[99'* ]]; then
        return
    elif [[ $wanted == *" $name "* ]]; then
        [[ $key$name != '"P"vi-put' ]] || next='\e[99P' # it looks at the case of its key
        builtin printf '%s\n' "$keymap $key: \"\\e[99;${__shellguard_letters[$name]}$next\""
    elif [[ $name == '"\e[99;'* ]]; then
        name=${name#*;} && name=${__shellguard_names[${name:0:1}]}
        [[ $wanted == *" $name "* ]] || builtin printf '%s\n' "$keymap $key: $name"
    fi
}

# Each keymap's name, its macros, and its keys for the functions in $1. To list all would take 20 ms.
__shellguard_bindings() {
    local IFS=' ' keymap name listing
    for keymap in "${__shellguard_keymaps[@]}"; do
        builtin echo "$keymap"
        builtin bind -m "$keymap" -s
        for name in $1; do builtin bind -m "$keymap" -q "$name"; done
        # Before 5.2, two keys that run the line can be missing from every list.
        [[ $1 == *accept-line* && $keymap != vi-insert && $__shellguard_version -lt 502 ]] || continue
        listing=`builtin bind -m "$keymap" -psX`
        case $keymap in
            emacs) __shellguard_lists '\C-o' || builtin echo '"\C-o": operate-and-get-next' ;;
            vi-command) __shellguard_lists v || builtin echo '"v": edit-and-execute-command' ;;
        esac
    done
    return 0
}

# For a line editor that takes readline's place, and its bindings with it.
__shellguard_leave_readline() {
    __shellguard_unwatch
    __shellguard_borrow ''
    __shellguard_bind '"\e[200~": bracketed-paste-begin'
}

# Sets `listing` to what a command prints, which must be less than $1 bytes. Linux lets us add to a
# here-string, which saves a subshell. bash makes that a pipe only if the pipe can hold all of it.
__shellguard_capture() {
    local LC_ALL=C padding
    listing=''
    if [[ $OSTYPE == linux* ]]; then
        builtin printf -v padding "%$1s" ''
        { builtin read -r -N "$(($1 + 1))" -u 7 padding && "${@:2}" >>/proc/self/fd/7 &&
            builtin read -r -N "$1" -u 7 listing; } 7<<<"$padding" || :
    fi
    [[ $listing ]] || listing=`"${@:2}"`
}

# Whether the key $1 is in `listing`.
__shellguard_lists() {
    [[ $listing == *$'\n'"\"$1\""* || $listing == *$'\n'"\"${1/#\\e/\\M-}\""* ]]
}
