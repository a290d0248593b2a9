# fish 4.1 and later read ahead while they wait for the terminal's answers at a prompt. A repaint queues
# itself and `execute` behind that backlog, whose keys would join a checked line or outlive the card.

# A repaint that was asked for earlier may be over, or still queued. With a backlog we can see which, since
# only in the second case does fish put off what we ask of it. Otherwise we make sure that one is queued.
function __shellguard_look_for_repaint
    if set -q __shellguard_backlog; and test -n "$(commandline)"
        set -l cursor (commandline --cursor)
        set -e __shellguard_repainting
        commandline --cursor 0
        builtin commandline --function end-of-buffer
        if test (commandline --cursor) = 0
            set -g __shellguard_repainting
            set cursor (string length -- "$(commandline)") # where it will be
        end
        commandline --cursor $cursor
    else if set -q __shellguard_repainting
        __shellguard_repaint
    end
end

# A transient prompt is not worth the backlog. It is drawn unseen, so that it does not wait for the next line.
function __shellguard_skip_repaint
    set -q __shellguard_accepting; and set -q __shellguard_backlog; and not set -q __shellguard_repainting
    or return 1
    for name in fish_prompt fish_right_prompt
        functions --query $name; and true ($name 2>/dev/null)
    end
    return 0
end

# A mode that binds next to nothing drops them. The repaint ends it, by way of the mode prompt.
function __shellguard_drop_backlog
    set -e __shellguard_repainting; or return 0
    set -q __shellguard_fish_3; or set -q __shellguard_mode_before; and return 0
    bind --preset -M __shellguard_drop ctrl-c __shellguard_stop_dropping # which can cancel the repaint
    functions --query fish_mode_prompt; and functions --copy fish_mode_prompt __shellguard_mode_prompt
    set -g __shellguard_mode_before $fish_bind_mode
    function fish_mode_prompt
        __shellguard_stop_dropping
        functions --query fish_mode_prompt; and fish_mode_prompt $argv
    end
    set fish_bind_mode __shellguard_drop
end

function __shellguard_stop_dropping
    set -q __shellguard_mode_before; or return 0
    set fish_bind_mode $__shellguard_mode_before
    set -e __shellguard_mode_before
    bind --erase --all --preset -M __shellguard_drop
    functions --erase fish_mode_prompt
    functions --query __shellguard_mode_prompt; and functions --copy __shellguard_mode_prompt fish_mode_prompt
    functions --erase __shellguard_mode_prompt
end
