# Telling typing from a paste without markers: fish waits between typed keys, and not between pasted ones.
#
# No script can run on a self-insert key in fish 3, and in fish 4 one would hide whether input is waiting.
# So each such key switches to a mode of ours, whose event we hear, and we switch straight back.

# Changes the bindings in place, so that they keep their rank. Fails if some text would get past.
function __shellguard_watch_keys # the lines of `bind`
    set -l rank
    set -l mode
    set -l rest
    set -l keys "''"
    set -q __shellguard_fish_3; and set keys "(?:' '|\S+)" # a blank that we did not hear would look like a pause
    set -l parts '^bind (?<rank>--preset )?(?:-M (?<mode>\S+) )?'
    set parts "$parts(?<rest>$keys (?:delete-char )?self-insert(?: expand-abbr)?)\$"
    set -l listing (string match --entire --regex "^bind .*(?:self-insert| '' )" -- $argv)
    for listed in (string match --invert '*__shellguard*' -- $listing)
        string match --quiet --regex $parts -- $listed; and test "$mode" != paste; or continue
        test -n "$mode"; or set mode default
        # The way back if Ctrl-C stops our handler. fish then runs no handler until it has run a command.
        bind --preset -M __shellguard_key_$mode -m $mode '' true
        eval bind $rank -M $mode -m __shellguard_key_$mode $rest
    end
    __shellguard_hide_our_modes
    set -l generic "^bind (--preset )?(-M insert )?(-m (?!__shellguard)\S+ )?'' (?!self-insert\$|'?'\$)"
    string match --quiet 'bind *self-insert' -- $listing; and not string match --quiet --regex $generic -- $listing
end

function __shellguard_unwatch_keys
    for listed in (bind | string replace --filter --regex ' -m __shellguard_key_\S+' '')
        eval $listed
    end
end

# Others who listen for a new mode would change the cursor's shape, or repaint, at every key.
function __shellguard_hide_our_modes
    set -l guard 'set -q __shellguard_key; or string match --quiet "__shellguard*" -- $fish_bind_mode; and return'
    for name in (functions --handlers-type variable | string replace --filter --regex '^fish_bind_mode (?!__shellguard)' '')
        set -l text "$(functions --no-details -- $name)"
        string match --quiet '*__shellguard_key*' -- $text; and continue
        set -l halves (string split --max 1 \n -- $text)
        printf '%s\n' $halves[1] $guard $halves[2] | source
    end
end

function __shellguard_on_mode --on-variable fish_bind_mode
    set -l mode
    string match --quiet --regex '^__shellguard_key_(?<mode>.+)' -- $fish_bind_mode; or return 0
    set -g __shellguard_key # until the first tick
    set fish_bind_mode $mode
    __shellguard_is_on; and __shellguard_on_key
    block --local
    emit __shellguard_first_tick
end

# Two keys can arrive together by chance, but not three.
function __shellguard_on_key
    set -l now
    set -l idle
    test -r $__shellguard_clock; and read --delimiter ' ' now idle <$__shellguard_clock
    set -l place
    set -q __shellguard_fish_3; or set place "$(__shellguard_place)"
    if not set -q __shellguard_ticks
        set -g __shellguard_hurried
    else if set -q __shellguard_fish_3
        # On a busy machine its highlighter is late, so a clock that has moved on leaves the matter open.
        test -z "$now" -o "$now" = "$__shellguard_times[1]"; and set -a __shellguard_hurried key
    else if test $place != $__shellguard_place # or the last key was no text
        set -a __shellguard_hurried key
    end
    set -g __shellguard_place $place
    set -g __shellguard_times $now $__shellguard_times[1..11]
    if set -q __shellguard_hurried[2]; or __shellguard_trickles
        set -q __shellguard_marked; or __shellguard_mark unmarked
        __shellguard_borrow_keys accept # again, since a Ctrl-C in the paste can cut that short
        # Watching makes a long paste ten times slower, and all that it could still bring is the hint.
        if set -q __shellguard_hurried[200]
            set -g __shellguard_unwatched
            __shellguard_unwatch_keys
            set -e __shellguard_ticks
            return
        end
    end
    set -g __shellguard_ticks 0 # erased at a pause
end

# A paste can come so slowly that fish keeps up, yet faster than anyone types.
function __shellguard_trickles
    set -q __shellguard_times[12]; and test (math $__shellguard_times[1] - $__shellguard_times[12]) -lt 0.055
end

# The hint, once a paste has ended. This must bind no key: fish may be looking one up, and would deadlock.
function __shellguard_on_pause
    set -e __shellguard_ticks
    set -e __shellguard_backlog
    set -q __shellguard_hurried[2]; and __shellguard_is_on; and __shellguard_must_check; or return 0
    set -l drawn (__shellguard_before_cursor)
    set -l shown "$__shellguard_answer"
    set -l hinted
    __shellguard_check
    __shellguard_hint
    __shellguard_note_risk
end
