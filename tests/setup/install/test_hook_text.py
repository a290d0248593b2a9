"""A hook's text, as it is put together."""

import re
import subprocess

import pytest

from shellguard.hooks.shell.source import hook_for
from tests.setup.install.support import ROOT


@pytest.mark.parametrize(("shell", "listing"), [("bash", "declare -f"), ("zsh", "functions")])
def test_taking_out_comments_changes_no_function(shell, listing):
    full, bare = (
        subprocess.check_output([shell, "-c", f"{hook_for(shell, bare=bare)}\n{listing}"], text=True)
        for bare in (False, True)
    )
    assert "__shellguard_on_paste" in bare
    assert bare == full


def test_no_string_holds_what_would_be_taken_for_a_comment():
    for file in (ROOT / "shell-hooks").rglob("*.*sh"):
        for line in file.read_text().splitlines():
            code, has_comment, _ = line.partition(" # ")
            if has_comment and not code.lstrip().startswith("#"):
                unquoted = re.sub(r"""\\.|'[^']*'|"[^"]*\"""", "", code)
                assert not re.search("['\"]", unquoted), line


def test_bash_looks_out_for_each_name_that_a_paste_needs():
    """ble.sh needs such names itself, and so keeps them from being made read-only."""
    files = [part for part in (ROOT / "shell-hooks/bash").iterdir() if not part.name.startswith("blesh")]
    parts = "".join(part.read_text() for part in files).replace("\\\n", "")
    declared = [
        set(re.findall(r"(?<= )(?!__shellguard_)[a-z_]+(?=[ =]|$)", names.partition(" # ")[0]))
        for names in re.findall(r"^ +local( .*)", parts, re.MULTILINE)
    ]
    watched = max(declared, key=len)
    not_for_a_paste = {"ahead", "card", "status", "was_off"}
    assert set().union(*declared) - watched == not_for_a_paste
