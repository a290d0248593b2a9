"""`shellguard doctor`: is the guard really up, and if not, what is the fix?"""

from typing import Literal, NamedTuple


class Result(NamedTuple):
    """What one check found. The strings can quote a shell or a runner, so make them printable."""

    state: Literal["ok", "note", "FAIL"]
    subject: str
    finding: str
    fix: str | None = None
