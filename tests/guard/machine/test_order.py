"""What the earlier steps of a paste save, move or make."""

import pytest

from shellguard.guard.machine.losses.look import MAY_NOT_SAVE
from shellguard.guard.machine.losses.steps import UNFORESEEN
from tests.guard.machine.scratch import facts, git, judged, level, lost, write

pytestmark = pytest.mark.usefixtures("shop")


@pytest.fixture(autouse=True)
def changed(shop):
    write({"src/app.py": "changed\n"})


@pytest.mark.parametrize(
    "text",
    [
        "git commit -am x && git reset --hard",
        "git commit -am x && git status && git reset --hard HEAD",
        "git commit -am x || exit 1\ngit reset --hard",
        "if git commit -am x; then git reset --hard; fi",
        "(cd src && git commit -am x) && git checkout -- .",
        "git commit -m x src && git restore .",
        "git add src && git commit -m x && rm -rf src",
        "git add -A\ngit commit -m x && rm -rf billing",
        "git stash && git reset --hard",
        "git stash\ngit reset --hard",
        "git stash push -- src; git checkout .",
        "git stash -u && git clean -fd",
        "git stash --all && git clean -fdx",
        "cp .env .env.bak && cp .env.example .env",
        "cp .env .env.bak\necho A=1 > .env",
        "cp .env{,.old}; rm .env",
        "cat .env > saved && rm .env",
        'cp .env ".env.$(date +%s)" && rm .env',
        "[ -f .env ] && cp .env .env.bak; cp .env.example .env",
        "mv .env .env.old; cp .env.example .env",
        "git mv docs manual && rm -rf docs",
        "mv billing kept && rm -rf billing",
        "mv billing/* docs/ && rm -r billing",
        "mkdir -p ../kept\ncp -r billing ../kept/\nrm -rf billing",
        "cp -r billing copy && rm -rf copy",
        "tar czf billing.tgz billing && rm -rf billing",
        "tar -cf billing.tar --remove-files billing",
        "zip -r billing.zip billing && rm -rf billing",
        "rsync -a billing/ host:kept/ && rm -rf billing",
        "mkdir data && echo a > data/a.db && rm -rf data",
        "echo A=1 > new.env; echo A=2 > new.env; rm new.env",
        "git clone https://example.com/app.git && cd app && git reset --hard v1",
    ],
)
def test_nothing_is_lost(text):
    assert not judged(text).stop


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("git reset --hard && git commit -am x", "src/app.py"),
        ("git commit -m x && git reset --hard", "src/app.py"),
        ("git commit -am x --dry-run && git reset --hard", "src/app.py"),
        ("git add -A && git reset --hard", "src/app.py billing/invoice.py notes.txt"),
        ("git commit -m x docs && git reset --hard", "src/app.py"),
        ("git commit -am x && rm -rf billing", "billing/invoice.py"),
        ("git add -A && git commit -m x && git clean -fdx", ".env"),
        ("git stash && git clean -fd", "billing/invoice.py notes.txt"),
        ("git stash -u && git clean -fdx", ".env"),
        ("git stash -- docs && git reset --hard", "src/app.py"),
        ("git stash && git stash pop && git reset --hard", "src/app.py"),
        ("mv billing old && rm -rf old", "billing/invoice.py"),
        ("mv billing dist/ && rm -rf dist", "billing/invoice.py"),
        ("mv billing node_modules && rm -rf node_modules", "billing/invoice.py"),
        ("mv .env docs/ && rm docs/.e*", ".env"),
        ("mv billing docs && find docs -name '*.py' -delete", "billing/invoice.py"),
        ("cp -r billing copy && rm -rf billing copy", "billing/invoice.py"),
        ("cp billing copy && rm -rf billing", "billing/invoice.py"),
        ("cp .env billing/ && rm -rf billing .env", ".env billing/invoice.py"),
        ("cp -n .env notes.txt && rm .env", ".env"),
        ("ln -s .env link && rm .env", ".env"),
        ("tar cf a.tar billing && rm -rf billing a.tar", "billing/invoice.py"),
        ("tar cf a.tar --exclude='*.py' billing && rm -rf billing", "billing/invoice.py"),
    ],
)
def test_something_is_lost(text, files):
    assert (lost(text), level(text)) == (set(files.split()), "caution")


@pytest.mark.parametrize(
    "text",
    [
        "git commit -am x; git reset --hard",
        "git commit -am x || git reset --hard",
        "git commit -am x | cat && git reset --hard",
        "grep -q a b && git stash; git reset --hard",
        "grep -q a b || git stash && git reset --hard",
        "git stash &\ngit reset --hard",
        "if grep -q a b; then cp .env .env.bak; fi; rm .env",
        "cp -r billing ../missing/kept; rm -rf billing",
        "scp .env host:; rm .env",
    ],
)
def test_a_saving_step_that_may_fail_or_be_skipped(text):
    assert level(text) == "caution"
    assert MAY_NOT_SAVE in facts(text)


def test_fish():
    assert level("git commit -am x; and git reset --hard", "fish") == "note"
    assert level("git commit -am x; or git reset --hard", "fish") == "caution"


def test_aliases_and_scripts():
    aliases = {"gcam": "git commit -am", "grhh": "git reset --hard"}
    assert level("gcam x && grhh", aliases=aliases) == "note"
    assert level("gcam x; grhh", aliases=aliases) == "caution"
    write(
        {
            "good.sh": "git commit -am x && git reset --hard\n",
            "bad.sh": "git commit -am x\ngit reset --hard\n",
        }
    )
    assert (level("sh good.sh"), level("sh bad.sh")) == ("note", "caution")


@pytest.mark.parametrize(
    "first",
    ["some-tool", "git stash pop", "git reset --soft HEAD~1", "git apply a.patch", "echo a >> README.md"],
)
def test_a_step_that_may_change_the_files_leaves_the_texts_verdict(first):
    git("commit -am clean")
    assert level(f"git reset --hard && {first}") == "note"
    assert level(f"{first} && git reset --hard") == "caution"
    assert facts(f"{first} && git reset --hard") == [UNFORESEEN]


def test_a_push_saves_commits_and_a_commit_makes_one(publish):
    publish()
    git("add -A")
    git("commit -m more")
    write({".env": ""})
    assert level("rm -rf ../shop") == level("git push; rm -rf ../shop") == "caution"
    assert level("git push && rm -rf ../shop") == "note"
    git("push")
    write({"src/app.py": "again\n"})
    assert level("git commit -am x && rm -rf ../shop") == level("git stash && rm -rf ../shop") == "caution"
    assert level("git commit -am x && git push && rm -rf ../shop") == "note"
