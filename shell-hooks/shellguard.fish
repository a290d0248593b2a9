# ShellGuard for fish 3.6 and later. Load it with: shellguard init fish | source
#
# A paste marks the line and borrows the keys that could run it, until a command starts.
# Text that comes faster than anyone types is a paste too.

set -g __shellguard_python @PYTHON@
set -g __shellguard_launcher @LAUNCHER@
set -g __shellguard_client @CLIENT@
set -g __shellguard_resident @RESIDENT@
set -g __shellguard_patience 10
set -g __shellguard_resident_patience 1
set -g __shellguard_clock /proc/uptime # where there is one; it counts hundredths of a second
string match --quiet '3.*' $version; and set -g __shellguard_fish_3

source fish/parts.fish

# Errs towards checking: settings that cannot be read, or any value but "pastes", mean every line.
function __shellguard_guards_all
    set -l file ~/.config/shellguard/config.toml
    string match --quiet '/*' -- "$XDG_CONFIG_HOME"; and set file $XDG_CONFIG_HOME/shellguard/config.toml
    test -e $file -o -L $file; or return 1
    test -r $file -a ! -d $file; or return 0
    string replace --all --regex '#.*|[\s"\'\x00]' '' <$file | string match --quiet --regex 'guard[=:](?!pastes$)'
end

if status is-interactive; and test "$SHELLGUARD" != off
    set -g __shellguard_loaded
    set -e __shellguard_all
    __shellguard_guards_all; and set -g __shellguard_all
end
