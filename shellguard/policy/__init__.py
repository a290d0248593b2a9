"""What the user has decided: settings."""
