"""This Python's environment and executable, by paths that outlast an upgrade.

install.sh starts Python through the link `env`, which an upgrade points at a new `env-XXXXXXXX`. The launcher
of a macOS framework build (Homebrew's, python.org's) resolves that link, so `sys` names the folder behind it.
"""

import os
import sys

LINK = "env"


def lasting_prefix() -> str:
    folder, name = os.path.split(sys.prefix)
    link = os.path.join(folder, LINK)
    is_behind_link = name.startswith(f"{LINK}-") and os.path.realpath(link) == os.path.realpath(sys.prefix)
    return link if is_behind_link else sys.prefix


def lasting_executable() -> str:
    return sys.executable.replace(sys.prefix, lasting_prefix(), 1)
