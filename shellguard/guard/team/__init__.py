"""A team's policy: its file, its rules, and which policies apply in a folder."""

# Beside the ids of rules, these can be locked.
SECTIONS = ("threat_model", "levels", "approved", "packages", "remember", "production", "runner")
