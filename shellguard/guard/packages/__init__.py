"""Packages from registries: which the user already has, and what a registry says of the others.

See docs/packages.md.
"""

LOOK_UP_SECONDS = 1  # that Enter waits for registries, unless the settings give another time

# If it is set, no registry is asked but those on this machine. Every test runs with it.
LOOPBACK_VARIABLE = "SHELLGUARD_LOOPBACK_ONLY"
