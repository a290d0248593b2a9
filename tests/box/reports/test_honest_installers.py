"""No false alarm for the steps that well-known installers take, in real boxes."""

import pytest

from tests.box.reports import installers
from tests.box.reports.mocks import reaching
from tests.support.sites import Site

UNIT = "adds a systemd unit, as part of the package engine"
# The level, and some of what is found.
VERDICTS = {
    "nvm": (
        "note",
        {"searches ~/.npmrc for a setting", "installs npm, which reads ~/.npmrc as that tool does"},
    ),
    "rustup": ("note", {"changes ~/.profile"}),
    "homebrew": ("clear", set()),
    "oh-my-zsh": (
        "note",
        {
            "changes your login shell to zsh",
            "replaces ~/.zshrc, and keeps the old one as ~/.zshrc.pre-oh-my-zsh",
        },
    ),
    "uv": ("note", {"changes ~/.bashrc"}),
    "bun": ("note", {"installs bun, which reads ~/.env as that tool does"}),
    "docker": ("caution", {"adds a package source", UNIT}),
    "apt": ("note", {"adds a locked account for a service", UNIT}),
    "pip": ("clear", set()),
    "npm": ("clear", set()),
}


@pytest.mark.parametrize("name", VERDICTS)
def test_the_verdict_is_fair(debian, home, tmp_path, name):
    with Site(folder=tmp_path) as site:
        paste = installers.serve(site, home)[name]
        files = ("--with", "engine.deb", "--with", "tool-1.tar.gz")
        status, report = debian.report(*reaching(site), *files, paste)
    level, expected = VERDICTS[name]
    levels = {finding["message"]: finding["level"] for finding in report["findings"]}
    assert (status, report["level"]) == (0, level), (levels, report["output"])
    assert expected <= levels.keys()
    assert report["headline"].startswith("It installed the package engine,") == (name == "apt")
    assert {message for message in levels if levels[message] != "note"} <= expected - {UNIT}
