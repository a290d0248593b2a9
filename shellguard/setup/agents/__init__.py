"""Putting our hook into a coding agent's settings, and taking it out."""
