"""The card: what a paste would do, and the user's choice."""
