"""The remote runner."""
