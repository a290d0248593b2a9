"""A paste's install in a scratch project, with none of this machine's settings for npm or pip."""

import os
from pathlib import Path

from shellguard.analysis.analyser import analyse
from shellguard.analysis.effects.vocabulary import Installs
from shellguard.analysis.place import Place
from shellguard.analysis.text import Dialect

_TOOLS = ("NPM_", "PNPM_", "YARN_", "BUN_", "PIP_", "PIPX_", "UV_", "POETRY_", "VIRTUAL_ENV", "NETRC")


def isolate(monkeypatch, folder):
    for name in list(os.environ):
        if name.upper().startswith(_TOOLS) or name.upper().endswith(("_PROXY", "_CA_BUNDLE", "_CA_CERTS")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("npm_config_globalconfig", str(folder / "no-global-npmrc"))
    (folder / ".git").mkdir()
    monkeypatch.chdir(folder)


def write(files):
    """Each path is in the current folder, or starts with `~`."""
    for name, text in files.items():
        path = Path(name).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def install_in(text):
    """The last one."""
    effects = analyse(text, Dialect(), place=Place.here()).effects
    return [each for each in effects if isinstance(each, Installs)][-1]
