# Enter would expand an abbreviation after the check, so we do that first.

function __shellguard_at_abbreviation
    set -l word "$(commandline --current-token)"
    test -n $word; or return 1
    abbr --query -- $word; or abbr --show | string match --quiet '* --regex *'
end

function __shellguard_expand_abbreviation
    __shellguard_at_abbreviation; or return 0
    if not set -q __shellguard_fish_3; and not set -q __shellguard_repainting
        commandline --function expand-abbr
        return
    end
    # expand-abbr would wait until we have returned. As in fish, the latest one wins.
    for listed in (abbr --show)[-1..1]
        eval __shellguard_try_abbreviation $listed; and return
    end
end

# The arguments are a line of `abbr --show`.
function __shellguard_try_abbreviation
    argparse a U position= regex= function= 'set-cursor=?' -- $argv[2..] 2>/dev/null; or return
    set -l word "$(commandline --current-token)"
    set -q _flag_regex; or set -l _flag_regex (string escape --style regex -- $argv[1])
    string match --quiet --regex -- "^(?:$_flag_regex)\$" $word; or return
    if test "$_flag_position" != anywhere
        commandline --current-process --cut-at-cursor --tokenize |
            string match --quiet --invert --regex '^(and|or|not|!|time|if|else|while|begin|\w+=.*)$'
        and return 1
    end
    set -l text $argv[2]
    if set -q _flag_function
        set text "$($_flag_function $word)"; or return
    end
    set -q _flag_set_cursor[1]; and set text "$(string replace -- $_flag_set_cursor '' $text)"
    commandline --current-token --replace -- $text
end

# Enter expands only a word that the cursor touches.
function __shellguard_stop_abbreviation
    __shellguard_at_abbreviation; or return 0
    commandline --append ' '
    commandline --cursor (string length -- "$(commandline)")
end
