"""The real programs are the oracle: each paste runs on scratch files, and an undo must bring all back."""

import errno
import os
import shlex
import shutil
from pathlib import Path

import pytest

from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo import records
from shellguard.guard.undo.contents import Contents
from shellguard.guard.undo.keep import keep
from shellguard.guard.undo.plan.make import make_plan
from shellguard.guard.undo.records import CannotKeep
from tests.guard.undo.undoing import folder, from_model, newer, picture, sh, tick, tree, undo  # noqa: F401
from tests.support.shop import judged

PROJECT = r"""
    git init -q; mkdir -p src billing/empty billing/deep/er site/old 'odd [name]' hollow release/src
    echo one > src/a.py; echo two > src/b.py; echo .env > .gitignore; git add .; git commit -qm first
    echo KEY=1 > .env; echo KEY= > .env.example; printf 'b\na\n' > notes.txt; echo more > more.txt
    echo total > billing/invoice.py; : > billing/blank; echo deep > billing/deep/er/file
    echo x > billing/.hidden; ln -s notes.txt link
    chmod 750 billing/invoice.py; chmod 700 billing/deep; ln -s ../notes.txt billing/link
    ln -s billing to-billing; echo old > site/old/page; echo old > site/a.py; echo odd > 'odd [name]/a
b'
    echo new > release/src/a.py; echo new > release/src/c.py; echo KEY=2 > release/.env
    tar czf release.tgz release; (cd release; python3 -m zipfile -c ../release.zip src .env)
    ln -s billing/deep to-deep; for each in notes.txt~ notes.txt.bak src/b.py.orig; do echo old > $each; done
    echo three > src/b.py; git diff > fix.diff; git checkout -q src/b.py; echo changed >> src/a.py
"""
PASTES = """
rm -rf billing src
rm -rf billing/* 'odd [name]'
rm -rf to-billing/deep
rm -rf .git
rm *.txt link
shopt -s dotglob; cd billing; rm -r ./*
rmdir hollow
find billing -delete
find . -type d -empty -not -path './.git/*' -delete
find . -name '*.py' -exec rm {} +
find . -type f -exec sed -i s/e/E/ {} +
find src -type f | xargs grep -l one | xargs rm
grep -rlE 'one|two' src | xargs sed -i s/o/0/
grep -rL one src | xargs rm
for each in *.txt; do echo gone > "$each"; done
echo more >> link
sed -i s/a/b/ link
perl -pi -e s/o/0/ src/*.py
truncate -s 0 *.txt link
sort -o notes.txt notes.txt
uniq more.txt notes.txt
dd if=more.txt of=notes.txt
echo x | tee notes.txt new.txt
gzip notes.txt
cp .env.example .env
cp more.txt link
cp -r release/. .
cp -r release/src to-billing; rm notes.txt
install -m 600 more.txt notes.txt
ln -sf more.txt notes.txt
ln -sfn src to-billing
mv billing old
mv notes.txt more.txt
mv *.txt billing/
mkdir -p attic/2020 && mv billing attic/2020 && rm -r attic/2020/billing/deep
mv src site && mv site/src/a.py .env
grep -v KEY .env > new; mv new .env
rsync -a --delete src/ site/
rsync -a --remove-source-files billing/ site/
tar xzf release.tgz --strip-components=1
tar -xzf release.tgz -C . --strip-components 1 release/src
unzip -oq release.zip
tar czf release.tgz src
patch -p1 < fix.diff
git apply fix.diff
chmod -R 777 billing
chmod 600 link src/*
git reset --hard && git clean -fdx
git stash -u && git stash drop
echo node_modules > .gitignore && git clean -fd
mv .gitignore ignored && git add -A && git reset --hard
echo '*.txt' >> .git/info/exclude && git clean -fX
git -c core.excludesFile=.env.example clean -f; rm .gitignore; git stash -u; git stash drop
rm -rf .git && git init && git clean -fd
cd release && git init && git clean -fd; rm -rf .git
cd to-deep && rm ../invoice.py && echo x > ../blank
rm -rf to-deep/../deep
cd to-deep && cp ../../more.txt ../invoice.py && chmod 600 ../blank
ln -s src new; rm new/a.py
ln -s ../billing src/new && find src/new/ -name '*.py' -delete
ln notes.txt twin; echo x > twin
mv to-billing other; rm other/blank
mv -b more.txt notes.txt
cp --backup=numbered more.txt notes.txt
cp -S .bak more.txt notes.txt
rsync -ab --delete src/ site/
rsync -a --delete src/ release/src/ site/
cp --parents src/a.py release
cp --parents src/*.py release; rm release/src/b.py
rsync -R src/a.py billing/./deep/er/file release
sed -i.bak s/a/b/ notes.txt more.txt
perl -pi.bak -e s/a/b/ notes.txt
patch -b -p1 < fix.diff
sed -i 's/a/b/w more.txt' notes.txt
find src -name a.py -execdir cp {} b.py ';'
git archive -o notes.txt HEAD; git diff --output=more.txt
for f in src/*.py; do mv $f ${f%.py}.txt; done
for f in src/*.py; do cp "$f" "release/$f"; done
find src -name '*.py' -exec mv {} {}.orig ';'
""".strip().split("\n")


def kept(text, shell="bash"):
    settings = UndoSettings()
    plan = make_plan(judged(text, shell).in_place, settings.most_bytes, Deadline.after(60))
    return plan, keep(plan, text, os.getcwd(), settings)


@pytest.fixture
def project(tmp_path_factory):
    from_model(PROJECT, tmp_path_factory.getbasetemp() / "keep-model")


def run(text, command=None, shell="bash"):
    tick()
    plan, record = kept(text, shell)
    sh(command or text)
    Path(record.end_mark).touch()
    tick()
    return plan, record


@pytest.mark.parametrize("text", PASTES)
def test_a_run_and_its_undo_leave_all_as_it_was(project, text):
    if (program := text.split()[0]) in ("rsync", "unzip", "patch", "perl") and not shutil.which(program):
        pytest.skip(f"{program} is missing")
    look = picture if "git" in text else lambda: (None, tree())
    before = look()
    tick()
    plan, record = kept(text)
    assert plan.gaps == ()
    sh(text, check=False)
    assert tree() != before[1] or not os.path.exists(".git")
    tick(10**9 if "stash" in text else 1)
    Path(record.end_mark).touch()
    undo(record)
    assert look() == before


@pytest.mark.parametrize(
    ("shell", "options", "text"),
    [
        ("bash", "dotglob", "rm -rf *"),
        ("bash", "dotglob", "cp -r release/* ."),
        ("bash", "dotglob", "mkdir ../attic && mv * ../attic"),
        ("bash", "nocaseglob", "rm *.TXT"),
        ("bash", "extglob", "rm -r +(src|site)"),
        ("zsh", "globdots", "rm -rf billing/*"),
        ("zsh", "extendedglob", "rm -rf ^notes.txt"),
        ("zsh", "extendedglob", "rm *.txt~more.txt"),
    ],
)
def test_what_a_wildcard_takes_under_an_option_from_the_rc_file(project, shell, options, text):
    if not shutil.which(shell):
        pytest.skip(f"{shell} is missing")
    before = picture()
    command = shlex.join([shell, "-fo" if shell == "zsh" else "-O", options, "-c", text])
    _, record = run(text, command, shell)
    assert tree() != before[1]
    undo(record)
    assert picture() == before


def test_hidden_files_that_stayed_are_neither_counted_nor_undone():
    sh("git init -q; echo a > a; echo b > .b; git add .; git commit -qm one")
    plan, record = run("rm -rf *")
    assert plan.in_words == "1 file"
    sh("git commit -q --allow-empty -m later")
    assert newer(record) == set()
    undo(record)
    assert sh("git log -1 --format=%s; cat a") == "later\na\n"


@pytest.mark.parametrize(
    "step", ["mv ~/.cache/hf hf", "cp -r ~/.cache/hf hf; rm -r ~/.cache/hf", "mv ~/.cache/hf/* ."]
)
def test_what_came_out_of_a_cache_is_somewhere_after_an_undo(step):
    sh("mkdir -p ~/.cache/hf; echo model > ~/.cache/hf/weights; echo A=1 > .env")
    undo(run(f"{step} && echo B=2 >> .env")[1])
    assert sh("cat .env; find . ~/.cache -name weights -exec cat {} +") == "A=1\nmodel\n"


def test_a_move_of_many_files_is_undone_too():
    sh("mkdir old; for each in $(seq 150); do echo $each > $each.txt; done")
    before, text = tree(), "mv *.txt old/ && rm old/1*.txt"
    _, record = kept(text)
    sh(text)
    Path(record.end_mark).touch()
    undo(record)
    assert tree() == before


def test_the_record_is_private_and_holds_no_secret_of_the_paste():
    Path("notes.txt").write_text("notes\n")
    token = f"ghp_{'a1B2' * 9}"
    _, record = kept(f"TOKEN={token}; rm notes.txt")
    assert "rm notes.txt" in record.text and token not in str(records.shelf().read(record.id))
    paths = [Path(records.shelf().path(record.id)), *Path(records.shelf().path(record.id)).iterdir()]
    assert not any(each.stat().st_mode & 0o077 for each in paths)


def test_a_full_disk_leaves_no_half_of_a_copy(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    Path("notes.txt").write_text("notes\n")
    monkeypatch.setattr(Contents, "seal", full)
    with pytest.raises(CannotKeep, match="No space left"):
        kept("rm notes.txt")
    assert os.listdir(records.shelf().folder) == [".gitignore"]


def test_a_file_that_has_grown_since_the_plan_meets_the_limit():
    Path("notes.txt").write_text("notes\n")
    plan = make_plan(judged("rm notes.txt").in_place, 1 << 20, Deadline.after(60))
    Path("notes.txt").write_bytes(bytes(2 << 20))
    with pytest.raises(CannotKeep, match="too large"):
        keep(plan, "rm notes.txt", os.getcwd(), UndoSettings(size_mib=1))
