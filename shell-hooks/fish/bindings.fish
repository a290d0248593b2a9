# Borrowing the keys.

# The arguments are kinds of key: accept, undo and yank.
function __shellguard_borrow_keys
    for kind in $argv
        contains $kind $__shellguard_borrowed; and continue
        switch $kind
            case accept
                set -l names execute (__shellguard_accepting_functions)
                __shellguard_borrow __shellguard_on_accept (string join '|' $names)
            case undo
                __shellguard_borrow __shellguard_on_return ' undo$| redo$'
            case yank
                __shellguard_borrow __shellguard_on_return ' yank(?: |$)'
        end
        set -ga __shellguard_borrowed $kind # only now, since Ctrl-C can cut us short
    end
end

# The user's own functions that are on a key and run the line.
function __shellguard_accepting_functions
    set -l words (bind --user | string match --all --regex '[\w.:-]{2,}(?=\'?$|;)')
    for name in (string match --invert -- '__shellguard*' $words)
        functions -- $name 2>/dev/null | string match --quiet --regex 'commandline .*\bexecute\b'
        and string escape --style regex -- $name
    end
end

function __shellguard_borrow -a handler steps_pattern
    set -l parts '^bind (--preset )?(?<mode>-M \S+ )?(?<next_mode>-m \S+ )?(?<key>(-k )?\S+) (?<steps>.+)'
    for listed in (bind | string match --regex "^bind .*(?:$steps_pattern).*")
        string match --quiet --regex $parts -- $listed; or continue
        test -n "$mode"; or set mode '-M default' # without one, fish 4 answers for all modes
        set -l place "$mode $key"
        # The user's own binding wins over a preset one.
        set -l own (eval bind --user $place 2>/dev/null | string match 'bind *')
        string match --quiet '*__shellguard_on_*' -- "$own"; and continue
        string match --quiet --regex $parts -- "$own"; or string match --quiet --regex $parts -- $listed
        eval bind $next_mode $place (string escape -- "$handler $steps")
        set -ga __shellguard_give_back "bind --erase $place" $own
    end
end
