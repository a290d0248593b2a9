# From one line to the next.

function __shellguard_on_preexec --on-event fish_preexec
    set -g __shellguard_command_running
    set -q __shellguard_marked; and test "$SHELLGUARD" != off; and set __shellguard_command_running pasted
    __shellguard_unmark
    for step in $__shellguard_give_back
        eval $step
    end
    set -e __shellguard_give_back
    set -e __shellguard_borrowed
end

function __shellguard_on_prompt --on-event fish_prompt
    if test "$__shellguard_command_running $SHELLGUARD" = 'pasted off'
        while test "$SHELLGUARD" = off; and set -e SHELLGUARD # in each scope
        end
        __shellguard_say 'SHELLGUARD=off counts only when you type it. Pastes are still checked.'
    end
    set -e __shellguard_command_running
    set -g __shellguard_checked ''
    set -q __shellguard_loaded; and __shellguard_is_on; or return 0
    set -q __shellguard_card_key; or __shellguard_bind_card_key
    __shellguard_wrap_paste
    set -q __shellguard_all; and __shellguard_borrow_keys accept
    # A risky paste that was neither run nor rejected may be in the kill ring.
    set -q __shellguard_unsettled; and __shellguard_borrow_keys yank
end

# fish has no event for a paste, so we wrap its own functions. It may load them again at any time.
function __shellguard_wrap_paste
    set -l names __fish_paste
    if functions -q __fish_stop_bracketed_paste
        set names __fish_stop_bracketed_paste fish_clipboard_paste
        __shellguard_keep_paste_key
    end
    if not functions -q $names
        __shellguard_say_once "pastes are not checked: fish $version handles them in a way we do not know."
        return
    end
    for name in $names
        functions $name | string match --quiet '*__shellguard_on_paste*'; and continue
        functions --erase __shellguard_original$name
        functions --copy $name __shellguard_original$name
        function $name --inherit-variable name
            __shellguard_hold_on
            set -l drawn (__shellguard_before_cursor)
            __shellguard_original$name $argv
            isatty stdout; and __shellguard_on_paste $drawn
            functions --erase __shellguard_on_interrupt
        end
    end
end

# In fish 3 a paste is a key like any other, and a function asks the terminal for the markers.
function __shellguard_keep_paste_key
    if bind --user | string match --quiet --regex '\[20[01]\W?~ '
        __shellguard_say_once 'pastes are not checked: something else has taken the paste key.'
    else if not functions -q __fish_enable_bracketed_paste
        __shellguard_say_once 'pastes are not checked: bracketed paste has been turned off.'
    end
end

# At the first prompt, when the user's own keys are known.
function __shellguard_bind_card_key
    set -g __shellguard_card_key f9
    string match --quiet '3.*' $version; and set __shellguard_card_key \e\[20~
    test -n "$SHELLGUARD_KEY"; and set __shellguard_card_key $SHELLGUARD_KEY
    for mode in default insert
        bind -M $mode $__shellguard_card_key &>/dev/null; and continue
        test $__shellguard_card_key = \e\[20~; and bind -M $mode -k f9 &>/dev/null; and continue
        bind -M $mode $__shellguard_card_key __shellguard_on_card_key
    end
end
