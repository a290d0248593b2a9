# shellcheck shell=sh
# How every hook starts the checker: sh -c "<this text>" sh SECONDS PYTHON ARGUMENT...
# The time limit is kept out here, so that it also holds for a Python that never comes up.
# A card that is waiting for the user outlives the alarm.
{
    left=$1 PATH=/usr/bin:/bin:$PATH
    while sleep 1 && kill -0 $$; do
        [ $((left -= 1)) -gt 0 ] || { kill -s ALRM $$; exit; }
    done
} >/dev/null 2>&1 &
shift
exec "$@"
