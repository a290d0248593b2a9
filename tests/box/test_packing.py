import os
import subprocess
from pathlib import Path

import pytest

from shellguard.box.packing import pack
from shellguard.errors import ShellGuardError
from shellguard.supervisor.protocol import MAX_FILE_BYTES, MAX_FILES


@pytest.fixture
def project(tmp_path, monkeypatch):
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder


def make(files):
    for name, content in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def names(*paths):
    return sorted(file.path for file in pack(list(map(Path, paths))).files)


def test_paths_keep_their_place_below_the_current_folder_and_others_go_by_name(project):
    make({"src/a.py": "a", "b.txt": "b", "../outside/c.txt": "c", "../d.txt": "d"})
    assert names("src/a.py", project / "b.txt", "../outside", "../d.txt") == [
        "b.txt",
        "d.txt",
        "outside/c.txt",
        "src/a.py",
    ]
    assert names(".", "src") == ["b.txt", "src/a.py"]


def test_bytes_and_the_right_to_run_are_kept(project):
    make({"tool": b"\x00\xff", "text": "x"})
    os.chmod("tool", 0o700)
    assert pack([Path()]).files == (("text", b"x", False), ("tool", b"\x00\xff", True))


@pytest.mark.parametrize("folder", [".", "app"])
def test_it_leaves_out_just_what_git_does(project, home, folder):
    subprocess.run(["git", "init", "-q"], check=True)
    paths = (
        "a.log keep.log build/x build/keep.log app/build/y app/z.log app/wanted.log top app/top "
        "app/docs/a/b.tmp app/mine.txt app/editor.swp app/plain app/#hash app/build.txt"
    )
    make(dict.fromkeys(paths.split(), ""))
    make(
        {
            ".gitignore": "\ufeff*.log\r\n!keep.log\r\nbuild/\r\n/top\r\n!\r\n\\#hash\r\n",
            "app/.gitignore": "!wanted.log\ndocs/**/*.tmp\n",
            ".git/info/exclude": "mine.txt\n",
            home / ".config/git/ignore": "*.swp\n",
        }
    )
    untracked = ["git", "ls-files", "--others", "--exclude-standard", folder]
    assert names(folder) == sorted(subprocess.check_output(untracked, text=True).split())
    assert "app/wanted.log" in names(folder)


def test_an_ignored_file_is_sent_when_it_is_named(project):
    make({".gitignore": "*.log", "a.log": ""})
    assert pack([Path()]).warnings == ["left out, as git would: a.log"]
    assert names("a.log") == ["a.log"]


def test_links_and_special_files_inside_a_folder_stay_here(project, home):
    make({home / "private": "mine", "plain": ""})
    os.symlink(home / "private", "link")
    os.symlink(home, "folder-link")
    os.mkfifo("pipe")
    assert names(".") == ["plain"]
    assert pack([Path()]).warnings == ["left out, as links or special files: folder-link, link and pipe"]


def test_secrets_are_known_by_name_or_content_and_never_quoted(project, home):
    token = "ghp_" + "a1B2" * 9
    make({".env": "A=1", "notes.txt": f"use {token}".encode("utf-16"), ".env.example": "A="})
    make({home / ".aws/config": ""})
    os.symlink(home / ".aws/config", "../innocent")
    parcel = pack([Path(), Path("../innocent")])
    assert parcel.secrets == [".env", "notes.txt", "innocent"]
    assert "notes.txt (a GitHub token)" in parcel.warnings[0]
    assert token not in parcel.warnings[0]


def test_what_cannot_be_sent_is_named(project):
    make({"same": "1", "../other/same": "2"})
    os.mkfifo("pipe")
    with pytest.raises(ShellGuardError, match="cannot send absent: No such file"):
        names("absent")
    with pytest.raises(ShellGuardError, match="pipe: it is neither a file nor a folder"):
        names("pipe")
    with pytest.raises(ShellGuardError, match="would both be same"):
        names("same", "../other/same")


def test_too_much_is_refused(project):
    make({"full": bytes(MAX_FILE_BYTES), "one-more": "x"})
    assert names("full") == ["full"]
    with pytest.raises(ShellGuardError, match=r"more than 16 MiB .* as far as .*one-more"):
        names(".")
    make({f"many/{number}": "" for number in range(MAX_FILES + 1)})
    with pytest.raises(ShellGuardError, match=f"more than {MAX_FILES} files"):
        names("many")


@pytest.mark.parametrize(
    "name",
    ".pgpass db/.my.cnf .netrc .git-credentials .pypirc .vault-token kubeconfig prod.env a.jks".split(),
)
def test_a_file_of_credentials_is_known_by_its_name_in_any_folder(project, name):
    make({name: "plain"})
    assert pack([Path(name)]).secrets == [name]


def test_a_link_counts_by_its_own_name_too(project):
    make({"../passwords": "plain"})
    os.symlink("../passwords", ".pgpass")
    assert pack([Path(".pgpass")]).secrets == [".pgpass"]


@pytest.mark.parametrize(
    ("name", "content", "is_held"),
    [
        (".npmrc", "registry=https://registry.example.com/\nalways-auth=true\n", False),
        (
            ".npmrc",
            "@a:registry=https://r.example.com/\n//r.example.com/:_authToken=${NPM_TOKEN}\n",
            False,
        ),
        (".npmrc", "//r.example.com/:_authToken=letmein\n", True),
        (".npmrc", "//r.example.com/:_password=aHVudGVyMg==\n", True),
        (".npmrc", "registry=https://me:letmein@r.example.com/\n", True),
        ("database.yml", "production:\n  password: letmein\n", True),
        ("app.py", 'password = "letmein"\n', True),
        ("app.py", "token = next_token\npassword: Secret\n", False),
        ("package.json", '{"dependencies": {"js-tokens": "^4.0.0"}}', False),
        ("tool", b"\x7fELF\0password=%s\0token: unknown\0", False),
    ],
)
def test_other_files_count_by_what_they_hold(project, name, content, is_held):
    make({name: content})
    assert pack([Path(name)]).secrets == [name] * is_held
