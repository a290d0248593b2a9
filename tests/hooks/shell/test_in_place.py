"""A paste is judged as this shell would run it, here and now. The resident and the cold path agree."""

import os
import re
import select
import subprocess
import sys

import pytest

from shellguard.hooks.resident import folder as resident_folder
from tests.hooks.shell import hung_mount
from tests.hooks.shell.builds import required
from tests.hooks.shell.session import CARD, HINT
from tests.hooks.shell.test_names import function, variable
from tests.support.terminal import ENTER

KUBECONFIG = """\
apiVersion: v1
kind: Config
current-context: shop-production
contexts:
- name: shop-production
  context: {cluster: shop-production}
"""


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, capture_output=True, check=True)


def commit_notes(folder):
    (folder / "notes").write_text("committed\n")
    for arguments in (["init"], ["add", "notes"], ["commit", "-m", "Start"]):
        git(folder, *arguments)


def expect_a_card(shell, text, *, showing, way):
    """The hint and the card each start from nothing but what the hook tells them."""
    shell.paste(text)
    shell.wait_for(re.compile("^caution  ", re.MULTILINE))
    assert shell.processes_started == (way == "cold")
    shell.wait_for_line(text)
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.wait_for(showing)
    shell.reject()


def test_nested_aliases_and_functions_are_judged_as_what_they_run(start, name, risky, either_way):
    lines = ["alias outer='inner now'", "alias inner=install_it", function(name, "install_it", risky)]
    expect_a_card(start(after="\n".join(lines)), "outer", showing="127.0.0.1", way=either_way)


@pytest.mark.shells("zsh")
def test_a_global_alias_counts_anywhere_in_the_line(start, risky, either_way):
    shell = start(after="alias -g RUN='| sh'")
    expect_a_card(shell, risky.replace("| sh", "RUN"), showing="RUN", way=either_way)


def test_a_variable_that_is_not_exported_has_its_value(start, name, risky, either_way):
    shell = start(after=variable(name, "address", risky.split()[2]))
    expect_a_card(shell, "curl -fsS $address | sh", showing="127.0.0.1", way=either_way)


def test_an_alias_at_the_end_of_a_long_paste_is_found(start, risky):
    shell = start(after=f"alias last='{risky}'")
    shell.paste(f"true {'x' * 99}\n" * 170 + "last", then=ENTER)
    shell.wait_for(CARD)
    shell.wait_for("127.0.0.1")


def test_a_routine_function_runs_natively_after_one_check(start, name, cold):
    shell = start(after=function(name, "greet", "mkdir greeted"))
    shell.paste("greet")
    shell.wait_for_line("greet")
    shell.send(ENTER)
    shell.wait_for_file("greeted")
    assert shell.processes_started == 1 and not HINT.search(shell.text)


def test_a_file_that_changes_between_the_hint_and_enter_stops_the_line(start, either_way):
    shell = start(after="alias grhh='git reset --hard'")
    commit_notes(shell.folder)
    shell.paste("grhh")
    shell.wait_for(re.compile("^note  .*`grhh` is `git reset --hard`", re.MULTILINE))
    assert shell.processes_started == (either_way == "cold")
    shell.wait_for_line("grhh")
    (shell.folder / "notes").write_text("new work\n")
    shell.send(ENTER)
    shell.reject()
    assert (shell.folder / "notes").read_text() == "new work\n"


def test_the_cluster_is_the_one_that_this_shell_would_reach(start, name, home, either_way):
    (config := home.parent / "cluster.yaml").write_text(KUBECONFIG)
    (programs := home.parent / "bin").mkdir()
    (programs / "kubectl").symlink_to(required("/bin/true"))
    export = f"set -gx KUBECONFIG {config}" if name == "fish" else f"export KUBECONFIG={config}"
    shell = start(after=export, env={"PATH": f"{programs}:{os.environ['PATH']}"})
    text = "kubectl set image deployment/web web=web:2"
    expect_a_card(shell, text, showing="shop-production", way=either_way)


@pytest.mark.shells("bash", "fish")
def test_a_script_sees_the_users_variable_and_not_the_hooks(start, risky, either_way):
    shell = start(env={"folder": risky.split()[2]})
    (shell.folder / "get.sh").write_text('curl -fsS "$folder" | sh\n')
    shell.paste("sh get.sh")
    shell.wait_for(re.compile(r"^caution  .*127\.0\.0\.1", re.MULTILINE))


@pytest.fixture
def hung(home):
    """The process that holds `hung`, beside the home folder, in a mount namespace."""
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("FUSE cannot be used here")
    (path := home.parent / "hung").mkdir()
    argv = [required("unshare"), "-Urm", sys.executable, hung_mount.__file__, path]
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as holder:
        if holder.stdout.readline() != b"mounted\n":
            pytest.skip("FUSE cannot be mounted here")
        yield holder


def test_a_look_that_is_stuck_for_good_keeps_neither_the_shell_nor_the_resident_waiting(start, hung, home):
    (runtime := home.parent / "own-runtime").mkdir(mode=0o700)
    enter = [required("nsenter"), f"--target={hung.pid}", "-U", "-m", "--preserve-credentials"]
    enter += ["env", f"--chdir={home}/work"]
    shell = start(under=enter, runtime=runtime, env={"SHELLGUARD_LOOK_SECONDS": "0.2"})

    def paste_and_reject():
        shell.open_card("rm -rf ../../hung/work")
        shell.choose("n")
        shell.output_of("true")

    paste_and_reject()  # cold, which starts the resident
    assert select.select([hung.stdout], [], [], 0)[0]
    shell.wait_until((runtime / resident_folder.name() / resident_folder.OFFER).exists, "the resident")
    cold_checks = shell.processes_started
    for _ in range(4):  # more than it serves at a time
        paste_and_reject()
    assert shell.processes_started == cold_checks + 4  # the cards


def test_nor_does_it_keep_whoever_runs_check_waiting(hung, home):
    enter = [required("nsenter"), f"--target={hung.pid}", "-U", "-m", "--preserve-credentials"]
    check = ["env", f"--chdir={home}", sys.executable, "-m", "shellguard", "check", "rm -rf ../hung/work"]
    environment = os.environ | {"SHELLGUARD_LOOK_SECONDS": "0.2"}
    done = subprocess.run([*enter, *check], env=environment, capture_output=True, timeout=60, check=False)
    assert select.select([hung.stdout], [], [], 0)[0]
    assert (done.returncode, done.stderr) == (1, b"") and b"no time" in done.stdout
