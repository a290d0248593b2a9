"""Effects to findings."""
