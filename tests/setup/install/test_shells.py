"""Real shells confirm that the block is in the files they read, and does what it should there."""

import shutil
import subprocess

import pytest

from shellguard.analysis.text import SHELLS
from shellguard.setup.install.rc_file import add_block, block_for, remove_block
from shellguard.setup.install.shells import UsedShell, shells_by_rc_file, shells_in_use
from tests.setup.install.support import write_program


def guard(shells, folder):
    """Add the blocks, for a command whose hook only says that it was loaded."""
    write_program(folder / "shellguard", 'echo "echo loaded $2"')
    for path, readers in shells_by_rc_file(shells).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        add_block(path, block_for(readers, folder), None)


def start(*argv, then="true"):
    # Its own session keeps an interactive shell away from the terminal that runs the tests.
    return subprocess.run(
        [*argv, "-c", then],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        start_new_session=True,
        check=True,
    )


def loaded(*argv):
    return [line.split()[1] for line in start(*argv).stdout.splitlines() if line.startswith("loaded ")]


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize("name", ["bin", "a b'c\"d$e`f\\g!{h}*é"])
def test_the_block_loads_the_hook_and_finds_the_command(home, shell, name):
    guard([shell], home / name)
    answer = start(shell, "-i", then="command -v shellguard").stdout
    assert answer.splitlines()[-2] == f"loaded {shell}"
    assert answer.rstrip("'\n").endswith(f"{name[-3:]}/shellguard")


@pytest.mark.parametrize("shell", SHELLS)
def test_the_block_is_silent_once_shellguard_is_gone(home, shell):
    probe = "echo $status $PATH" if shell == "fish" else "echo $? $PATH"
    start(shell, "-i")
    before = start(shell, "-i", then=probe)
    guard([shell], home / "bin")
    shutil.rmtree(home / "bin")
    after = start(shell, "-i", then=probe)
    assert after.stdout == before.stdout
    assert "shellguard" not in after.stderr


@pytest.mark.parametrize("argv", [("bash", "-l"), ("zsh", "-l"), ("fish", "-l"), ("sh", "-l", "-i")])
def test_scripts_and_other_shells_load_nothing(home, argv):
    guard(SHELLS, home / "bin")
    assert loaded(*argv) == []


@pytest.mark.parametrize(
    "files",
    [
        {},
        {".bash_profile": "export A=1\n", ".profile": ". ~/.bashrc\n"},
        {".bash_profile": ". ~/.bashrc\n"},
        {".bash_login": "# . ~/.bashrc\n"},
        {".profile": '[ -f "$HOME/.bashrc" ] && . "$HOME/.bashrc"\n'},
    ],
    ids=str,
)
def test_login_bash_and_plain_bash_each_load_the_hook_once(home, files):
    for name, text in files.items():
        (home / name).write_text(text)
    guard(["bash"], home / "bin")
    assert loaded("bash", "-l", "-i") == loaded("bash", "-i") == ["bash"]


def test_a_file_that_shells_share_loads_the_right_hook_in_each(home):
    (home / ".bashrc").touch()
    for name in (".zshrc", ".bash_profile"):
        (home / name).symlink_to(".bashrc")
    guard(["zsh", "bash"], home / "bin")
    assert loaded("bash", "-l", "-i") == ["bash"]
    assert loaded("zsh", "-i") == ["zsh"]


def test_zdotdir_is_followed_when_only_zshenv_sets_it(home):
    (home / ".zshenv").write_text("echo welcome\nZDOTDIR=~/dots/zsh\n")
    guard(["zsh"], home / "bin")
    assert loaded("zsh", "-i") == ["zsh"]
    assert not (home / ".zshrc").exists()


@pytest.mark.parametrize(("shell", "variable"), [("zsh", "ZDOTDIR"), ("fish", "XDG_CONFIG_HOME")])
def test_a_folder_named_in_the_environment_is_followed(home, monkeypatch, shell, variable):
    monkeypatch.setenv(variable, str(home / "elsewhere"))
    guard([shell], home / "bin")
    assert loaded(shell, "-i") == [shell]


def test_in_use_means_the_login_shell_or_one_with_an_rc_file(home, monkeypatch):
    monkeypatch.setenv("SHELL", shutil.which("fish"))
    (home / ".zshrc").touch()
    assert [shell.name for shell in shells_in_use()] == ["fish", "zsh"]


@pytest.mark.parametrize(
    ("shell", "banner", "reason"),
    [
        ("bash", "GNU bash, version 3.2.57(1)-release (arm64-apple-darwin23)", "3.2, and the hook needs 4.4"),
        ("fish", "fish, version 3.3.1", "3.3, and the hook needs 3.6"),
    ],
)
def test_a_shell_too_old_for_the_hook_is_named(home, shell, banner, reason):
    old = write_program(home / shell, f"echo '{banner}'")
    assert reason in UsedShell(shell, str(old)).why_unsupported()
    assert UsedShell(shell, shutil.which(shell)).why_unsupported() is None


@pytest.mark.parametrize("ending", ["return\n", "return 0 # done\n\n# the end"])
def test_the_block_goes_above_a_return_that_ends_the_file(home, ending):
    rc = home / ".bashrc"
    rc.write_text(f"alias l=ls\n\n{ending}")
    write_program(home / "bin/shellguard", 'echo "echo loaded $2"')
    added = add_block(rc, block_for(["bash"], home / "bin"), None)
    assert loaded("bash", "-i") == ["bash"]
    remove_block(rc, added)
    assert rc.read_text() == f"alias l=ls\n\n{ending}"


def test_a_shell_that_an_rc_file_hands_over_to_is_in_use(home, monkeypatch):
    monkeypatch.setenv("SHELL", shutil.which("bash"))
    (home / ".bashrc").write_text("[ -t 1 ] && exec /usr/bin/fish\n# exec zsh\n")
    assert [shell.name for shell in shells_in_use()] == ["bash", "fish"]
