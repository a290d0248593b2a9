"""Generated repositories and pastes: the undo leaves all as it was, and undoing that as the run did."""

import os
import random
import shlex

import pytest

from tests.guard.undo.undoing import (
    IS_THOROUGH,
    PRUNE_ALL_BUT_STASHES,
    folder,  # noqa: F401
    newer,
    picture,
    run_here,
    sh,
    undo,
)

pytestmark = pytest.mark.slow

SEEDS = range(*map(int, os.environ.get("UNDO_SEEDS", "0 25" if IS_THOROUGH else "0 2").split()))
NAMES = ["a", "b c", "d/e", "d/f/g", "d", "-h", "é\n", "q'\"", "*", "x.log", "out/y", os.fsdecode(b"\xff")]
REVISIONS = ["HEAD", "HEAD~1", "main", "one", "two", "v1", "origin/main"]


def edit(chance):
    name, content = shlex.quote(f"./{chance.choice(NAMES)}"), chance.randrange(4)
    clear = f'rm -rf {name}; mkdir -p "$(dirname {name})"'
    return chance.choice(
        [
            f"{clear}; echo {content} > {name}",
            f"{clear}; echo {content} > {name}",
            f"{clear}; echo {content} > {name}; chmod +x {name}",
            f"{clear}; ln -s nowhere{content} {name}",
            f"rm -rf {name}",
            f"git add -f {name}",
            "git add -A",
        ]
    )


def history(chance):
    def edits():
        return [edit(chance) for _ in range(chance.randrange(3, 9))]

    commit = ["git add -A", "git commit -q --allow-empty -m next"]
    lines = ["git init -q", "printf '*.log\\nout/\\n' > .gitignore", *edits(), *commit]
    lines += ["git clone -q --bare . ../remote.git", "git remote add origin ../remote.git", "git fetch -q"]
    for branch in ("one", "two"):
        lines += [f"git checkout -qb {branch} main", *edits(), *commit, "git branch -qu origin/main"]
    lines += ["git tag -a -m tag v1", "git checkout -q --detach", *edits(), *commit]
    lines += ["git push -qf ../remote.git HEAD:main", "git checkout -q main", *edits(), *commit]
    for number in range(chance.randrange(3)):
        lines += [*edits(), f"git stash push -q {chance.choice(['', '-u'])} -m {number}"]
    return "\n".join([*lines, *["git checkout -q --detach"] * (chance.random() < 0.2), *edits(), *edits()])


def command(chance):
    revision, branch = chance.choice(REVISIONS), chance.choice(["one", "two", "main"])
    path = shlex.quote(chance.choice([*NAMES, ".", "."]))
    return chance.choice(
        [
            f"git reset {chance.choice(['--hard', '--hard', '--merge', '--keep', '--mixed'])} {revision}",
            f"git checkout {chance.choice(['-f', '', '-f -B one'])} {revision}",
            f"git checkout {chance.choice(['', revision])} -- {path}",
            f"git switch {chance.choice(['', '-f', '-C two'])} {branch}",
            f"git restore {chance.choice(['', '-S', '-SW', f'-s {revision}'])} -- {path}",
            f"git clean {chance.choice(['-f', '-fd', '-fdx', '-fX', f'-f -- {path}'])}",
            f"git rm -rf {chance.choice(['', '--cached'])} -- {path}",
            f"git stash {chance.choice(['drop', 'clear', 'pop', 'drop 1'])}",
            f"git branch {chance.choice([f'-D {branch}', f'-f {branch} {revision}', f'-M {branch}'])}",
            f"git tag {chance.choice(['-d', '-f'])} v1",
        ]
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_round_trip(seed):
    chance = random.Random(seed)
    sh(history(chance), check=False)
    # One of these alone loses nothing, so none is undone unless the last command is there.
    harmless = ["git fetch -q", "git add -A", "git commit -qam work", "git stash -u", "git stash"]
    earlier = [chance.choice([command(chance), chance.choice(harmless)]) for _ in range(chance.randrange(3))]
    paste = "\n".join([*earlier, command(chance)])
    before = picture()
    record = run_here(paste, check=False)
    after = picture()
    if not (record.changes or record.repositories) and {*earlier} & {*harmless}:
        return
    sh(PRUNE_ALL_BUT_STASHES, check=False)
    assert newer(record) == set(), paste
    own = undo(record)
    assert picture() == before, paste
    sh(PRUNE_ALL_BUT_STASHES, check=False)
    undo(own)
    assert picture() == after, paste
