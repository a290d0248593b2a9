# shellcheck shell=sh disable=SC2030,SC2031,SC3013,SC3067
# What a coding agent runs around each command: sh THIS before|after, with the event on standard input.
# `shellguard agents add` fills in the blanks. The resident asks about the agent's variables, hence our `_`.
_agent=@AGENT@ _python=@PYTHON@ _path=/usr/bin:/bin:$PATH _other_policy=${SHELLGUARD_POLICY-}
@PINS@
unset SHELLGUARD_LOOK_SECONDS SHELLGUARD_DOCTOR
[ "$_other_policy" != "${SHELLGUARD_POLICY-}" ] || _other_policy=''
for _folder in "${XDG_RUNTIME_DIR-}" "${TMPDIR-}" /tmp; do
    case $_folder in /*) break ;; esac
done
_folder=$_folder/@RESIDENT@

# within SECONDS FUNCTION: prints its first line, `late` or `failed`. It may hang, so nothing waits for it.
within() {
    {
        PATH=$_path sleep "$1" >/dev/null 3<&- &
        _timer=$!
        { ("$2") <&3 3<&- & trap 'kill $!; exit' TERM; wait $!; kill "$_timer"; } &
        if wait "$_timer"; then echo late && kill $!; else echo failed; fi
    } 3<&4 4<&- 2>/dev/null | { IFS= read -r _first && printf '%s\n' "$_first"; }
}

assignment() {
    case $1 in '' | [0-9]* | *[!A-Za-z0-9_]*) exit ;; esac
    eval "_assignment=\${$1+\"$1=\$$1\"}"
}

# shellguard/hooks/resident/__init__.py describes the steps.
ask_resident() {
    [ ! -L "$_folder" ] && [ -O "$_folder" ] && [ "$PWD" -ef . ] || exit
    [ "$(PATH=$_path find "$_folder" -prune -type d -perm 700)" ] || exit
    { read -r _room && read -r _names && read -r _slots; } <"$_folder/offer-1" || exit
    set -- "agent $_agent" $$ "$PWD" 0
    for _name in $_names; do
        assignment "$_name"
        set -- "$@" ${_assignment:+"$_assignment"}
    done
    (LC_ALL=C _all="$* $_event $_slots" && [ ${#_all} -lt "$_room" ]) || exit
    set -C
    for _slot in $_slots ''; do
        [ "$_slot" ] || exit
        true >"$_folder/$_slot/taken" && break
    done
    # Opening a pipe that has just been removed makes a plain file, which must never get the text.
    # shellcheck disable=SC2094
    exec 7<>"$_folder/$_slot/ask" 8<>"$_folder/$_slot/answer" 9<"$_folder/$_slot/answer" 8>&-
    [ -p /dev/fd/7 ] && [ -O /dev/fd/7 ] && [ -p /dev/fd/9 ] && [ -O /dev/fd/9 ] || exit
    printf '%s\0' "$@" '' >&7
    read -r _line <&9 && [ "$_line" = ready ] || exit
    printf '%s\0' "$_event" "$_slot" >&7
    while IFS= read -r _line <&9; do
        case $_line in 'variable '*) ;; *) printf '%s\n' "$_line" && exit ;; esac
        assignment "${_line#* }"
        printf '%s\0' "$_assignment" >&7
    done
}

# A NUL, which JSON never has, would be dropped by the shell. It becomes a byte that JSON refuses too.
read_event() {
    _event=$(export PATH="$_path" LC_ALL=C && head -c @MOST_BYTES@ | tr '\0' '\1')
}

ask_python() {
    printf '%s' "$_event" | "$_python" -EPm shellguard agents hook "$_agent" "$@" &
    trap 'kill -s KILL $!; exit' TERM
    wait $!
}

before() {
    read_event
    if [ -z "$_other_policy" ] && [ -x "$_python" ] && [ -f "$_folder/offer-1" ] && [ ! -e "$_folder/stalled" ]; then
        case $(within 2 ask_resident 4</dev/null) in
        pass) printf 'answer %s\n' @ROUTINE@ && return ;;
        late) true >>"$_folder/stalled" ;;
        esac
    fi
    ask_python --client "$_folder" --caller "$PPID" --also-under="$_other_policy"
}

after() {
    read_event
    for _waiting in @WAITING@/*; do
        _waiting=${_waiting##*/}
        case $_event in *"${_waiting%.*}"*) [ "$_waiting" = '*' ] || { ask_python --after; return; } ;; esac
    done
}

if [ "$1" = after ]; then
    within @SECONDS@ after 4<&0 >/dev/null
    exit 0
fi
_answer=$(within @SECONDS@ before 4<&0)
case $_answer in
'answer ') ;;
'answer {'*'}') printf '%s\n' "${_answer#* }" ;;
late) printf '%s\n' @TOO_SLOW@ ;;
*) printf '%s\n' @BROKEN@ ;;
esac
