# From one line to the next.

function __shellguard_on_preexec --on-event fish_preexec
    set -g __shellguard_command_running
    set -q __shellguard_marked; and test "$SHELLGUARD" != off; and set __shellguard_command_running pasted
    __shellguard_unmark
    __shellguard_give_keys_back
    __shellguard_end_hold
    set -e __shellguard_repainting
end

function __shellguard_on_prompt --on-event fish_prompt
    if test "$__shellguard_command_running $SHELLGUARD" = 'pasted off'
        while test "$SHELLGUARD" = off; and set -e SHELLGUARD # in each scope
        end
        __shellguard_say 'SHELLGUARD=off counts only when you type it. Pastes are still checked.'
    end
    set -q __shellguard_end_mark; and __shellguard_mark_end
    set -e __shellguard_command_running
    __shellguard_end_hold
    set -g __shellguard_checked ''
    set -q __shellguard_loaded; or return 0
    if not __shellguard_is_on
        __shellguard_unwatch_keys
        return 0
    end
    set -q __shellguard_card_key; or __shellguard_bind_card_key
    __shellguard_guard_keys
    # Defined here, so that it comes after fish's own handler. Another shell can change that variable.
    function __shellguard_on_new_keys --on-variable fish_key_bindings
        __shellguard_is_on; or return 0
        __shellguard_give_keys_back
        __shellguard_guard_keys
    end
end

# Tells an undo that the paste has ended: what changes after this is newer work.
function __shellguard_mark_end
    set -l file "$(builtin printf %b $__shellguard_end_mark)"
    set -e __shellguard_end_mark
    # Nothing silences a redirection that fails.
    test -w "$(string replace --regex '/[^/]*$' '' -- $file)"; and builtin true >$file
end

function __shellguard_guard_keys
    set -e __shellguard_blind
    __shellguard_wrap_paste
    __shellguard_wrap_editor
    functions --query fish_prompt # tide binds Enter as its prompt loads
    set -l listing (bind)
    if not string match --quiet --regex '^(3\.[67]|4)\.' $version
        __shellguard_go_blind "fish $version handles keys in a way we do not know."
    else if not __shellguard_watch_keys $listing
        __shellguard_go_blind 'something else has taken the keys that insert text.'
    end
    # In fish 4, a function on Enter that repaints would let a backlog join even a line that we do not check.
    not set -q __shellguard_fish_3; and string match --quiet --regex "^bind $__shellguard_enter" -- $listing
    or set -q __shellguard_all; or set -q __shellguard_blind; or set -q __shellguard_marked
    and __shellguard_borrow_keys accept
    string match --quiet --regex (__shellguard_putting_steps) -- $listing; and __shellguard_borrow_keys put
    # A risky paste that was neither run nor rejected may be in the kill ring.
    set -q __shellguard_unsettled; and __shellguard_borrow_keys yank
end

# Pastes cannot be told from typing.
function __shellguard_go_blind -a cause
    set -q __shellguard_blind; or set -q __shellguard_all; or __shellguard_say_once "every line is checked: $cause"
    set -g __shellguard_blind
end

# fish has no event for a paste, so we wrap its own functions. It may load them again at any time.
function __shellguard_wrap_paste
    set -l names __fish_paste
    if functions -q __fish_stop_bracketed_paste
        set names __fish_stop_bracketed_paste fish_clipboard_paste
        bind --user | string match --quiet --regex '\[20[01]\W?~ ' # in fish 3, a key like any other
        and __shellguard_go_blind 'something else has taken the paste key.'
    end
    if not functions -q $names
        __shellguard_go_blind "fish $version handles pastes in a way we do not know."
        return
    end
    for name in $names
        __shellguard_keep_original $name; or continue
        function $name --inherit-variable name
            __shellguard_hold_on
            set -l drawn (__shellguard_before_cursor)
            __shellguard_original$name $argv
            isatty stdout; and __shellguard_on_paste $drawn
            functions --erase __shellguard_on_interrupt
        end
    end
end

# We do not see what is pasted into the editor.
function __shellguard_wrap_editor
    __shellguard_keep_original edit_command_buffer; or return 0
    function edit_command_buffer
        set -l before "$(commandline)"
        __shellguard_originaledit_command_buffer $argv
        set -l outcome $status
        __shellguard_is_on; and test "$(commandline)" != $before; and __shellguard_mark
        return $outcome
    end
end

# Fails if the function is missing, or is our wrapper already.
function __shellguard_keep_original -a name
    functions --query $name; and not functions $name | string match --quiet '*__shellguard_original*'; or return
    functions --erase __shellguard_original$name
    functions --copy $name __shellguard_original$name
end

# At the first prompt, when the user's own keys are known.
function __shellguard_bind_card_key
    set -g __shellguard_card_key f9
    set -q __shellguard_fish_3; and set __shellguard_card_key \e\[20~
    test -n "$SHELLGUARD_KEY"; and set __shellguard_card_key $SHELLGUARD_KEY
    for mode in default insert
        bind -M $mode $__shellguard_card_key &>/dev/null; and continue
        test $__shellguard_card_key = \e\[20~; and bind -M $mode -k f9 &>/dev/null; and continue
        bind -M $mode $__shellguard_card_key __shellguard_on_card_key
    end
end
