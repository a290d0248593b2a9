import json
import os
import subprocess
import sys

import pytest

from shellguard.files import SettingsError
from shellguard.guard.scripts import store as storing
from shellguard.guard.scripts.store import Store, digest

URL = "https://get.example.com/private-path/i.sh?token=private-token"
SCRIPT = b"touch marker\n"
SHA256 = digest(SCRIPT)


@pytest.fixture
def root(home):
    return home / ".local/state/shellguard/pins"


def test_the_first_format_still_opens(root):
    """Written out by hand, as the first release that had a store left it. Never change this."""
    script = "2b91b329cfba578e66c4892792a07a15bcf6bde5d697d57bcd3d6fcc06907b48"
    for folder in ("scripts", "approved"):
        (root / "v1" / folder).mkdir(parents=True)
    (root / "v1/scripts" / script).write_bytes(b"touch marker\n")
    (root / "v1/approved/27d10d7e1694d83fe503b4597a7da8b3499e844394679923f4731222ea8dd667.json").write_text(
        f'{{"version": 1, "site": "get.example.com", "sha256": "{script}", '
        '"approved": "2026-01-02T03:04:05+00:00", "from a later release": []}\n'
    )
    approval = Store().approval("https://get.example.com/i.sh")
    assert approval.when.timestamp() == 1767323045
    assert Store().load(approval.sha256) == b"touch marker\n"


def test_it_is_private_and_keeps_no_more_of_an_address_than_its_host(root):
    Store().save(SCRIPT)
    Store().approve(URL, SHA256)
    assert Store().approval(URL).sha256 == SHA256
    assert Store().approval(URL + "2") is None
    files = [path for path in root.rglob("*") if path.is_file()]
    assert len(files) == 2 and {path.stat().st_mode & 0o777 for path in files} == {0o600}
    assert root.stat().st_mode & 0o777 == 0o700
    assert not any("private" in path.name + path.read_text() for path in files)


@pytest.mark.parametrize("damage", ["changed", "a folder", "a link", "a pipe"])
def test_a_damaged_copy_is_never_used_and_saving_mends_it(tmp_path, damage):
    store, other = Store(), tmp_path / "other"
    other.write_text("mine")
    store.save(SCRIPT)
    (path := store.path_of(SHA256)).unlink()
    make = {"changed": path.touch, "a folder": path.mkdir, "a pipe": lambda: os.mkfifo(path)}
    make.get(damage, lambda: path.symlink_to(other))()
    assert store.load(SHA256) is None
    store.save(SCRIPT)
    assert store.load(SHA256) == SCRIPT and other.read_text() == "mine"


@pytest.mark.parametrize(
    "damage",
    [
        b"",
        b"\xff{",
        b"[]",
        b"[" * 100_000,
        {"version": 2},
        {"sha256": "../../x"},
        {"sha256": 1},
        {"approved": ""},
    ],
    ids=lambda damage: str(damage)[:20],
)
def test_a_damaged_record_is_as_none(root, damage):
    Store().approve(URL, SHA256)
    [path] = (root / "v1/approved").iterdir()
    path.write_bytes(
        damage if isinstance(damage, bytes) else json.dumps(json.loads(path.read_text()) | damage).encode()
    )
    assert Store().approval(URL) is None
    Store().save(SCRIPT)
    Store().approve(URL, SHA256)
    assert Store().approval(URL).sha256 == SHA256


def test_a_store_that_cannot_be_written_says_so(root):
    root.parent.mkdir(parents=True)
    root.touch()
    assert Store().approval(URL) is None
    with pytest.raises(SettingsError, match="cannot write"):
        Store().save(SCRIPT)


def test_past_its_size_it_drops_what_was_only_looked_at_and_then_the_oldest(monkeypatch):
    monkeypatch.setattr(storing, "MAX_BYTES", 3000)
    store, scripts = Store(), [str(number).encode() * 1000 for number in range(5)]
    store.approve(URL, digest(scripts[0]))
    for age, script in enumerate(scripts[:3]):
        store.save(script)
        os.utime(store.path_of(digest(script)), (age, age))
    store.save(scripts[3])
    assert [each for each in scripts if store.load(digest(each))] == [scripts[0], *scripts[2:4]]
    store.save(scripts[4])
    store.save(scripts[1])
    assert [each for each in scripts if store.load(digest(each))] == [scripts[1], *scripts[3:]]


def test_the_count_of_files_is_bounded_and_leftovers_are_cleared(root, monkeypatch):
    monkeypatch.setattr(storing, "MAX_FILES", 3)
    (leftover := root / "v1/scripts/.new-killed").mkdir(parents=True)
    os.utime(leftover, (0, 0))
    for number in range(5):
        Store().save(str(number).encode())
        Store().approve(f"{URL}{number}", SHA256)
    assert [len(list(folder.iterdir())) for folder in (root / "v1").iterdir()] == [3, 3]


def test_many_shells_at_once(root):
    program = f"""
from shellguard.guard.scripts.store import Store, digest
for number in range(20):
    Store().save(data := bytes([number]) * 50_000)
    Store().approve({URL!r}, digest(data))
    assert Store().load(Store().approval({URL!r}).sha256)
"""
    shells = [subprocess.Popen([sys.executable, "-c", program]) for _ in range(4)]
    assert [shell.wait() for shell in shells] == [0] * 4
    assert len(list((root / "v1/scripts").iterdir())) == 20
