# The keys. Their arguments are the commands that the key was bound to.

function __shellguard_on_accept
    if not __shellguard_is_on; or not set -q __shellguard_marked && not set -q __shellguard_all
        __shellguard_perform $argv
        return
    end
    __shellguard_expand_abbreviation $argv; or return
    commandline --is-valid
    if test $status = 2 # unfinished, so Enter only adds a line, or picks a completion
        commandline --paging-mode; and commandline --function execute; or commandline --insert \n
        return
    end
    __shellguard_stop_abbreviation
    __shellguard_passes "$(commandline)"; or __shellguard_open_card; and __shellguard_perform $argv
end

# Undo and yank can bring back text that has left the line.
function __shellguard_on_return
    __shellguard_is_on; and __shellguard_mark
    __shellguard_lose_track
    __shellguard_perform $argv
end

function __shellguard_on_card_key
    __shellguard_is_on; and test -n "$(commandline)"; or return 0
    __shellguard_mark
    __shellguard_stop_abbreviation # what is on the card is what runs
    __shellguard_open_card --always; and commandline --function execute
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

function __shellguard_at_abbreviation
    set -l word "$(commandline --current-token)"
    test -n $word; or return 1
    abbr --query -- $word; or abbr --show | string match --quiet '* --regex *'
end

# Enter would expand an abbreviation after the check, so we do it first. fish 3 gets to that only once
# we have returned. There we fail, and the terminal's reply to a status query presses the key again.
function __shellguard_expand_abbreviation
    set -e __shellguard_expanding; and return 0
    __shellguard_at_abbreviation; or return 0
    commandline --function expand-abbr
    string match --quiet '3.*' $version; or return 0
    set -g __shellguard_expanding $argv
    bind -M $fish_bind_mode \e\[0n \
        'set -q __shellguard_expanding; and __shellguard_on_accept $__shellguard_expanding'
    set -ga __shellguard_give_back "bind --erase -M $fish_bind_mode \\e\\[0n"
    test "$TERM" = dumb; or printf '\e[5n' >&2
    return 1
end

# Enter expands only a word that the cursor touches.
function __shellguard_stop_abbreviation
    __shellguard_at_abbreviation; or return 0
    commandline --append ' '
    commandline --cursor (string length -- "$(commandline)")
end

function __shellguard_passes -a text
    string match --quiet --regex '\S' -- $text; and test $text != "$__shellguard_unchecked"; or return 0
    __shellguard_check
    test "$__shellguard_answer[1]" = pass
end
