"""What the searches for secrets yield."""

from shellguard.analysis.text import Span
from shellguard.lazy import NamedTuple

# Holds nothing that a shell acts on, so redacted text still parses as it did.
REDACTED = "REDACTED"


class Secret(NamedTuple):
    kind: str  # such as "a GitHub token"
    span: Span
