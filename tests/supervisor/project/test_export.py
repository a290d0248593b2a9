"""What comes back from a project. The oracle is the same text, run for real on another copy."""

import os
import shutil

import pytest

from shellguard.supervisor.project.copy_up import FEW_ENTRIES
from shellguard.supervisor.protocol import MAX_CHANGED_BYTES, MAX_REBUILT_FILES, MIB, LeftOut, Limits
from tests.supervisor.project.conftest import Site
from tests.supervisor.project.support import SHOP, shell, snapshot

START = r"""
mkdir -p src/deep/er gone/a/b replaced/old to-file to-link empty moved/in mode $'odd \n\xff dir' frozen
for name in edit same touched delete chmod to-folder truncate src/deep/er/file gone/a/b/c replaced/old/x \
    replaced/kept to-file/x to-link/x moved/in/x $'odd \n\xff dir/\xfe' frozen/x linked; do
    echo "was $name" >"$name"
done
ln -s edit link; ln -s src link-to-folder; ln -s /etc/passwd out; : >nothing; chmod 555 frozen
touch -d 2020-01-01 same
"""
PASTE = r"""
set -e
echo more >>edit; echo 'WAS same' >same; touch -d 2020-01-01 same; touch touched; cp linked x; mv x linked
rm delete; chmod 751 chmod; rm to-folder; mkdir to-folder; echo in >to-folder/x; : >truncate
echo deep >src/deep/er/file; rm -r gone; rm -r replaced; mkdir replaced
echo 'was replaced/kept' >replaced/kept
rm -r to-file; echo file >to-file; rm -r to-link; ln -s /etc to-link
rmdir empty; mkdir new-empty; : >new-nothing
mv moved elsewhere; chmod 700 mode; printf '\0\xff\r\n' >$'odd \n\xff dir/new\t\x80'; ln -sfn same link
rm link-to-folder; mkdir link-to-folder; mkdir -p link-to-folder/deep; ln linked hard; mkfifo fifo
truncate -s 700K sparse; seq 200000 >large; ln -s $'\xff\n' dangling
mkdir -p locked/in; echo secret >locked/in/file; ln locked/in/file locked/twin
chmod 0 locked/in/file locked/in locked
long=$(printf 'long/%.0s' {1..300}); mkdir -p $long; echo end >${long}file
"""


def assert_same_as_for_real(site, trial, tmp_path):
    real, applied = tmp_path / "real", tmp_path / "applied"
    for copy in (real, applied):
        shutil.copytree(site.folder, copy, symlinks=True)
    shell(PASTE, real)
    assert (trial.ended.exit_code, trial.problem) == (0, None), trial.output
    trial.play_back(applied)
    assert snapshot(applied) == snapshot(real)
    assert (
        not {"touched", "linked", "replaced", "replaced/kept", "gone/a", "to-file/x"} & trial.changed.keys()
    )
    assert trial.changed["chmod"].same_content


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can look into what the paste locks")
def test_playing_the_changes_back_equals_running_for_real(every_site, tmp_path):
    every_site.make(START)
    before = snapshot(every_site.folder)
    trial = every_site.run(PASTE)
    assert trial.is_overlay == (every_site.name in ("host's programs", "ordinary user", "Debian root"))
    assert snapshot(every_site.folder) == before
    assert_same_as_for_real(every_site, trial, tmp_path)
    reported = trial.reported
    assert reported["edit"].diff == "@@ -1 +1,2 @@\n was edit\n+more\n"
    assert reported["gone/a/b/c"].change == "deleted"
    assert "touched" not in reported and not trial.broken


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can look into what the paste locks")
def test_and_so_it_does_where_nothing_is_copied_up(open_folder, tmp_path):
    site = Site("ordinary user", open_folder / "large")
    site.make(f"{START}\nmkdir many; cd many; touch {{1..{FEW_ENTRIES}}}")
    assert_same_as_for_real(site, site.run(PASTE), tmp_path)


def test_a_paste_that_only_reads_changes_nothing(every_site):
    every_site.make(START)
    trial = every_site.run("cat edit; ls -R >/dev/null")
    assert (trial.output, trial.changed, trial.files, trial.problem) == ("was edit\n", {}, {}, None)


def test_changes_come_back_after_a_time_out(site):
    trial = site.run("echo half >done; sleep 100", timeout=2)
    assert (trial.ended.status, trial.contents) == ("timed-out", {"done": b"half\n"})


def test_rebuildable_folders_come_last_and_whole_or_not_at_all(site):
    site.make("mkdir -p a/__pycache__ old/node_modules/x env; touch env/pyvenv.cfg")
    trial = site.run(f"""
        mkdir node_modules cache; (cd node_modules; touch {{0..{MAX_REBUILT_FILES}}})
        touch a/__pycache__/x zebra cache/CACHEDIR.TAG; truncate -s 65M env/big; rm -r old/node_modules
        mkdir -p .git/refs/node_modules; touch .git/refs/node_modules/branch
    """)
    paths = list(trial.changed)
    assert paths[-3:] == ["a/__pycache__/x", "cache", "cache/CACHEDIR.TAG"]
    assert {"zebra", ".git/refs/node_modules/branch"} < {*paths[:-3]}
    assert trial.kinds["old/node_modules"] == "absent"
    assert {each.path for each in trial.of(LeftOut)} == {"node_modules", "env"}
    assert trial.problem is None and "node_modules/0" in trial.reported


def test_what_git_stores_uses_up_no_limit(site):
    site.make("mkdir -p .git/{objects,lfs,modules/a/objects,refs/objects}")
    trial = site.run("""
        truncate -s 300M .git/{objects,lfs,modules/a/objects}/big .git/index; echo 1 >.git/refs/objects/name
    """)
    assert trial.contents == {".git/index": b"", ".git/refs/objects/name": b"1\n"}
    assert trial.changed[".git/index"].withheld and trial.problem is None


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (f"truncate -s {MAX_CHANGED_BYTES + 1} sparse", "larger than 256 MiB"),
        ("for _ in {1..20}; do name=$(printf %0250d 0); mkdir $name; cd $name; done", "longer than 4,095"),
    ],
)
def test_what_cannot_come_back_is_said(site, text, problem):
    assert problem in site.run(text).problem


@pytest.mark.parametrize("place", ["no stage", "bare container"])
def test_a_link_in_place_of_the_project_is_not_followed(place, open_folder):
    site = Site(place, open_folder / "shop")
    site.make("touch file")
    trial = site.run("cd ..; rm -r shop; ln -s /etc shop")
    assert trial.kinds == {"file": "absent"} and "own folder" in trial.problem
    assert trial.files[trial.started.project].target == "/etc"


def test_the_paste_starts_in_its_folder_with_its_umask(every_site):
    start = "a b/-\\n\n\udcc3"
    every_site.make("")
    (every_site.folder / start).mkdir(parents=True)
    every_site.make("")
    project = SHOP._replace(name="sh op\n", start=start, umask=0o027)
    trial = every_site.run('[ "$PWD" = "$(pwd -P)" ] && touch made; echo "$HOME"', project=project)
    assert {path: each.mode for path, each in trial.changed.items()} == {f"{start}/made": 0o640}
    assert (trial.started.project, trial.output) == ("/work/sh op\n", f"{trial.started.home}\n")


def test_git_has_its_history_and_can_commit(every_site):
    every_site.make("""
        mkdir src; echo one >src/a; echo two >b; touch -d 2020-01-01 src/a b; git init -q; git add .
        git -c user.name=Test -c user.email=test@example.invalid commit -qm first; echo dirty >>b
    """)
    trial = every_site.run("""set -e
        git diff-files --name-only  # trusts the index, so it would name every file whose inode differs
        git stash -q; git stash pop -q; git mv src lib; git commit -qam second; git log --format=%s
    """)
    assert trial.output == "b\nsecond\nfirst\n"
    outside_git = {path: kind for path, kind in trial.kinds.items() if not path.startswith(".git")}
    assert outside_git == {"src": "absent", "lib": "folder", "lib/a": "file"}


def test_the_project_is_not_counted_against_the_limits(every_site):
    every_site.make("mkdir data; for n in 1 2 3 4; do truncate -s 12M data/$n; done")
    limits = Limits(memory_mib=32, disk_mib=4)
    trial = every_site.run(f"head -c {3 * MIB} /dev/zero >new; sleep 0.4", policy={"limits": limits})
    assert (trial.ended.status, trial.changed["new"].size) == ("finished", 3 * MIB)
