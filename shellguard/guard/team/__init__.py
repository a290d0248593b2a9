"""A team's policy: its file, its rules, and which policies apply in a folder."""
