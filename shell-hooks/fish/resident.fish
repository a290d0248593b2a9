# Asking the resident checker. fish can neither open a pipe nor read it with a time limit, so /bin/sh does.

function __shellguard_folder
    set -l bases (string match -- '/*' "$XDG_RUNTIME_DIR" "$TMPDIR" /tmp)
    echo $bases[1]/$__shellguard_resident
end

# Prints the resident's line, or nothing. The text goes by the environment, which only this user can read.
function __shellguard_ask_resident -a words text
    set -l folder "$(__shellguard_folder)"
    test -f $folder/offer-1 -a ! -e $folder/stalled -a -x $__shellguard_python; or return
    test (string length -- "$text") -lt 30000; or return # a longer variable may not fit
    set -l definitions "$(test -z "$text"; or __shellguard_define $text 2>/dev/null)"
    test (string length -- $definitions) -lt 30000; or return
    __shellguard_run_client "$text" $definitions $folder $words; and set -g __shellguard_private $folder
end

# It has no variable of its own, which would hide an exported one from the resident.
function __shellguard_run_client
    __shellguard_text=$argv[1] __shellguard_definitions=$argv[2] /bin/sh -c $__shellguard_client shellguard \
        $__shellguard_resident_patience $argv[3..4] "$COLUMNS" "$__shellguard_private" 2>/dev/null
end

# Whether the resident can tell that no more of the paste is on its way.
function __shellguard_paste_has_ended
    test "$(__shellguard_ask_resident listen '')" = quiet
end
