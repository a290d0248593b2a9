# Tab after `shellguard`. Nothing is started until then; shellguard/cli/complete.py describes the answer.

function __shellguard_complete
    set -l word "$(commandline -ct)"
    set -l answer ($__shellguard_python -EPm shellguard complete fish (commandline -opc) $word 2>/dev/null)
    set -l option "$(string match -r -- '^--[^=]*=' $word)"
    set -l offers $answer[2..]
    if test "$answer[1]" = files
        set offers (__fish_complete_path "$(string replace -r -- '^--[^=]*=' '' $word)")
    end
    string join \n -- $option$offers
end

complete -c shellguard -e
complete -c shellguard -f -a '(__shellguard_complete)'
