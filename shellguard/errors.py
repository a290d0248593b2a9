"""The one type for failures that we expect."""


class ShellGuardError(Exception):
    """Printed without a traceback, so the message names the cause and what to do next."""

    exit_code = 2
