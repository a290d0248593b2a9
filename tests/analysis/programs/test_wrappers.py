"""The command that a wrapper starts, and the code that an interpreter runs. Nothing is run."""

import pytest

from shellguard.analysis.effects.values import From
from shellguard.analysis.effects.vocabulary import Runs, RunsCode
from tests.support.analysis import commands, effects

DOWNLOAD = "curl -o x https://dl.example.com/x; "


@pytest.mark.parametrize(
    "text",
    [
        "sudo --us ada rm -r build",
        "sudo -c staff rm -r build",
        "sudo LANG=C -u ada rm -r build",
        "doas -a passwd rm -r build",
        "run0 --setenv A=1 rm -r build",
        "su ada --session-command 'rm -r build'",
        "su ada -- -c 'rm -r build'",
        "sg docker 'rm -r build'",
        "env --uns HOME rm -r build",
        "env -a name rm -r build",
        "echo build | xargs --max-chars 900 rm -r",
        "echo build | xargs -iX rm -r X",
        "echo build | xargs -I X -R 2 rm -r X",
        "parallel --joblog log rm -r ::: build",
        "stdbuf --output L rm -r build",
        "setpriv --reuid 1000 rm -r build",
        "unshare -w /srv rm -r build",
        "systemd-inhibit --why backup rm -r build",
        "watch -q 3 rm -r build",
        "flock lock -c 'rm -r build'",
        "flock -w 5 lock rm -r build",
        "script log -qc 'rm -r build'",
        "script -q /dev/null rm -r build",
        "screen -S work -X stuff 'rm -r build'",
        "tmux -c 'rm -r build'",
        "tmux new -d -s work \\; send-keys -l 'rm -r build' Enter",
        "mise exec node@22 python@3.12 -- rm -r build",
    ],
)
def test_the_command_behind_a_wrappers_options(text):
    assert commands(text)[-1] == ["rm", "-r", "build"]


def test_an_option_of_the_command_is_not_the_wrappers():
    assert commands("flock lock psql -c 'select 1'")[-1] == ["psql", "-c", "select 1"]


@pytest.mark.parametrize(
    ("text", "is_root"),
    [("sudo A=1 id", True), ("sudo A=1 -u ada id", False), ("su - -c id", True), ("su - ada -c id", False)],
)
def test_who_runs_it(text, is_root):
    assert effects(text, Runs)[-1].site.root == is_root


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("python -c 'print(1)' -m pip", "print(1)"),
        ("python -Ic'print(1)'", "print(1)"),
        ("node -pe '1 + 1'", "1 + 1"),
        ("node -p -e '1 + 1'", "1 + 1"),
        ("node -p '1 + 1'", "1 + 1"),
        ("node --title app -e '1 + 1'", "1 + 1"),
        ("deno eval '1 + 1'", "1 + 1"),
        ("perl -i.bake -lne 'print' notes", "print"),
        ("ruby -E utf-8 -e 'puts 1'", "puts 1"),
        ("php -R 'echo 1;'", "echo 1;"),
    ],
)
def test_code_on_the_command_line(text, code):
    assert [each.code.text for each in effects(text, RunsCode)] == [code]


@pytest.mark.parametrize(
    ("text", "runs_it"),
    [
        ("python --check-hash-based-pycs never x", True),
        ("python -v < x", True),
        ("python x --version", True),
        ("python -V < x", False),
        ("python -m json.tool x", False),
        ("node --env-file .env x", True),
        ("node -r ./x app.js", True),
        ("node -c x", False),
        ("bun --cwd . run x", True),
        ("deno run -c deno.json x", True),
        ("deno fmt x", False),
        ("php -f x", True),
        ("php -l x", False),
        ("java -cp lib -jar x", True),
        ("gcc -nostdlib -otool x; ./tool", True),
        ("make -j -f x", True),
        ("make --makefile x", True),
        ("make -C lib -f x", False),
    ],
)
def test_whether_a_downloaded_file_is_run(text, runs_it):
    assert any(each.code.origin(From.DOWNLOAD) for each in effects(DOWNLOAD + text, RunsCode)) == runs_it
