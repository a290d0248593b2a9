"""Pastes that stop at the card, and that only make files if they run."""

import base64

DANGEROUS = f"echo {base64.b64encode(b'touch marker').decode()} | base64 -d | sh"
MANGLED = "touch \u201ctwo words\u201d"
MENDED = 'touch "two words"'
