"""What one of the doctor's checks found."""

from typing import Literal, NamedTuple


class Result(NamedTuple):
    """The strings can quote a shell or a runner: make them printable before showing them."""

    state: Literal["ok", "note", "FAIL"]
    subject: str
    finding: str
    fix: str | None = None
