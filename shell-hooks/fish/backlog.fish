# fish 4.1 and later read ahead while they wait for the terminal's answers at a prompt. A repaint queues
# itself and `execute` behind that backlog, whose keys would join a checked line or outlive the card.

# A repaint that was asked for earlier may be over, or still queued. Only in the second case does fish put off
# what we ask of it. Where we cannot try that, we make sure that one is queued.
function __shellguard_look_for_repaint
    set -q __shellguard_backlog; or set -q __shellguard_repainting; or return 0
    if set -q __shellguard_fish_3; or test -z "$(commandline)"; or commandline --paging-mode
        set -q __shellguard_repainting; and __shellguard_repaint
        return
    end
    set -l cursor (commandline --cursor)
    set -e __shellguard_repainting
    commandline --cursor 0
    builtin commandline --function end-of-buffer
    if test (commandline --cursor) = 0
        set -g __shellguard_repainting
        set cursor (string length -- "$(commandline)") # where it will be
    end
    commandline --cursor $cursor
    # fish drew the cursor at the start before that function ran. Two that do nothing make it draw again.
    set -q __shellguard_repainting; or builtin commandline --function begin-undo-group end-undo-group
end

# Stands in for an `execute` that would be queued behind the backlog. Fails if fish is to have the real one.
function __shellguard_run_at_repaint
    not set -q __shellguard_fish_3; and set -q __shellguard_accepting; and set -q __shellguard_repainting
    and not __shellguard_fish_must_report; and set -g __shellguard_run_due "$(commandline)"
end

# Until the repaint, a mode of ours keeps the backlog out of the line. Its first key brings the repaint forward,
# and stays unread. But the keys are dropped behind a card, or if `execute` is queued behind them.
function __shellguard_hold_backlog
    set -l keep (not set -e __shellguard_card_shown; and set -q __shellguard_run_due; and echo yes)
    set -e __shellguard_repainting; or return 0
    set -q __shellguard_fish_3; or set -q __shellguard_mode_before; and return 0
    bind --preset -M __shellguard_hold ctrl-c __shellguard_end_hold # which can cancel the repaint
    set -q keep[1]; and bind --preset -M __shellguard_hold '' repaint
    functions --query fish_mode_prompt; and functions --copy fish_mode_prompt __shellguard_mode_prompt
    set -g __shellguard_mode_before $fish_bind_mode
    function fish_mode_prompt # the first thing that a repaint runs
        set -l due $__shellguard_run_due
        __shellguard_end_hold
        contains -- "$(commandline)" $due; and builtin commandline --function execute
        functions --query fish_mode_prompt; and fish_mode_prompt $argv
    end
    set fish_bind_mode __shellguard_hold
end

function __shellguard_end_hold
    set -e __shellguard_run_due
    set -q __shellguard_mode_before; or return 0
    set fish_bind_mode $__shellguard_mode_before
    set -e __shellguard_mode_before
    bind --erase --all --preset -M __shellguard_hold
    functions --erase fish_mode_prompt
    functions --query __shellguard_mode_prompt; and functions --copy __shellguard_mode_prompt fish_mode_prompt
    functions --erase __shellguard_mode_prompt
end
