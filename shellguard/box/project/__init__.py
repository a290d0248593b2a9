"""Trying a paste on a copy of the project, and what becomes of its changes. See docs/project.md."""
