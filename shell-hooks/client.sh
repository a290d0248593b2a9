# shellcheck shell=sh disable=SC2154,SC3013,SC3067
# How fish asks the resident checker: sh -c "<this text>" sh SECONDS FOLDER WORDS COLUMNS FOLDER-KNOWN-TO-BE-PRIVATE
# The text is in $__shellguard_text, and $__shellguard_definitions says what its names stand for.
# shellguard/hooks/resident/__init__.py describes the steps. It asks about the user's variables, hence our `_`.
_seconds=$1 _folder=$2 _words=$3 _text=$__shellguard_text _definitions=$__shellguard_definitions
unset __shellguard_text __shellguard_definitions
_path=/usr/bin:/bin:$PATH

[ ! -L "$_folder" ] && [ -O "$_folder" ] && [ "$PWD" -ef . ] || exit
# A mode takes a process to read, so that is done once. After that, the resident's `ready` vouches.
[ "$5" = "$_folder" ] || [ "$(PATH=$_path find "$_folder" -prune -type d -perm 700)" ] || exit
{ read -r _room && read -r _names && read -r _slots; } <"$_folder/offer-1" || exit

assignment() {
    case $1 in '' | [0-9]* | *[!A-Za-z0-9_]*) exit ;; esac
    eval "_assignment=\${$1+\"$1=\$$1\"}"
}
spend() {
    [ $((_room -= ${#1} + 1)) -gt 0 ] || exit
}

[ "$_words" != listen ] || _words="listen $(PATH=$_path tty)" || exit
set -- "$_words" "$PPID" "$PWD" "${4:-0}"
for _name in $_names; do
    assignment "$_name"
    set -- "$@" ${_assignment:+"$_assignment"}
done
LC_ALL=C
spend "$* $_definitions $_text $_slots"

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

# The watchdog ends as a new sh, to see if we are still its parent: if not, our id may be another's by now.
# SIGPIPE is a death that fish does not report.
# shellcheck disable=SC2016
_give_up='[ "$PPID" = "$1" ] || exit; true >>"$2"; kill -s PIPE "$1"'
{ PATH=$_path sleep "$_seconds"; exec /bin/sh -c "$_give_up" shellguard $$ "$_folder/stalled"; } >/dev/null 7>&- 9<&- &
trap 'kill $!' EXIT
trap exit HUP INT QUIT TERM

read -r _line <&9 && [ "$_line" = ready ] || exit
printf '%s\0' "$_definitions" "$_text" "$_slot" >&7
while IFS= read -r _line <&9; do
    case $_line in 'variable '*) ;; *) printf '%s\n' "$_line" && exit ;; esac
    assignment "${_line#* }"
    spend "$_assignment"
    printf '%s\0' "$_assignment" >&7
done
exit 1
