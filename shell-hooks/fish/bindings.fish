# Borrowing the keys.

# A line of `bind`'s listing. A match sets the user's variables of these names, unless they are local.
set -g __shellguard_binding '^bind (--preset )?(?<mode>-M \S+ )?(?<next_mode>-m \S+ )?(?<key>(-k )?\S+) (?<steps>.+)'
set -g __shellguard_enter '(?:-[Mm] \S+ )*(?:\\\\r|enter|ctrl-m) ' # what follows `bind` for the user's own

# The arguments are kinds of key: accept, undo, yank and put.
function __shellguard_borrow_keys
    for kind in $argv
        contains $kind $__shellguard_borrowed; and continue
        switch $kind
            case accept
                __shellguard_borrow __shellguard_on_accept (__shellguard_accepting_steps)
                __shellguard_borrow_commandline
            case undo
                __shellguard_borrow __shellguard_on_return ' undo$| redo$'
            case yank
                __shellguard_borrow __shellguard_on_return ' yank(?: |$)'
            case put
                __shellguard_borrow __shellguard_on_put (__shellguard_putting_steps)
        end
        set -ga __shellguard_borrowed $kind # only now, since Ctrl-C can cut us short
    end
end

# Functions on other keys are checked when they ask to run the line. Those on Enter come after the check,
# since they may collapse the prompt first, and so do those that would get past our `commandline`.
function __shellguard_accepting_steps
    set -l own (bind --user)
    set -l line_feeds (string match --entire --regex ' (?:\\\\n|ctrl-j) ' -- $own)
    set -l direct 'builtin commandline .*\bexecute\b'
    functions --query commandline; and set direct 'commandline .*\bexecute\b' # the user's own
    string join '|' ' execute(?: |$)' "(?<=^bind )$__shellguard_enter" $direct (__shellguard_functions_with $direct $own) \
        (__shellguard_functions_with 'commandline .*\bexecute\b' $line_feeds)
end

# Reading each bound function is slow, and this is asked at every prompt.
function __shellguard_putting_steps
    set -l own (bind --user)
    set -l readers '\b(?:pbpaste|wl-paste|xsel|xclip|Get-Clipboard|termux-clipboard-get|(?:show|save)-?b(?:uffer)?)\b'
    set readers "$readers|\(fish_clipboard_paste|fish_clipboard_paste *\|"
    if not set -q __shellguard_puts; or test "$own" != "$__shellguard_puts[1]"
        set -l names (__shellguard_functions_with "(?s)^(?=.*commandline).*(?:$readers)" $own)
        set -g __shellguard_puts "$own" (string match --invert '*fish_clipboard_*' -- $names)
    end
    string join '|' $readers 'edit_command_buffer.* execute' $__shellguard_puts[2..]
end

# Patterns for those functions in some lines of `bind` whose text matches.
function __shellguard_functions_with -a pattern
    set -l words (string match --all --regex '[\w.:-]{2,}(?=\'?$|;)' -- $argv[2..])
    for name in (string match --invert -- '__shellguard*' $words)
        string match --quiet --regex $pattern -- "$(functions -- $name 2>/dev/null)"
        and printf '\\\\b%s\\\\b\n' (string escape --style regex -- $name)
    end
end

function __shellguard_borrow -a handler steps_pattern
    set -l mode
    set -l next_mode
    set -l key
    set -l steps
    for listed in (bind | string match --regex "^bind .*(?:$steps_pattern).*")
        string match --quiet --regex $__shellguard_binding -- $listed; or continue
        test -n "$mode"; or set mode '-M default' # without one, fish 4 answers for all modes
        set -l place "$mode $key"
        # The user's own binding wins over a preset one, and has its own turn in this loop.
        set -l own (eval bind --user $place 2>/dev/null | string match 'bind *')
        test -z "$own" -o "$own" = $listed; and not string match --quiet '*__shellguard_on_*' -- $steps; or continue
        eval bind $next_mode $place (string escape -- "$handler $steps")
        set -ga __shellguard_give_back "bind --erase $place" $own
    end
end

function __shellguard_borrow_commandline
    functions --query commandline; and return
    set -ga __shellguard_give_back 'functions --erase commandline'
    function commandline
        if contains -- "$argv[1]" -f --function
            __shellguard_on_functions $argv
        else
            builtin commandline $argv
        end
    end
end

function __shellguard_give_keys_back
    for step in $__shellguard_give_back
        eval $step
    end
    set -e __shellguard_give_back
    set -e __shellguard_borrowed
end
