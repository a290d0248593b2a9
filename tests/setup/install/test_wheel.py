"""The package away from its checkout: built, installed by each tool, and doing its main job."""

import os
import shutil
import sys
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from shellguard.analysis.text import SHELLS
from tests.hooks.shell.session import CARD
from tests.setup.install.support import ROOT, TOOLS, copy_checkout, run
from tests.support.terminal import ENTER, Terminal

RC_FILES = {
    "bash": (".bashrc", "PS1='ready> '\neval \"$(shellguard init bash)\"\n"),
    "zsh": (".zshrc", "PS1='ready> '\neval \"$(shellguard init zsh)\"\n"),
    "fish": (
        ".config/fish/config.fish",
        "function fish_prompt; printf 'ready> '; end\nshellguard init fish | source\n",
    ),
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built by way of a source archive, which must therefore be complete too."""
    folder = tmp_path_factory.mktemp("wheel")
    checkout = copy_checkout(folder / "checkout")
    run(sys.executable, "-m", "build", "--installer", "uv", "--outdir", folder, checkout)
    shutil.rmtree(checkout)
    (built,) = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel):
    """The folder that holds the command, in an environment with the wheel and what it asks for."""
    environment = wheel.parent / "clean"
    run("python3", "-m", "venv", environment)
    run(environment / "bin/pip", "install", wheel)
    return environment / "bin"


@pytest.fixture
def site(tmp_path):
    (tmp_path / "i.sh").write_text("touch marker\n")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}"
        site.shutdown()


def test_the_wheel_holds_the_whole_package_and_the_hooks(wheel):
    sources = [*(ROOT / "shellguard").rglob("*"), *(ROOT / "shell-hooks").rglob("*")]
    expected = {
        str(path.relative_to(ROOT)).replace("shell-hooks/", "shellguard/shell-hooks/")
        for path in sources
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        names = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert names == {*expected, "shellguard/analysis/programs/specs/compiled.marshal"}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_main_job(installed, site, home, shell):
    name, text = RC_FILES[shell]
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_text(text)
    # Without this folder, fish leaves a process behind that reads every man page.
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)
    env = os.environ | {"PATH": f"{installed}:{os.environ['PATH']}", "LANG": "C.UTF-8"}

    with Terminal([shell], env=env, cwd=home, rows=100) as terminal:

        def wait_for_prompt():
            terminal.wait_until(lambda: terminal.text.endswith("ready>"), "an empty prompt")

        def open_card():
            wait_for_prompt()
            terminal.paste(f"curl -fsS {site}/i.sh | sh", then=ENTER)
            terminal.wait_for(CARD)
            assert "caution" in terminal.text

        open_card()
        terminal.send("n")
        terminal.wait_for("rejected")

        open_card()
        terminal.send("s")
        terminal.wait_for("curl: (22)")  # it ran, in a box that is refused the site
        terminal.wait_until(lambda: CARD.search(terminal.text.partition("curl: (22)")[2]), "the card again")
        assert not (home / "marker").exists()

        terminal.send("r")
        terminal.wait_until((home / "marker").exists, "the marker")


def assert_works(command):
    for shell in SHELLS:
        assert "__shellguard_" in run(command, "init", shell)
    assert "caution" in run(command, "check", "curl -fsS https://example.com/i.sh | sh", expect=1)


def test_pipx_installs_the_wheel(wheel, home):
    run(TOOLS / "pipx", "install", "--backend", "pip", wheel)
    assert_works(home / ".local/bin/shellguard")


def test_uv_installs_from_a_git_url(tmp_path, home):
    repository = copy_checkout(tmp_path / "repository")
    git = ("git", "-C", repository, "-c", "user.name=Test", "-c", "user.email=test@example.com")
    run(*git, "init")
    run(*git, "add", ".")
    run(*git, "commit", "--message", "All of it")
    run(TOOLS / "uv", "tool", "install", f"git+{repository.as_uri()}")
    shutil.rmtree(repository)
    assert_works(home / ".local/bin/shellguard")
