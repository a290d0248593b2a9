"""What the user and their team have decided: settings, policies, trust, and the log."""
