"""The labelled scenarios of benchmarks/cases/places, one file for each kind. The labels are a model's.

    [[pair]]
    paste = "rm -rf billing"
    both.committed = ["billing/invoice.py"]
    a = { changed = ["billing/invoice.py"], expect = "caution", shows = ["invoice.py"] }
    b = { expect = "runs" }

Each side is the project of base.toml, with what `both` adds and then what the side adds.
"""

import json
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from shellguard.analysis.text import Shell

CASES = Path(__file__).parents[1] / "cases/places"
OUTCOMES = ("quiet", "hint", "caution", "danger")
EXPECTATIONS = {
    **{outcome: (outcome,) for outcome in OUTCOMES},
    "runs": ("quiet", "hint"),
    "stops": ("caution", "danger"),
    "speaks": ("hint", "caution"),
}

# Paths and their contents. In the data, a list of paths stands for files whose contents do not matter.
Files = Mapping[str, str | None]
_NONE: Files = {}


class Setting(NamedTuple):
    """How a place differs from the base project. The files and commands are applied in this order."""

    committed: Files = _NONE  # and pushed
    unpushed: Files = _NONE
    stashed: Files = _NONE
    git: Sequence[str] = ()  # any other commands that bring the repository to its state
    staged: Files = _NONE
    changed: Files = _NONE
    untracked: Files = _NONE
    ignored: Files = _NONE
    home: Files = _NONE  # from the home folder, which is in no repository
    links: Mapping[str, str] = {}
    fifos: Sequence[str] = ()
    padded: Mapping[str, int] = {}  # scripts that get this many more lines
    folder: str = "."  # where the shell stands, from the project or from ~
    environment: Mapping[str, str] = {}
    aliases: Mapping[str, str] = {}
    global_aliases: Mapping[str, str] = {}
    functions: Mapping[str, str] = {}  # as the shell prints them
    variables: Mapping[str, str | list[str] | bool] = {}  # not exported; false if it is not set


class Scenario(NamedTuple):
    kind: str
    name: str
    paste: str
    shell: Shell
    setting: Setting
    expect: str
    shows: Sequence[str]  # words that the findings must have, apart from quoting the paste


def load() -> list[Scenario]:
    return [scenario for path in sorted(CASES.glob("*.toml")) for scenario in _scenarios_in(path)]


def base() -> Setting:
    return _setting(tomllib.loads(Path(__file__).with_name("base.toml").read_text()))


def _scenarios_in(path: Path) -> Iterator[Scenario]:
    for number, pair in enumerate(tomllib.loads(path.read_text())["pair"], 1):
        for letter in "ab":
            side = dict(pair[letter])
            expect, shows = side.pop("expect"), side.pop("shows", ())
            setting = _setting(pair.get("both", {}), side)
            name = f"{path.stem}-{number}{letter}"
            yield Scenario(path.stem, name, pair["paste"], pair.get("shell", "bash"), setting, expect, shows)


def _setting(*layers: dict[str, Any]) -> Setting:
    fields: dict[str, Any] = {}
    for key, value in (item for layer in layers for item in layer.items()):
        if key in ("scripts", "context") or isinstance(Setting._field_defaults[key], dict):
            table = dict.fromkeys(value) if isinstance(value, list) else value
            fields[key] = fields.get(key, {}) | table if isinstance(table, dict) else table
        else:
            fields[key] = value
    # Two shorthands: the scripts of a committed package.json, and the current Kubernetes context.
    if scripts := fields.pop("scripts", None):
        package = json.dumps({"name": "shop", "private": True, "scripts": scripts}, indent=2)
        fields["committed"] = {"package.json": package + "\n"} | fields.get("committed", {})
    if context := fields.pop("context", None):
        fields["home"] = {".kube/config": _KUBECONFIG.format(context)} | fields.get("home", {})
    return Setting(**fields)


_KUBECONFIG = """\
apiVersion: v1
kind: Config
clusters:
- cluster:
    server: https://127.0.0.1:9
  name: {0}
contexts:
- context:
    cluster: {0}
    user: me
  name: {0}
current-context: {0}
users:
- name: me
  user: {{}}
"""
