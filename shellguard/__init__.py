"""Catch a pasted shell command before it runs, and say what it would do."""

__version__ = "0.1.0"
