# The keys. Their arguments are the commands that the key was bound to.

function __shellguard_on_accept
    if not __shellguard_is_on
        __shellguard_perform $argv
        return
    end
    set -q __shellguard_accepting; or __shellguard_look_for_repaint
    set -lx __shellguard_accepting 1
    if __shellguard_must_check
        __shellguard_check_and_run $argv
    else
        __shellguard_perform $argv
    end
    __shellguard_hold_backlog
end

function __shellguard_check_and_run
    __shellguard_expand_abbreviation
    commandline --is-valid
    if test $status = 2 # unfinished, so Enter only adds a line, or picks a completion
        commandline --paging-mode; and builtin commandline --function execute; or commandline --insert \n
        return
    end
    if __shellguard_ends_in_backslash
        commandline --append \n
        commandline --cursor (string length -- "$(commandline; echo .)")
        return
    end
    __shellguard_stop_abbreviation
    __shellguard_passes "$(commandline)"; or __shellguard_open_card; or return
    __shellguard_fish_must_report; and __shellguard_repaint # which puts `execute` off until we have returned
    __shellguard_run $argv
end

# fish goes on to a new row then, though it does not call the line unfinished.
function __shellguard_ends_in_backslash
    set -l rows (commandline)
    string match --quiet --regex '^(?:[^#\x5c]|\x5c.)*+\x5c$' -- $rows[-1]
end

# A syntax error, with which fish 4 would list our functions. To avoid that is not worth a backlog.
function __shellguard_fish_must_report
    not set -q __shellguard_backlog; and string match --quiet --regex '\S' -- "$(commandline)"; or return
    commandline --is-valid
    test $status = 1
end

# A few plain characters without markers are type-ahead, such as `ls`.
function __shellguard_must_check
    set -q __shellguard_approved; and test "$(commandline)" = $__shellguard_approved; and return 1
    set -q __shellguard_all; or set -q __shellguard_blind; and return
    set -q __shellguard_marked; or return
    test "$__shellguard_marked" != unmarked
    or not string match --quiet --regex '^[A-Za-z0-9 .-]{0,5}\z' -- "$(commandline)"
end

function __shellguard_run
    set -g __shellguard_approved "$(commandline)"
    __shellguard_perform $argv
    set -e __shellguard_approved
end

# Stands in for `commandline --function`, by which any function on any key may run the line. Many do so
# only sometimes, or put another line there first, as atuin's search does.
function __shellguard_on_functions
    for name in (string match --invert -- '-*' $argv)
        if test $name = repaint
            __shellguard_repaint
        else if test $name = execute; and __shellguard_is_on; and __shellguard_must_check
            __shellguard_on_accept execute
        else if test $name != execute; or not __shellguard_run_at_repaint
            string match --quiet '*repaint*' -- $name; and set -g __shellguard_repainting
            builtin commandline --function $name
        end
    end
end

# Undo and yank can bring back text that has left the line.
function __shellguard_on_return
    __shellguard_is_on; and __shellguard_mark
    __shellguard_lose_track
    __shellguard_perform $argv
end

# A key that may read the clipboard by itself, such as vi's "*P in fish 3.6.
function __shellguard_on_put
    __shellguard_hold_on
    set -l before "$(commandline)"
    set -l drawn (__shellguard_before_cursor)
    set -l was_typed (set -q __shellguard_marked; or echo yes)
    __shellguard_is_on; and __shellguard_mark # first, since the key may also run the line
    __shellguard_perform $argv
    if test "$(commandline)" != $before
        __shellguard_on_paste $drawn
    else if test -n "$was_typed" # it only copied
        set -e __shellguard_marked
    end
    functions --erase __shellguard_on_interrupt
end

function __shellguard_on_card_key
    __shellguard_is_on; and test -n "$(commandline)"; or return 0
    __shellguard_mark
    __shellguard_stop_abbreviation # what is on the card is what runs
    set -lx __shellguard_accepting 1
    set -e __shellguard_repainting
    __shellguard_open_card --always; and __shellguard_run __shellguard_press_enter
    __shellguard_hold_backlog
end

function __shellguard_perform
    for step in $argv
        if contains -- $step (bind --function-names)
            commandline --function $step
        else
            eval $step
        end
    end
end

# Does what a key is bound to. If it is two keys, such as Escape and 0 in vi, each has its turn.
function __shellguard_press -a pressed
    set -l mode
    set -l next_mode
    set -l key
    set -l steps
    set -l listed (bind -M $fish_bind_mode -- $pressed 2>/dev/null | string match 'bind *')
    if string match --quiet --regex $__shellguard_binding -- $listed[-1]
        test -n "$next_mode"; and set fish_bind_mode (string split ' ' -- $next_mode)[2]
        string match --quiet '*self-insert*' -- $steps; and commandline --insert -- $pressed
        or eval __shellguard_perform $steps
    else if test (string length -- $pressed) = 2
        for part in (string split '' -- $pressed)
            __shellguard_press $part
        end
    end
end

# By its own binding, which may collapse the prompt.
function __shellguard_press_enter
    set -l key enter
    set -q __shellguard_fish_3; and set key \r
    if bind -M $fish_bind_mode $key &>/dev/null
        __shellguard_press $key
    else
        commandline --function execute
    end
end

function __shellguard_passes -a text
    string match --quiet --regex '\S' -- $text; and test $text != "$__shellguard_unchecked"; or return 0
    __shellguard_check --no-hint
    __shellguard_has_passed
end
