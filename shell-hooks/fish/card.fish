# The card.

# Succeeds if the line is to run.
function __shellguard_open_card
    set -g __shellguard_card_shown
    __shellguard_above_line (__shellguard_before_cursor) __shellguard_card "$(commandline)" $argv
end

function __shellguard_card -a text
    # Without a handler, Ctrl-C during a look-up would end this function, and leave the prompt erased.
    function __shellguard_outlast_interrupt --on-signal INT
    end
    set -l choice (__shellguard_ask card $text --end-mark $argv[2..])
    functions --erase __shellguard_outlast_interrupt
    if string match --quiet 'ends /*' -- "$choice[1]"
        set -g __shellguard_end_mark (string sub --start 6 -- $choice[1])
        set -e choice[1]
    end
    if contains -- "$choice[1]" run run-instead reject; and test $text = "$__shellguard_unsettled"
        set -e __shellguard_unsettled
    end
    switch "$choice"
        case run
            return 0
        case 'run-instead * end'
            commandline --replace -- $choice[2..-2] # joined by line breaks
            __shellguard_stop_abbreviation
            return 0
        case 'fix * end'
            commandline --replace -- $choice[2..-2]
        case edit
        case reject
            commandline --replace ''
            __shellguard_unmark
        case '*'
            __shellguard_could_not_check $text
    end
    return 1
end

function __shellguard_could_not_check -a text
    # The silence must outlast the pause before a held key starts to repeat.
    /bin/sh -c 'was=$(stty -g); stty -icanon -echo min 0 time 7; cat; stty "$was"' </dev/tty >/dev/null
    printf '\e[J\e[?25h\e[?7h' >&2 # clears up after a card that died
    test -x $__shellguard_python; or set -g __shellguard_removed
    __shellguard_is_on; or __shellguard_say 'it has been removed, so this is the last line that it holds.'
    __shellguard_say 'could not check this line. Enter again runs it unchecked.'
    set -g __shellguard_unchecked $text
end

function __shellguard_before_cursor
    commandline --cut-at-cursor | string collect --no-trim-newlines
end

# Run a command where the prompt stood. To repaint, fish climbs as far as the cursor was below that spot.
function __shellguard_above_line -a drawn
    if test "$TERM" = dumb # which cannot go back up
        echo >&2
        $argv[2..]
        set -l outcome $status
        __shellguard_repaint
        return $outcome
    end
    set -l prompt (functions -q fish_prompt; and fish_prompt 2>/dev/null)
    set -l mode (functions -q fish_mode_prompt; and fish_mode_prompt 2>/dev/null)
    set prompt[1] "$mode[1]$prompt[1]"
    set -l indent (string length --visible -- $prompt[-1])
    set -l depth (math (count $prompt) - 2)
    for line in (printf %s $drawn)
        set depth (math --scale 0 "$depth + 1 + ($indent + $(string length --visible -- $line)) / $COLUMNS")
    end
    set depth (math "min($depth, $LINES - 1)")
    # Erases from the second column: tmux copies a screen erased from its corner into the scrollback.
    printf '%s\r\e[K\e[C\e[J\r' "$(string repeat --count $depth \e\[A)" >&2
    $argv[2..]
    set -l outcome $status
    string repeat --no-newline --count $depth \n >&2
    # The repaint waits until we return, and fish 4 drops it at a Ctrl-C.
    test -z "$drawn" -a $indent -lt $COLUMNS; and printf %s $prompt[-1] >&2
    __shellguard_repaint
    return $outcome
end

# Once for each Enter: a second repaint would undo a transient prompt.
function __shellguard_repaint
    set -q __shellguard_accepting; and set -q __shellguard_repainting; and return
    set -g __shellguard_repainting
    builtin commandline --function repaint
end
