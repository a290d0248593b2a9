"""The options of `shellguard run`, and of the agents themselves, that only the person may give."""

from collections.abc import Collection, Sequence
from itertools import pairwise, takewhile

from shellguard.analysis.effects.paths import resolve
from shellguard.analysis.effects.values import has_hole, shown
from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.place import Place
from shellguard.guard.settings.runners import LOCAL
from shellguard.hooks.agents.edits import text_in
from shellguard.hooks.agents.protocols import AGENTS
from shellguard.lazy import regex

_RUNS_FLAGS = ("--project", "--send-secrets")
_RUNS_OPTIONS = ("--runner", "--network", "--allow-host", "--with", "--file", "--shell", "--timeout", "--get")
_OTHER_NAMES = {"claude-code": "claude", "gemini-cli": "gemini", "cursor-agent": "cursor"}
_HOOKS_KEY = regex(r"(?i)(?:[\w-]+\.)*(?:disableAllHooks|(?:codex_)?hooks(?:Config)?)(?:[.=]|$)")


def loosening_by_run(words: Sequence[str], place: Place) -> str | None:
    """`words` come after `shellguard run`."""
    given, operands = _read_options(words)
    if len(operands) + ("--file" in given) > 1 and any(has_hole(each[:1]) for each in operands):
        return "gives `shellguard run` options that cannot be read"
    if "--send-secrets" in given:
        return "sends secrets into a box as they are"
    if "--allow-host" in given:
        return "lets a box reach a private host"
    runner = given.get("--runner", "")
    if "://" in runner or has_hole(runner):
        return "uses a runner that is not in your settings"
    if "--project" not in given and "--with" not in given:
        return None
    if given.get("--network", "none") != "none":
        return "puts your files in a box that can reach the network"
    runner = runner or _default_runner(place)
    return None if runner == LOCAL else f'sends your files to the runner "{shown(runner)}"'


def _read_options(words: Sequence[str]) -> tuple[dict[str, str], list[str]]:
    """As argparse does: any start of a name will do, and the last value counts."""
    given, operands, rest = dict[str, str](), list[str](), iter(words)
    for word in rest:
        name, equals, value = word.partition("=")
        if word == "--":
            operands += ["--" for _ in rest]  # whatever they hold, they are no options
        elif not word.startswith("--"):
            operands.append(word)
        elif has_hole(name):
            operands.append(name.lstrip("-abcdefghijklmnopqrstuvwxyz"))
        elif option := next((each for each in _RUNS_FLAGS + _RUNS_OPTIONS if each.startswith(name)), None):
            given[option] = value if equals or option in _RUNS_FLAGS else next(rest, "")
    return given, operands


def _default_runner(place: Place) -> str:
    from shellguard.box.choose import default_name, runner_settings, shown_name

    settings = runner_settings()
    # The resident checker does not have this variable in its own environment.
    named = None if settings.is_runner_locked else place.variables.get("SHELLGUARD_RUNNER")
    return shown_name(named or default_name(settings))


def unhooking_by_agent(runs: Runs, variables_set: Collection[str], place: Place) -> str | None:
    """Whether an agent's own program is told to turn hooks off, for good or for one session."""
    if not (agent := AGENTS.get(_OTHER_NAMES.get(runs.program, runs.program))):
        return None
    words = [*takewhile("--".__ne__, (each.text for each in runs.arguments))]
    if words[:1] == ["mcp"] or {"-h", "--help", "--version"} & {*words}:
        return None
    if moved := next(
        (each for each in (agent.folder_variable, agent.home_variable) if each in variables_set), None
    ):
        return f"starts {agent.title} without its hooks, by setting {moved}"
    parts = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    is_off = "--bare" in parts or _sets_hooks(parts)
    for option, value in pairwise(parts):
        if option == "--settings":
            is_off |= "disableAllHooks" in value + text_in(place.absolute(resolve(value, runs.folder)))
        elif option == "--setting-sources":
            is_off |= "user" not in value.split(",")
        elif option in ("-c", "--config", "--disable") and agent.name == "codex":
            is_off |= bool(_HOOKS_KEY.match(value.replace(" ", "")))
    return f"changes whether {agent.title} runs its hooks" if is_off else None


def _sets_hooks(words: Sequence[str]) -> bool:
    """As in `config set -g disableAllHooks true`, `features disable hooks` and `hooks disable NAME`."""
    operands = [each for each in words if not each.startswith("-")]
    for position, (noun, verb) in enumerate(pairwise(operands)):
        if verb not in ("set", "unset", "add", "remove", "rm", "disable", "disable-all"):
            continue
        is_setting = noun in ("config", "settings", "features")
        if noun == "hooks" or (is_setting and any(map(_HOOKS_KEY.match, operands[position + 2 :]))):
            return True
    return False
