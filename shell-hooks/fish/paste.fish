# A paste.

# Ctrl-C could end our functions and keep the line, with no key borrowed yet.
function __shellguard_hold_on
    function __shellguard_on_interrupt --on-signal INT
        __shellguard_is_on; and __shellguard_mark
        functions --erase __shellguard_on_interrupt
    end
end

# `drawn` is the line up to the cursor as it stands on the screen.
# The hint comes before all that is slow: borrowing the keys, and waiting for more of the paste.
function __shellguard_on_paste -a drawn
    __shellguard_is_on; or return 0
    set -g __shellguard_marked
    set -g __shellguard_checked ''
    set -l shown "$__shellguard_answer"
    set -l hinted
    set -l overflow
    set -l key
    __shellguard_check_warm; and __shellguard_hint
    __shellguard_mark
    functions --erase __shellguard_on_interrupt
    # fish cannot read with a time limit, so ShellGuard looks for input right behind the paste.
    if test "$(__shellguard_question)" != "$__shellguard_checked"; or not __shellguard_paste_has_ended
        __shellguard_check_cold --take-overflow --hand-back-key --cursor (commandline --cursor)
        set overflow $__shellguard_answer[1]
        if test "$overflow" = become-and-key
            set key (string unescape -- $__shellguard_answer[2])
            set -e __shellguard_answer[2]
        end
        if string match --quiet 'become*' -- "$overflow"
            commandline --replace -- $__shellguard_answer[3..-2] # joined by line breaks
            commandline --cursor $__shellguard_answer[2]
            __shellguard_check_warm; or __shellguard_check_cold
        end
        __shellguard_hint
    end
    __shellguard_note_risk
    test "$overflow" = become-and-enter; and __shellguard_press_enter
    set -q key[1]; and __shellguard_press $key
end

function __shellguard_note_risk
    # Files can change before Enter, and the reason to let a risk through can lapse.
    test "$__shellguard_answer[1]" = pass-for-now; and set -g __shellguard_checked ''
    if not __shellguard_has_passed
        __shellguard_lose_track; or set -g __shellguard_unsettled "$(commandline)"
    end
end

# A second hint for the same paste takes the first one's row.
function __shellguard_hint --no-scope-shadowing
    test "$__shellguard_answer" != "$shown"; or return 0
    set shown "$__shellguard_answer"
    set -l erase ''
    set -q hinted[1]; and test "$TERM" != dumb; and set erase \e\[A\e\[K
    set -q __shellguard_answer[2]; or test -n $erase; or return 0
    __shellguard_above_line $drawn printf %s $erase $__shellguard_answer[2]\n >&2
    set hinted yes
end

# The argument is `unmarked` if only its speed shows the text to be a paste.
function __shellguard_mark
    set -g __shellguard_marked $argv
    set -q argv[1]; and set -g __shellguard_last_killed "$fish_killring[1]"
    set -g __shellguard_unchecked ''
    __shellguard_borrow_keys accept undo yank
end

# Yanks count as pastes while a risky paste is unsettled, which ends when the card runs or rejects it.
# Once it may have been through the kill ring, it is unsettled for good.
function __shellguard_lose_track
    set -q __shellguard_unsettled; or return 1
    set -g __shellguard_unsettled ''
end

function __shellguard_unmark --on-event fish_cancel
    set -q __shellguard_unwatched; and __shellguard_watch_keys (bind) # first, since Ctrl-C can cut us short
    set -e __shellguard_unwatched
    # Text without markers may have been killed before it was ever checked.
    test "$__shellguard_marked" = unmarked -a "$fish_killring[1]" != "$__shellguard_last_killed"
    and set -g __shellguard_unsettled ''
    set -e __shellguard_marked
    set -e __shellguard_approved
    set -e __shellguard_backlog
    set -e __shellguard_card_shown
    set -e __shellguard_ticks
    set -g __shellguard_times
    set -g __shellguard_unchecked ''
    set -g __shellguard_checked ''
    set -g __shellguard_answer
end
