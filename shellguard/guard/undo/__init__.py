"""Copies of what a paste or an apply would replace, and writing files all or nothing. See docs/undo.md."""
