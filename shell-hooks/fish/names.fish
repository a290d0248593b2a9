# What a text's names stand for in this shell. shellguard/hooks/shell/names.py gives the form.

# Prints the functions that the text names, then those that they name, and so on. Then their variables.
function __shellguard_define -a text
    set -l room 20000
    set -l seen
    set -l variables
    test (string length -- "$text") -lt 16000; or set text "$(__shellguard_words_to_look_up $text)"
    for depth in 1 2 3 4 5 6 7 8
        set -a variables (string match --all --regex --groups-only '\$([A-Za-z_]\w*)' -- $text)
        set -l words (string match --all --regex '[^\s;&|()<>"\'`\x5c=*?\[\]{}]+' -- $text)
        set text
        for word in $words
            functions --query -- $word; and not contains -- $word $seen; or continue
            set -a seen $word
            __shellguard_is_the_users $word; or continue
            set -l definition "$(functions --no-details -- $word)"
            set -l length (string length -- $definition)
            test $length -le 12000 -a $length -le $room; and __shellguard_add function $word $definition; or continue
            set room (math $room - $length)
            set -a text $definition
        end
        set -q text[1]; or break
    end
    set -q variables[1]; or return 0
    for name in (path sort --unique -- $variables)[1..100]
        __shellguard_add_variable $name
    end
end

# fish would take seconds over the words of a megabyte.
function __shellguard_words_to_look_up -a text
    printf '%s\0%s' "$(functions --all --names)" $text | __shellguard_launch words fish
end

# Any other counts as the program of that name.
function __shellguard_is_the_users -a name
    string match --quiet '__shellguard*' -- $name; and return 1
    set -l file "$(functions --details -- $name)"
    not string match --quiet --regex -- "^embedded:|^\Q$__fish_data_dir\E/(functions/|completions/|config\.fish)" $file
end

# It has no variable of its own, which would hide the user's.
function __shellguard_add_variable
    switch $argv
        case '__shellguard*' _ argv history status 'status_*' pipestatus last_pid CMD_DURATION
        case '*'
            if not set -q $argv
                __shellguard_add unset $argv
            else if test (string length -- "$$argv") -le 2000
                __shellguard_add variable $argv $$argv
            end
    end
end

function __shellguard_add
    string match --quiet --regex '[\x00\x1e\x1f]' -- $argv; and return 1
    printf %s $argv[1] \x1f$argv[2..] \x1e
end
