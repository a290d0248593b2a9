# shellcheck shell=sh disable=SC2154,SC3013,SC3067
# How fish asks the resident checker: sh -c "<this text>" sh SECONDS FOLDER WORDS COLUMNS FOLDER-KNOWN-TO-BE-PRIVATE
# The text is in $__shellguard_text. shellguard/hooks/resident/__init__.py describes the steps.
seconds=$1 folder=$2 words=$3 text=$__shellguard_text
unset __shellguard_text
PATH=/usr/bin:/bin:$PATH

[ ! -L "$folder" ] && [ -O "$folder" ] && [ "$PWD" -ef . ] || exit
# A mode takes a process to read, so that is done once. After that, the resident's `ready` vouches.
[ "$5" = "$folder" ] || [ "$(find "$folder" -prune -type d -perm 700)" ] || exit
{ read -r room && read -r names && read -r slots; } <"$folder/offer-1" || exit

[ "$words" != listen ] || words="listen $(tty)" || exit
set -- "$words" "$PPID" "$PWD" "${4:-0}"
for name in $names; do
    case $name in *[!A-Za-z0-9_]*) exit ;; esac
    eval "set -- \"\$@\" \${$name+\"$name=\$$name\"}"
done
LC_ALL=C whole="$* $text $slots "
[ "${#whole}" -lt "$room" ] || exit

set -C
for slot in $slots ''; do
    [ "$slot" ] || exit
    true >"$folder/$slot/taken" && break
done

# Opening a pipe that has just been removed makes a plain file, which must never get the text.
# shellcheck disable=SC2094
exec 7<>"$folder/$slot/ask" 8<>"$folder/$slot/answer" 9<"$folder/$slot/answer" 8>&-
[ -p /dev/fd/7 ] && [ -O /dev/fd/7 ] && [ -p /dev/fd/9 ] && [ -O /dev/fd/9 ] || exit
printf '%s\0' "$@" '' >&7

# The watchdog ends as a new sh, to see if we are still its parent: if not, our id may be another's by now.
# SIGPIPE is a death that fish does not report.
# shellcheck disable=SC2016
give_up='[ "$PPID" = "$1" ] || exit; true >>"$2"; kill -s PIPE "$1"'
{ sleep "$seconds"; exec /bin/sh -c "$give_up" shellguard $$ "$folder/stalled"; } >/dev/null 7>&- 9<&- &
trap 'kill $!' EXIT
trap exit HUP INT QUIT TERM

read -r line <&9 && [ "$line" = ready ] || exit
printf '%s\0' "$text" "$slot" >&7
IFS= read -r line <&9 && printf '%s\n' "$line"
