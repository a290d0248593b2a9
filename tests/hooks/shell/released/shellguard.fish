# ShellGuard for fish 3.6 and later. Load it with: shellguard init fish | source
#
# A paste marks the line and borrows the keys that could run it, until a command starts.

set -g __shellguard_python @PYTHON@

# Ask ShellGuard to `check` a text or to open the `card` on it. shellguard/cli/hook.py lists the answers.
function __shellguard_ask -a action text
    if not test -x $__shellguard_python
        test $action = card; and echo "shellguard: $__shellguard_python is gone" >&2
        return 1
    end
    printf %s $text | $__shellguard_python -EPm shellguard hook $action fish $argv[3..]
end

function __shellguard_check
    set -l text "$(commandline)"
    set -g __shellguard_checked ''
    set -g __shellguard_answer (__shellguard_ask check $text $argv 2>/dev/null)
    set -g __shellguard_checked $text
end

# `drawn` is the line up to the cursor as it stands on the screen.
function __shellguard_on_paste -a drawn
    set -q __shellguard_command_running; and return # a paste into `read`, perhaps a password
    set -g __shellguard_marked
    set -g __shellguard_unchecked ''
    __shellguard_borrow_keys

    # fish cannot read with a time limit, so ShellGuard looks for input right behind the paste.
    set -l earlier_answer "$__shellguard_answer"
    __shellguard_check --take-overflow
    set -l overflow "$__shellguard_answer[1]"
    if contains -- $overflow insert insert-and-enter
        commandline --insert -- "$(string join \n -- $__shellguard_answer[2..])"
        __shellguard_check
    end
    if set -q __shellguard_answer[2]; and test "$__shellguard_answer" != $earlier_answer
        __shellguard_above_line $drawn printf '%s\n' $__shellguard_answer[2] >&2
    end
    test $overflow = insert-and-enter; and __shellguard_on_accept execute
end

# The arguments are the commands that the key was bound to.
function __shellguard_on_accept
    commandline --is-valid
    if test $status = 2 # unfinished, so Enter only adds a line
        commandline --insert \n
    else if not set -q __shellguard_marked; or __shellguard_may_run
        __shellguard_perform $argv
    end
end

function __shellguard_on_undo
    set -g __shellguard_marked
    __shellguard_perform $argv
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

function __shellguard_may_run
    set -l text "$(commandline)"
    test $text = "$__shellguard_unchecked"; and return 0
    test $text = "$__shellguard_checked"; or __shellguard_check
    test "$__shellguard_answer[1]" = pass; and return 0
    __shellguard_above_line (__shellguard_before_cursor) __shellguard_card $text
end

function __shellguard_card -a text
    set -l choice (__shellguard_ask card $text)
    switch "$choice"
        case run
            return 0
        case edit
        case 'fix * end'
            commandline --replace -- $choice[2..-2] # joined by line breaks
        case reject
            commandline --replace ''
            __shellguard_unmark
        case '*'
            # The silence must outlast the pause before a held key starts to repeat.
            /bin/sh -c 'was=$(stty -g); stty -icanon -echo min 0 time 7; cat; stty "$was"' </dev/tty >/dev/null
            printf '\e[J\e[?25h\e[?7h' >&2 # clears up after a card that died
            echo 'shellguard: could not check this line. Enter again runs it unchecked.' >&2
            set -g __shellguard_unchecked $text
    end
    return 1
end

function __shellguard_before_cursor
    commandline --cut-at-cursor | string collect --no-trim-newlines
end

# Run a command where the prompt stood. To repaint, fish climbs as far as the cursor was below that spot.
function __shellguard_above_line -a drawn
    if test "$TERM" = dumb # which cannot go back up
        echo >&2
        commandline --function repaint
        $argv[2..]
        return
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
    commandline --function repaint
    return $outcome
end

function __shellguard_borrow_keys
    set -q __shellguard_give_back; and return
    set -g __shellguard_give_back
    set -l parts '^bind (--preset )?(?<mode>-M \S+ )?(?<next_mode>-m \S+ )?(?<key>(-k )?\S+) (?<steps>.+)'
    for listed in (bind | string match --regex '^bind .*(?:execute| undo$| redo$).*')
        string match --quiet --regex $parts -- $listed; or continue
        test -n "$mode"; or set mode '-M default' # without one, fish 4 answers for all modes
        set -l place "$mode $key"
        # The user's own binding wins over a preset one.
        set -l own (eval bind --user $place 2>/dev/null | string match 'bind *')
        string match --quiet '*__shellguard_on_*' -- "$own"; and continue
        string match --quiet --regex $parts -- "$own"; or string match --quiet --regex $parts -- $listed
        set -l handler __shellguard_on_undo
        string match --quiet '*execute*' -- $listed; and set handler __shellguard_on_accept
        eval bind $next_mode $place (string escape -- "$handler $steps")
        set -a __shellguard_give_back "bind --erase $place" $own
    end
end

function __shellguard_unmark --on-event fish_cancel
    set -e __shellguard_marked
    set -g __shellguard_unchecked ''
    set -g __shellguard_checked ''
    set -g __shellguard_answer
end

function __shellguard_on_preexec --on-event fish_preexec
    set -g __shellguard_command_running
    set -q __shellguard_give_back; or return 0
    __shellguard_unmark
    for step in $__shellguard_give_back
        eval $step
    end
    set -e __shellguard_give_back
end

function __shellguard_on_prompt --on-event fish_prompt
    set -e __shellguard_command_running
end

# fish has no event for a paste, so we wrap its own functions. It may load them again at any time.
function __shellguard_wrap_paste --on-event fish_prompt
    set -l names __fish_paste
    functions -q __fish_stop_bracketed_paste; and set names __fish_stop_bracketed_paste fish_clipboard_paste
    if not functions -q $names
        echo "shellguard: pastes are not checked: fish $version handles them in a way we do not know." >&2
        functions --erase __shellguard_wrap_paste
        return
    end
    for name in $names
        functions $name | string match --quiet '*__shellguard_on_paste*'; and continue
        functions --erase __shellguard_original$name
        functions --copy $name __shellguard_original$name
        function $name --inherit-variable name
            set -l drawn (__shellguard_before_cursor)
            __shellguard_original$name $argv
            isatty stdout; and __shellguard_on_paste $drawn
        end
    end
end
