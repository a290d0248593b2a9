# Whether fish waits for input after a key. It has no builtin to ask, and no clock finer than a second.
#
# An event that was blocked is delivered when fish next reaps a job or is about to read the terminal.
# We call that a tick. The first after a key tells nothing, so its handler only asks for a second.

function __shellguard_on_first_tick --on-event __shellguard_first_tick
    set -e __shellguard_key
    block --local
    emit __shellguard_tick
end

function __shellguard_on_tick --on-event __shellguard_tick
    set -q __shellguard_ticks; or return 0
    string match --quiet '__shellguard*' -- $fish_bind_mode; and return 0 # the next key is here already
    if set -q __shellguard_fish_3
        # Its highlighter has woken it, which it heeds only while no input is waiting.
        set -e __shellguard_ticks
        return 0
    end
    # fish 4 holds a key back from the line while more is waiting. We must look when it is about to read,
    # which is when it is not reaping: only then does it tell us at once that a job of ours has ended.
    set -g __shellguard_reaping
    set -l place "$(function __shellguard_on_reaped --on-job-exit caller
        set -e __shellguard_reaping
    end
    __shellguard_place)"
    # fish 4.0 turns bracketed paste off to run us, and on again only after the next key.
    string match --quiet '4.0*' $version; and not set -q __shellguard_reaping; and test "$TERM" != dumb
    and printf '\e[?2004h' >&2
    if test $place != $__shellguard_place
        set -q __shellguard_reaping; and set -g __shellguard_backlog; or __shellguard_on_pause
    else if set -q __shellguard_reaping; and not set -q __shellguard_ticks[10]
        set -a __shellguard_ticks 0 # a limit, since each tick leaves more jobs to reap
        block --local
        emit __shellguard_tick
    end
end

# What a key changes. fish 3 shows an event handler only an old copy of the line.
function __shellguard_place
    builtin commandline --cursor
    builtin commandline --search-field
end
