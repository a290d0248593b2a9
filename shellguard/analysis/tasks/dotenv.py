"""The settings in a `.env` file, in the syntax that its many readers share."""

from collections.abc import Iterator

from shellguard.analysis.effects.sensitive_paths import names_a_credential
from shellguard.analysis.effects.values import hole
from shellguard.analysis.tasks.project import Project
from shellguard.lazy import regex

_SETTING = regex(r"""[ \t]*+(?:export[ \t]++)?([A-Za-z_]\w*+)[ \t]*+=[ \t]*+(?:'([^']*)'|"([^"]*)"|(.*))""")
_REFERENCE = regex(r"\$(?:\{(\w++)(?::?-([^}$]*+))?\}|(\w+))")


def load_dotenv(project: Project, path: str, *, overrides: bool = False) -> bool:
    """Into the environment of the current process. False if there is no such file."""
    file = project.read_if_there(path)
    settings = dict(_settings(project, file.text)) if file else {}
    for name, text in settings.items():
        if overrides or project.variable(name) is None:
            project.export(name, text)
    return file is not None


def _settings(project: Project, text: str) -> Iterator[tuple[str, str]]:
    earlier: dict[str, str] = {}
    for line in text.split("\n"):
        project.step()
        if not (found := _SETTING.match(line)):
            continue
        name, literal, quoted, bare = found.groups()
        if names_a_credential(name):
            value = hole(name)
        elif literal is not None:
            value = literal
        else:
            value = _expanded(project, bare.partition(" #")[0].strip() if quoted is None else quoted, earlier)
        earlier[name] = value
        yield name, value


def _expanded(project: Project, text: str, earlier: dict[str, str]) -> str:
    result, position = "", 0
    for found in _REFERENCE.finditer(text):
        name = found[1] or found[3]
        value = project.variable(name) or earlier.get(name) or found[2] or hole(name)
        result, position = project.checked(result + text[position : found.start()] + value), found.end()
    return result + text[position:]
