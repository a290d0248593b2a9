"""Numbers, names and lists as our sentences say them, and words as a shell reads them."""

from collections.abc import Collection, Sequence

_MOST_NAMES = 3
_LONGEST_NAME = 100


def count(number: int, noun: str, plural: str = "", *, exact: bool = True) -> str:
    amount = f"{number:,} {noun if number == 1 else plural or noun + 's'}"
    return amount if exact else f"at least {amount}"


def listed(items: Sequence[str], joiner: str = "and", *, most: int | None = None) -> str:
    """As in "a, b and c", or with `most`, "a, b and 4 more"."""
    if most is not None and len(items) > most:
        items = [*items[:most], f"{len(items) - most:,} more"]
    return f" {joiner} ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))


def size(number_of_bytes: int) -> str:
    if number_of_bytes < 1000:
        return count(number_of_bytes, "byte")
    amount, units = number_of_bytes / 1000, ["kB", "MB", "GB", "TB"]
    while amount >= 999.5 and len(units) > 1:
        amount, units = amount / 1000, units[1:]
    return f"{amount:.1f} {units[0]}" if amount < 9.95 else f"{amount:,.0f} {units[0]}"


def quoted(name: str) -> str:
    """Long names lose their middle: paths and cluster names differ at the end."""
    half = _LONGEST_NAME // 2
    return f'"{name}"' if len(name) <= _LONGEST_NAME else f'"{name[:half]}…{name[-half:]}"'


def some_of(names: Collection[str]) -> str:
    shown = [quoted(name) for name in sorted(names)]
    return listed(shown, most=_MOST_NAMES) if len(shown) > _MOST_NAMES else ", ".join(shown)


def shell_quoted(word: str, shell: str) -> str:
    """Not `shlex.quote`, which leaves a leading `=` for zsh to expand."""
    if word and word.isascii() and all(char.isalnum() or char in "_./+-" for char in word):
        return word
    if shell == "fish":  # where a backslash escapes even between single quotes
        return "'" + word.replace("\\", "\\\\").replace("'", "\\'") + "'"
    return "'" + word.replace("'", "'\"'\"'") + "'"
