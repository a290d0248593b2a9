"""What a kubeconfig file says of its contexts.

A YAML library takes longer to load than the whole check, and longer again over a few dozen certificates.
So the plain layout that kubectl and the clouds' tools write is read by its lines, and only any other as YAML.
"""

from shellguard.guard.machine.commands import Unknown
from shellguard.lazy import Any, NamedTuple, regex

_DEEPEST = 32
_SECTION = regex(r"\n(?=[^ \n#-])")
_KEY = regex(r"([\w.-]+):(?: +|$)")
_PLAIN = regex(r"""([A-Za-z][\w@:/.+=-]*(?<!:))|"([^"\\]*)"|'([^']*)'""")
_NOT_TEXT = frozenset("null true false yes no on off".split())
_FIELDS = ("cluster", "namespace", "server")


class Kubeconfig(NamedTuple):
    current: str
    contexts: dict[str, dict[str, str]]
    clusters: dict[str, dict[str, str]]


class _NotPlain(Exception):
    pass


def parse_kubeconfig(text: str) -> Kubeconfig:
    try:
        return _by_lines(text)
    except _NotPlain:
        return _as_yaml(text)


def _by_lines(text: str) -> Kubeconfig:
    before, *others = _SECTION.split("\n" + text.removeprefix("---\n"))
    if _lines(before) or "\n---" in text:
        raise _NotPlain
    sections = dict(map(_key_and_value, others))
    current = " ".join(_lines(sections.get("current-context", "")))
    return Kubeconfig(
        current and _text(current),
        _entries(sections.get("contexts", ""), "context"),
        _entries(sections.get("clusters", ""), "cluster"),
    )


def _entries(section: str, kind: str) -> dict[str, dict[str, str]]:
    """A list whose items each have a `name`, and their fields under the key `kind`."""
    lines = _lines(section)
    if lines in ([], ["null"], ["[]"]):
        return {}
    dash = " " * _indent(lines[0]) + "- "
    if not lines[0].startswith(dash):
        raise _NotPlain
    entries: list[dict[str, str]] = []
    key, field_indent = "", 0
    for written in lines:
        if starts_item := written.startswith(dash):
            entries.append({})
        line = written.replace("-", " ", 1) if starts_item else written
        if (indent := _indent(line)) == len(dash):
            (key, value), field_indent = _key_and_value(line[indent:]), 0
            if key == "name":
                entries[-1][key] = _text(value)
            elif value or key != kind:
                raise _NotPlain
        elif key != kind or indent < len(dash):
            raise _NotPlain
        elif indent == (field_indent := field_indent or indent) and line[indent] != "-":
            field, value = _key_and_value(line[indent:])
            if field in _FIELDS:
                entries[-1][field] = _text(value)
    if not all("name" in each for each in entries):
        raise _NotPlain
    return {each.pop("name"): each for each in reversed(entries)}


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n") if line.lstrip()[:1] not in ("", "#")]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _key_and_value(text: str) -> tuple[str, str]:
    if not (key := _KEY.match(text.partition("\n")[0])):
        raise _NotPlain
    return key[1], text[key.end() :]


def _text(value: str) -> str:
    if not (plain := _PLAIN.fullmatch(value)) or value.lower() in _NOT_TEXT:
        raise _NotPlain
    return "".join(plain.groups(""))


def _as_yaml(text: str) -> Kubeconfig:
    def entries(settings: Any, kind: str) -> dict[str, dict[str, str]]:
        return {
            str(entry["name"]): {
                key: str(value) for key, value in (entry[kind] or {}).items() if key in _FIELDS
            }
            for entry in reversed(settings.get(f"{kind}s") or ())
        }

    try:
        settings = _loaded(text) or {}
        current = str(settings.get("current-context") or "")
        return Kubeconfig(current, entries(settings, "context"), entries(settings, "cluster"))
    except (AttributeError, KeyError, TypeError, ValueError):
        raise Unknown from None


def _loaded(text: str) -> Any:
    import yaml

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        # The C loader overflows the stack on deep nesting, and aliases can make a value immense.
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
                raise Unknown
        return yaml.load(text, loader)
    except yaml.YAMLError:
        raise Unknown from None
