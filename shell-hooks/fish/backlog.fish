# fish 4.1 and later read ahead while they wait for the terminal's answers at a prompt. A repaint queues
# itself and `execute` behind that backlog, whose keys would join a checked line or outlive the card.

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
