"""A run in a box as it happens, and its report."""
