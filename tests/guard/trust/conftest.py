from tests.support.state import at_home, first_release, move_clock, shellguard, state  # noqa: F401
