"""What a run changed, whatever the paste does to hide it."""

import os

import pytest

from shellguard.supervisor.observe import changes, folding
from shellguard.supervisor.protocol import File, FileChange, Limits, Returned, Size
from tests.supervisor.support import ORDINARY, PYTHON, WITHOUT_STAGE, Events, Place, python


def test_each_kind_of_change(anywhere):
    events = anywhere.run("""
        mkdir -p a/b; printf 'one\\ntwo\\n' >a/b/new; chmod 4755 a/b/new; ln -s /etc/passwd link; mkfifo pipe
        echo 'export A=1' >>.bashrc; chmod 600 .zshrc; rm .profile; rm -r .kube; printf '\\0' >/tmp/binary
        echo gone >passing; rm passing; touch .gitconfig; echo kept >/dev/shm/note""")
    files = {path: event[1:] for path, event in events.files.items()}
    assert files.pop("~/.bashrc")[5].endswith(" alias ll='ls -l'\n+export A=1\n")
    expected = {
        "~/a": ("created", "folder", None, 0o755),
        "~/a/b": ("created", "folder", None, 0o755),
        "~/a/b/new": ("created", "file", 8, 0o4755, None, "@@ -0,0 +1,2 @@\n+one\n+two\n"),
        "~/link": ("created", "link", None, None, "/etc/passwd"),
        "~/pipe": ("created", "special", None, 0o644),
        "~/.zshrc": ("modified", "file", files["~/.zshrc"][2], 0o600),
        "~/.profile": ("deleted",),
        "~/.kube": ("deleted", "folder"),
        "~/.kube/config": ("deleted",),
        "/tmp/binary": ("created", "file", 1, 0o644),
        "/dev/shm/note": ("created", "file", 5, 0o644, None, "@@ -0,0 +1 @@\n+kept\n"),
    }
    assert files == {path: FileChange(path, *fields)[1:] for path, fields in expected.items()}


def test_a_restored_time_and_size_hide_nothing(anywhere):
    events = anywhere.run("""
        cp -p .bashrc /tmp/was; printf X | dd of=.bashrc conv=notrunc status=none
        touch -r /tmp/was .bashrc; rm /tmp/was""")
    assert events.changes == {"~/.bashrc": "modified"}
    assert "\n+X Read by" in events.files["~/.bashrc"].diff


def test_a_file_written_again_as_it_was_is_no_change(debian):
    assert debian.run("sed -i s/nothing/else/ .bashrc /etc/profile; touch /usr/bin/ls").changes == {}


def test_locked_folders_are_looked_into(anywhere):
    events = anywhere.run("mkdir -p a/b; touch a/b/c; chmod 0 a/b/c a/b a ~")
    assert events.changes == {"~": "modified", "~/a": "created", "~/a/b": "created", "~/a/b/c": "created"}
    assert (events.files["~/a"].mode, events.broken) == (0, set())


def test_hostile_names_stay_names(here):
    events = here.run("touch -- $'a\\nb' $'\\377' $'\\e[2J' '..\"' .wh.x -rf")
    assert events.changes.keys() == {"~/a\nb", "~/\udcff", "~/\x1b[2J", '~/.."', "~/.wh.x", "~/-rf"}


def test_links_lead_nowhere_outside(here, open_folder):
    (open_folder / "secret").write_text("of the host\n")
    events = here.run(
        f"rm -r .bashrc .aws; ln -s {open_folder}/secret .bashrc; ln -s {open_folder} .aws; ln -s / top",
        get=(".bashrc", ".aws/secret"),
    )
    assert "of the host" not in repr(events)
    assert not events.of(Returned)
    assert {path: (event.change, event.kind) for path, event in events.files.items()} == {
        "~/.bashrc": ("modified", "link"),
        "~/.aws": ("modified", "link"),
        "~/.aws/config": ("deleted", "file"),
        "~/.aws/credentials": ("deleted", "file"),
        "~/top": ("created", "link"),
    }


def test_a_folder_in_the_place_of_a_systems_link_is_not_compared_with_its_target(debian):
    events = debian.run("rm /var/lock; mkdir /var/lock; touch /var/lock/a")
    assert events.changes == {"/var/lock": "modified", "/var/lock/a": "created"}


def test_a_very_deep_tree_is_counted(either):
    dig = "import os\nfor _ in range(3000): os.mkdir('d'); os.chdir('d')"
    events = either.run(python(dig) + "echo x >>.zshrc")
    assert sum(1 + event.inside for path, event in events.files.items() if path.startswith("~/d")) == 3000
    assert (events.changes["~/.zshrc"], events.broken) == ("modified", set())


def test_a_flood_is_folded_and_hides_nothing(here):
    events = here.run("""
        mkdir .nvm; cd .nvm; seq 25000 | xargs mkdir; cd
        echo key >.ssh/authorized_keys; echo job >/etc/cron.d/job; mkdir -p z/y; echo alone >z/y/x""")
    assert len(events.files) == folding.MOST_EVENTS
    assert sum(1 + event.inside for event in events.files.values()) == 25_006
    assert all(events.files[path].diff for path in ("~/.ssh/authorized_keys", "/etc/cron.d/job"))
    assert ("~/z/y/x" in events.files, events.broken) == (True, set())


@pytest.mark.parametrize(
    ("text", "job", "status"),
    [
        ("sleep 200", {"timeout": 5}, "timed-out"),
        (
            "for n in 1 2 3 4; do dd bs=32M count=1 </dev/zero | sleep 200 & done; wait",
            {"policy": {"limits": Limits(memory_mib=64)}},
            "incomplete",
        ),
    ],
)
def test_a_run_that_is_cut_off_still_has_its_changes(here, text, job, status):
    events = here.run(f"echo x >>.bashrc; {text}", get=(".bashrc",), **job)
    assert (events.ended.status, events.changes) == (status, {"~/.bashrc": "modified"})
    assert events.of(Returned)[0].data.endswith(b"x\n")


def test_bubblewraps_own_file_systems_count_together():
    text = "head -c 12M /dev/zero | tee ~/marker >/dev/shm/shellguard-marker; sleep 200"
    events = Place(WITHOUT_STAGE, **ORDINARY).run(text, policy={"limits": Limits(disk_mib=16)})
    assert (events.ended.status, "past its limit of 16 MiB of files" in events.notices) == (
        "incomplete",
        True,
    )


def test_nothing_is_imported_once_root_is_given_up():
    """By then Python's library may be out of reach, as it is in root's own home."""
    guard = """
import os, sys
first = os.readlink("/proc/self/ns/user")
def check(event, arguments):
    if event == "import" and os.readlink("/proc/self/ns/user") != first:
        raise ImportError(arguments[0])
sys.addaudithook(check)
exec(sys.argv[-1])"""
    text = "cat .env >copy; echo x >>.bashrc; curl -s http://localhost:9/"
    events = Place([PYTHON, "-I", "-S", "-c", guard]).run(text, get=("copy",), terminal=Size(24, 80))
    assert (events.changes, events.broken) == ({"~/copy": "created", "~/.bashrc": "modified"}, set())


def test_files_that_are_sent_are_the_pastes_own_and_no_change(anywhere):
    files = (File("src/run", b"#!/bin/sh\ncat .env >src/out\n", True), File(".env", b"MINE=1\n"))
    events = anywhere.run("src/run && : >>src/run", files=files, get=("src/out",))
    assert (events.ended.exit_code, events.changes, events.reads) == (0, {"~/src/out": "created"}, set())
    assert events.of(Returned) == [Returned("src/out", b"MINE=1\n")]


def test_a_sent_file_can_stand_where_the_home_has_a_folder(here):
    events = here.run("cat .config .ssh", files=(File(".config", b"a"), File(".ssh", b"b")))
    assert events.output == "ab"


def describe(home, change):
    watch = changes.Changes(changes.Area(str(home), "/home/user", {}))
    change()
    return watch, Events(folding.describe([watch.find()], "/home/user"))


def test_a_flood_where_it_matters_spares_the_vital_files_and_is_a_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(folding, "MOST_EVENTS", 20)
    (tmp_path / ".ssh").mkdir()
    names = [*map(str, range(50)), "authorized_keys"]
    _, events = describe(tmp_path, lambda: [(tmp_path / ".ssh" / name).touch() for name in names])
    files = {os.path.basename(event.path): event for event in events.of(FileChange)}
    assert ("authorized_keys" in files, files[".ssh"].inside, events.broken) == (True, 31, {"files"})


def test_diffs_that_matter_and_find_no_room_are_a_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(folding, "_CHARACTERS_IN_ALL_DIFFS", 10)
    _, events = describe(
        tmp_path, lambda: [(tmp_path / name).write_text("line\n") for name in (".a", ".zshrc")]
    )
    assert ([bool(event.diff) for event in events.of(FileChange)], events.broken) == (
        [False, True],
        {"files"},
    )


def test_past_all_that_can_be_named_the_rest_is_counted(tmp_path, monkeypatch):
    monkeypatch.setattr(changes, "_MOST_ENTRIES", 10)
    (tmp_path / "old").mkdir()

    def flood():
        for number in range(30):
            (tmp_path / str(number) / "inner").mkdir(parents=True)
        (tmp_path / "old/new").touch()

    watch, events = describe(tmp_path, flood)
    assert not watch.complete
    assert sum(1 + event.inside for event in events) == 61
    assert "/home/user/old/new" in [event.path for event in events]
