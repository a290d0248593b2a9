"""The back ends. Each starts a box somewhere, gives a byte pipe to it, and destroys it."""
