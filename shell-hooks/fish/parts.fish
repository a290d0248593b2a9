# The parts are loaded as strings, since an older fish would refuse the whole hook for their syntax.

if not string match --quiet --regex '^([0-2]|3\.[0-5])\.' $version
    source fish/checker.fish # late
    source fish/names.fish # late
    source fish/resident.fish # late
    source fish/paste.fish # late
    source fish/pauses.fish # late
    source fish/typing.fish # late
    source fish/keys.fish # late
    source fish/abbreviations.fish # late
    source fish/backlog.fish # late
    source fish/card.fish # late
    source fish/bindings.fish # late
    source fish/prompt.fish # late
    source completion.fish # late
else if status is-interactive; and test "$SHELLGUARD" != off; and not set -q __shellguard_said
    set -g __shellguard_said "pastes are not checked: this is fish $version, and 3.6 is needed."
    echo "shellguard: $__shellguard_said" >&2
end
