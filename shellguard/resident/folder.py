"""The resident's private folder: where it is, whether to trust it, and who holds it."""

import os
import sys
import zlib


def name() -> str:
    """One for each user and installation. It outlasts an upgrade, since hooks are saved with it."""
    return f"shellguard-{os.geteuid()}-{zlib.crc32(os.fsencode(os.path.realpath(sys.prefix))):08x}"
