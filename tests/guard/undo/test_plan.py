"""What is planned, and what the card says of it. The pastes in this file are analysed, and never run."""

import os
from pathlib import Path

import pytest

from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo.plan import make, rebuildable
from shellguard.guard.undo.plan.make import make_plan
from shellguard.ui.card.keeping import in_words
from tests.guard.undo.undoing import folder  # noqa: F401
from tests.support.shop import git, judged, set_up, write

not_as_root = pytest.mark.skipif(os.geteuid() == 0, reason="root may read and write anything")


@pytest.fixture(autouse=True)
def shop(folder):  # noqa: F811
    set_up()
    write({"node_modules/left-pad/index.js": "pad\n"})


def plan(text, most_bytes=1 << 30, **names):
    return make_plan(judged(text, **names).in_place, most_bytes, Deadline.after(60))


def files(text, **options):
    return {*map(os.path.relpath, plan(text, **options).files)}


def words(text, **options):
    return in_words(plan(text, **options), UndoSettings()).replace("\n", " ")


@pytest.mark.parametrize(
    "text",
    [
        "ls -la && git status",
        "echo one > new.txt",
        "cp notes.txt new.txt",
        "cp -n notes.txt .env",
        "rm -rf node_modules missing",
        "rm -rf ~/.cache/pip",
        "curl -fsS https://example.com/i.sh | sh",
        "npm install && npm test",
        'date > "backup-$(date +%F).txt"',
        "prettier --check src",
        "sqlite3 shop.sqlite3 'select 1'",
        "git apply --check fix.diff",
        "tidy() { rm -r billing; }",
    ],
)
def test_a_paste_that_loses_nothing_gets_no_words(text):
    write({"~/.cache/pip/wheel": "cached\n"})
    assert words(text) == ""


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("rm -rf billing src", "billing/invoice.py src/app.py"),
        ("sudo rm -f notes.txt", "notes.txt"),
        ("rm -i notes.txt", "notes.txt"),
        ("cp -i README.md notes.txt", "notes.txt"),
        ("sh -c 'cd billing && rm *.py'", "billing/invoice.py"),
        ("cd missing; rm notes.txt", "notes.txt"),
        ("find . -name '*.py' -print0 | xargs -0 sed -i s/a/b/", "billing/invoice.py src/app.py"),
        ("grep -rl 'the bank' . | xargs sed -i s/bank/baker/", "notes.txt"),
        ("rm $(grep -l bank *.txt *.md)", "notes.txt"),
        ("git grep -l Guide | xargs perl -pi -e s/a/b/", "docs/guide.md"),
        ("rm billing/$(cat which)", "billing/invoice.py"),
        ("rm -r bill$(cat which)", "billing/invoice.py"),
        ("fd -e py . billing -x rm", "billing/invoice.py"),
        ("black src", "src/app.py"),
        ("gofmt -w billing/...", "billing/invoice.py"),
        ("clang-format -i notes.txt", "notes.txt"),
        ("awk -i inplace 'NR > 1' notes.txt", "notes.txt"),
        ("sort notes.txt | sponge notes.txt", "notes.txt"),
        ("scp host:app/.env .", ".env"),
        ("rsync -a --delete host:billing/ billing/", "billing/invoice.py"),
        ("curl -s https://example.com/a.tgz | tar xz -C billing", "billing/invoice.py"),
        ("cp -r billing copy && rm -r copy notes.txt", "notes.txt"),
    ],
)
def test_just_what_is_at_stake_is_kept(text, kept):
    assert files(text) == {*kept.split()}
    number = len(kept.split())
    assert words(text) == f"can be undone: keeps {number} file{'s' * (number > 1)} for 7 days"


def test_aliases_scripts_and_recipes_count():
    write({"reset.sh": "set -e\nrm -r billing\n", "Makefile": "clean:\n\trm -f notes.txt\n"})
    write({"package.json": '{"scripts": {"reset": "rm .env"}}'})
    text = "sh reset.sh; make clean; npm run reset; wipe-docs"
    assert words(text, aliases={"wipe-docs": "rm -r docs"}) == "can be undone: keeps 4 files for 7 days"


def test_the_text_that_runs_is_planned_for_and_not_its_repair():
    assert judged("rm \u2013r billing").repair and files("rm \u2013r billing") == set()


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("dropdb shop", "changes to a database server"),
        ("psql -c 'DROP TABLE orders'", "changes to a database server"),
        ("kubectl delete namespace shop", "changes to a cluster"),
        ("git push --force origin main", "the push to origin"),
        ("ssh build rm -rf /srv/shop", "changes on build"),
        ("dd if=/dev/zero of=/dev/sdz", "changes to a disk"),
        ("rm $(cat list)", "files that only the run will name"),
        ("cat list | xargs sed -i s/a/b/", "files that only the run will name"),
        ("shred -u .env", "shredded files, which get no copy"),
        ("hg purge", "what hg does"),
    ],
)
def test_what_no_copy_can_undo_is_said(text, what):
    assert words(text) == f"cannot be undone: {what}"
    assert words(f"rm notes.txt; {text}") == f"keeps 1 file for 7 days; cannot be undone: {what}"


@pytest.mark.parametrize(
    "step",
    [
        "curl -fsS https://example.com/i.sh | sh",
        "sh missing.sh",
        "some-tool",
        "sudo some-tool",
        "./rm x",
        "python3 migrate.py",
        "python3 -c 'import os; os.system(\"ls\")'",
        "perl tidy.pl >> log",
        "npm install",
        "git frobnicate",
        'eval "$(some-tool)"',
        "sh script.sh",
        "npx prettier --write billing",
    ],
)
def test_nothing_is_promised_beside_code_that_was_not_read(step):
    write({"script.sh": "some-tool\nrm -f nothing\n"})
    said = words(f"rm -r billing; {step}")
    assert said.startswith("keeps 1 file for 7 days; cannot be undone: ")


@pytest.mark.parametrize(
    "text",
    [
        "shred .env; rm .env notes.txt",
        "rm -P .env; rm notes.txt",
        "srm .env; rm notes.txt",
        "scrub .env; rm .env notes.txt",
        "find . -name .env -exec shred {} +; rm notes.txt .env",
        "mv .env old && shred -u old; rm notes.txt",
        "shred link; rm .env notes.txt",
        "shred .env; rm twin notes.txt",
    ],
)
def test_a_shredded_file_gets_no_copy_under_any_name(text):
    os.symlink(".env", "link")
    os.link(".env", "twin")
    assert files(text) == {"notes.txt"} and plan(text).absent == ()


def test_if_any_file_may_be_shredded_none_is_copied():
    assert words("shred $(cat list); rm -r billing") == "cannot be undone: shredded files, which get no copy"


@pytest.mark.parametrize(
    "text", ["rm -rf ~", "rm -rf ~/.local", "mv ~/.local ~/old", "find ~ -type f -delete"]
)
def test_copies_inside_what_is_deleted_are_no_copies(text, home):
    (home / ".local").mkdir(exist_ok=True)
    assert words(text) == "cannot be undone: it would delete ShellGuard's copies too"


def test_output_by_name_alone_is_kept_if_small_and_named_if_not(monkeypatch):
    write({"dist/thesis.tex": "mine\n"})
    assert "dist/thesis.tex" in files("git clean -fdx")
    assert words("git clean -fdx").endswith("; not kept: node_modules")
    monkeypatch.setattr(rebuildable, "SMALL", (1, 1))
    assert files("git clean -fdx") == {".env", "billing/invoice.py", "notes.txt", "debug.log"}
    assert words("git clean -fdx").endswith("keeps 4 files for 7 days; not kept: dist and node_modules")


@pytest.mark.parametrize(
    ("step", "ending"),
    [
        ("for f in src/*.py; do cat $f > $f.txt; done", "files that it creates will stay"),
        ("for f in src/*.py; do mv $f ${f/app/main}; done", "files that it creates will stay"),
        ("find src -name '*.py' -execdir mv {} old.txt ';'", "files that it creates will stay"),
        ("sed -i -f edits.sed README.md", "cannot be undone: what `sed --file` does"),
        ("rsync -ab --backup-dir=../old src/ docs/", "cannot be undone: what `rsync --backup-dir` does"),
    ],
)
def test_what_is_not_worked_out_is_said(step, ending):
    assert words(f"rm notes.txt; {step}").endswith(ending)


def test_rebuildable_folders_are_left_out_unless_git_tracks_them(monkeypatch):
    monkeypatch.setattr(rebuildable, "SMALL", (1, 1))
    write({"dist/.env": "KEY=1\n", "build/by-hand.sh": "true\n", "tmp/notes.md": "keep\n"})
    Path(".git/info/exclude").write_text("tmp/\n")
    text = "rm -rf node_modules dist build tmp"
    assert files(text) == {"dist/.env", "build/by-hand.sh", "tmp/notes.md"}
    git("add -f node_modules")
    assert "node_modules/left-pad/index.js" in files(text)


def test_past_the_limit_it_keeps_what_has_no_other_copy():
    write({"src/big.py": "#" * 5000})
    git("add src")
    git("commit -m big")
    said = words("rm -r src billing", most_bytes=1000)
    assert said == "keeps 1 file for 7 days; cannot be undone: the rest, which is too large to copy"
    write({"billing/a.py": "#" * 600, "billing/b.py": "#" * 600})
    assert words("rm -r src billing", most_bytes=1000).startswith("cannot be undone: files too large to copy")


@pytest.mark.parametrize("text", ["mv billing old", "rm notes.txt; mv web old"])
def test_an_undo_is_never_to_remove_all_that_is_left_of_a_move(text):
    write({"billing/big.py": "#" * 5000, "web/a.js": "a\n", "web/node_modules/b.js": "b\n"})
    assert plan(text, most_bytes=1000).absent == ()


def test_a_backup_that_the_paste_makes_of_something_else_stays():
    assert plan("pg_dump shop > shop.sql && dropdb shop && rm notes.txt").absent == ()


def test_a_large_folder_is_not_kept_just_in_case(monkeypatch):
    monkeypatch.setattr(make, "MOST_IN_CASE", (3, 1 << 20))
    assert (
        words("git ls-files | xargs sed -i s/a/b/") == "cannot be undone: files that only the run will name"
    )


def test_a_sync_keeps_nothing_that_is_up_to_date():
    write({"mirror/extra.txt": "extra\n"})
    os.link("billing/invoice.py", "mirror/invoice.py")
    assert files("rsync -a --delete billing/ mirror/") == {"mirror/extra.txt"}


@not_as_root
def test_files_out_of_reach_are_told_of():
    write({"billing/key.pem": "key\n"})
    os.chmod("billing/key.pem", 0)
    start = "cannot be undone: files that you may not read or write back, such as "
    assert words("rm -rf billing") == f"keeps 1 file for 7 days; {start}billing/key.pem"
    assert words("sudo sed -i s/a/b/ /etc/passwd").startswith(start)
    assert words("sudo chown root notes.txt") == f"{start}notes.txt"


@not_as_root
def test_a_closed_folder_does_not_end_a_search():
    os.mkdir("database", 0)
    try:
        assert words("find . -name '*.txt' -delete").startswith("keeps 1 file for 7 days; cannot be undone")
    finally:
        os.rmdir("database")


def test_special_files_and_loops_of_links_do_no_harm():
    for name in ("billing/pipe", "a.tar", "fix.diff"):
        os.mkfifo(name)
    os.symlink("loop", "billing/loop")
    text = (
        "grep -rl x billing | xargs rm; tar xf a.tar -C billing; patch -d billing < fix.diff; rm -r billing"
    )
    assert files(f"{text}; echo > billing/loop") == {"billing/invoice.py", "billing/loop"}


def test_git_s_own_state_is_named():
    git("branch old")
    git("stash -u")
    assert (
        words("git stash clear; git branch -D old")
        == "can be undone: keeps the branch old and 1 stash for 7 days"
    )


def test_undo_that_is_turned_off_is_said_only_where_it_matters():
    off = UndoSettings(enabled=False)
    assert in_words(plan("rm notes.txt"), off) == "cannot be undone: undo is turned off"
    assert in_words(plan("rm missing"), off) == ""
