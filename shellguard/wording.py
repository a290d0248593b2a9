"""Numbers and lists as our sentences say them."""

from collections.abc import Sequence


def count(number: int, noun: str, plural: str = "", *, exact: bool = True) -> str:
    amount = f"{number:,} {noun if number == 1 else plural or noun + 's'}"
    return amount if exact else f"at least {amount}"


def listed(items: Sequence[str], joiner: str = "and") -> str:
    """As in "a, b and c"."""
    return f" {joiner} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
