"""Text in, verdict out. Nothing here runs the text or opens a connection."""

from shellguard.paste.hidden import find_hidden
from shellguard.verdict import Finding, Level, Shell, Verdict


def check(text: str, shell: Shell = "bash", *, comments: bool = True) -> Verdict:
    """Judge `text` as `shell` would read it. Without `comments`, `#` is an ordinary character."""
    marks = tuple(hidden.span for hidden in find_hidden(text) if hidden.trick == "control")
    if not marks:
        return Verdict()
    finding = Finding(
        "control-characters",
        Level.DANGER,
        "holds terminal control characters",
        "What you see is not what would run.",
        "Reject it, and type the command yourself.",
        marks,
    )
    return Verdict((finding,))
