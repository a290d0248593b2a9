"""Builds and watches one box."""
