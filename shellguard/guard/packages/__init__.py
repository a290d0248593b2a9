"""Packages from registries: which the user already has, and what a registry says of the others.

See docs/packages.md.
"""
