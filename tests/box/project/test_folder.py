import subprocess
import sys

import pytest

from shellguard.box.project.folder import find_project
from shellguard.errors import ShellGuardError
from tests.box.project.packed import commit, git, make


def test_it_is_the_repository_or_else_the_folder(tmp_path):
    shop = commit(tmp_path / "shop", {"src/app/a.py": ""})
    make(tmp_path, {"plain/inner/a": ""})
    (tmp_path / "plain/.git").mkdir()  # no repository
    (tmp_path / "link").symlink_to(shop / "src")
    assert find_project(str(shop)) == (str(shop), "")
    assert find_project(str(tmp_path / "link/app")) == (str(shop), "src/app")
    assert find_project(str(tmp_path / "plain/inner")) == (str(tmp_path / "plain/inner"), "")


def test_a_repository_of_dotfiles_does_not_make_home_the_project(home):
    commit(home, {"notes/a": ""})
    assert find_project(str(home / "notes")) == (str(home / "notes"), "")


@pytest.mark.parametrize(
    ("folder", "reason"),
    [
        ("/", "root folder"),
        ("/etc", "system folder"),
        ("/usr", "system folder"),
        ("/usr/bin", "system folder"),
        ("/tmp", "system folder"),
        ("~", "whole home"),
        ("~/..", "holds your whole home"),
        ("~/.ssh", "keys"),
        ("~/.aws/sso", "keys"),
        ("~/.config", "keys"),
        ("~/.config/some-tool", "keys"),
        ("~/.local", "keys"),
        ("~/.local/state/shellguard/undo", "ShellGuard's own"),
        ("~/shop/.git/hooks", "git's own"),
    ],
)
def test_what_is_no_project_is_refused_with_the_reason(home, folder, reason):
    if folder.startswith("~"):
        (folder := home / folder[2:]).mkdir(parents=True, exist_ok=True)
    with pytest.raises(ShellGuardError, match=reason):
        find_project(str(folder))


def test_a_repository_among_settings_is_a_project_but_not_one_of_keys(home):
    assert find_project(str(commit(home / ".config/nvim", {"init.lua": ""}))).start == ""
    (home / ".ssh").symlink_to(commit(home / "keys", {"config": ""}))
    with pytest.raises(ShellGuardError, match="keys and logins"):
        find_project(str(home / "keys"))


def test_a_deleted_folder_and_a_bare_repository_are_refused(tmp_path):
    for folder in (None, str(tmp_path / "gone")):
        with pytest.raises(ShellGuardError, match="deleted"):
            find_project(folder)
    git(tmp_path, "init", "--bare", "shop.git")
    with pytest.raises(ShellGuardError, match="git's own"):
        find_project(str(tmp_path / "shop.git"))


def test_an_overlay_waits_for_no_slow_import(tmp_path):
    shop = make(commit(tmp_path / "shop", {"a.py": "", "config.json": "{}"}), {".env": "A=1"})
    script = (
        "import sys; from shellguard.box.project import folder, source;"
        "list(source.Source(folder.find_project(sys.argv[1])).archive(whole=False)); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, shop], text=True).split()
    assert {"pathspec", "subprocess", "shellguard.analysis", "shellguard.guard.machine"}.isdisjoint(loaded)
