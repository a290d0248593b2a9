"""Steps that get their folder, their files or their command from git or `ls`."""

import os

import pytest

from tests.support import shop
from tests.support.shop import git, judged, write


@pytest.fixture(autouse=True)
def project(folder):
    shop.set_up()


@pytest.mark.parametrize(
    "text",
    [
        'cd "$(git rev-parse --show-toplevel)"; cp .env.example .env',
        'rm -rf "$(git rev-parse --show-toplevel)/billing"',
        'rm "$(git -C ../docs rev-parse --show-toplevel)"/.env',
    ],
)
def test_the_top_of_the_working_tree(text):
    os.chdir("src")
    assert judged(text).stop
    assert not judged('cd "$(git rev-parse --show-toplevel)" && git reset --hard').stop


@pytest.mark.parametrize(
    ("text", "stops"),
    [
        ("ls billing/*.py | xargs rm -f", True),
        ("rm $(ls billing/*)", True),
        ("ls -t billing/* | tail -n +5 | xargs rm", True),
        ("ls src/*.py | xargs rm -f", False),
        ("git ls-files -o billing | xargs rm", True),
        ("git ls-files -oi --exclude-standard | xargs rm -rf", True),
        ("git ls-files -o src | xargs rm", False),
        ("find billing docs -type f -print0 | xargs -0 rm", True),
    ],
)
def test_a_delete_of_listed_files(text, stops):
    assert judged(text).stop is stops


@pytest.mark.parametrize("where", ["--global", "--local"])
@pytest.mark.parametrize(
    "definition", ["clean -fd", "!git reset --hard && git clean -df", '!f() { git clean "-fd"; }; f', "other"]
)
def test_gits_own_aliases(where, definition):
    git(f"config {where} alias.other 'clean -fd'")
    assert judged("git nah").findings == ()
    git(f"config {where} alias.nah '{definition}'")
    (finding,) = judged("git nah").stopping_findings
    assert "billing/invoice.py" in str(finding.facts) and "(nah)" in finding.through[0]


def test_an_alias_gets_the_arguments_and_may_loop():
    write({"~/.gitconfig": "[alias]\n\tc = clean ; tidy\n\ta = b\n\tb = a\n[user]\n\tx = clean -fd\n"})
    stops = [judged(f"git {words}").stop for words in ("c -fd", "c -n", "a", "x")]
    assert stops == [True, False, False, False]
