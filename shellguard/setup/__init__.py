"""Installing ShellGuard, checking that it works, and learning it."""
