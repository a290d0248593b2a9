"""A checker that stays in memory. It makes the hooks faster, and changes no answer."""
