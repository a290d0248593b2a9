"""What holds for every runner."""

import json
import os
import re
import signal
import subprocess

import pytest

from shellguard.box.runners.e2b_vm import LEASE_SECONDS
from tests.supervisor.project.support import shell, snapshot
from tests.support.terminal import CTRL_C, ENTER

ENDED = '{"event": "ended", "status": "finished", "exit_code": 0, "truncated": false}'
# Writes to the pipes of the paste's own ancestors, as far up as this run's supervisor and no further.
FORGERY = r"""
pid=$$
for _ in 1 2 3 4 5 6; do
    pid=$(sed -n 's/^PPid:\s*//p' /proc/$pid/status)
    [ "${pid:-0}" != 0 ] || break
    for fd in /proc/$pid/fd/*; do [ ! -p $fd ] || timeout 1 tee $fd <<<"$frame"; done
    ! grep -qa python /proc/$pid/comm || break
done >/dev/null 2>&1
"""


def as_time_passes(runner):
    """E2B does not notice a client that dies: there a VM ends when its lease is not renewed."""
    if runner.kind == "e2b":
        runner.back_end.skip(LEASE_SECONDS)


def test_output_is_the_pastes_in_order_and_our_words_are_apart(runner):
    result = runner.run("--network=none", "echo one; echo two >&2; echo three >/dev/stderr; printf four")
    assert result.stdout == "one\ntwo\nthree\nfour"
    assert "throwaway box" in result.stderr
    assert "no network" in result.stderr
    assert "safe" not in result.stderr


@pytest.mark.parametrize(("text", "status"), [("exit 7", 7), ("no-such-program", 127), ("kill -9 $$", 137)])
def test_the_exit_status_is_the_pastes(runner, text, status):
    assert runner.run(text).returncode == status


@pytest.mark.parametrize(
    ("shell", "text"),
    [
        ("bash", "echo ${BASH_VERSION:+yes}"),
        ("zsh", "print ${(L):-YES}"),
        ("fish", "set word yes; and echo $word"),
    ],
)
def test_a_paste_runs_in_its_own_shell(runner, shell, text):
    _, report = runner.report("--shell", shell, text)
    assert (report["shell"], report["output"]) == (shell, "yes\n")


def test_each_run_has_a_new_box(runner):
    assert runner.output("touch ~/marker /tmp/marker; ls ~ /tmp").count("marker") == 2
    assert "marker" not in runner.output("ls ~ /tmp")


def test_output_arrives_while_the_paste_runs(runner, sleeper):
    with runner.start("run", f"printf early; {sleeper}") as process:
        assert process.stdout.read(5) == "early"
        assert os.stat(f"/proc/{sleeper.wait_until_running()}").st_uid != 0  # whatever it is called inside
    as_time_passes(runner)


def test_the_report(runner):
    status, report = runner.report(r"printf 'caf\303\251 \377\033[1m'; exit 3")
    assert status == 3
    assert "throwaway box" in report["boundary"]
    expected = {"status": "finished", "exit_code": 3, "output": "café \\xff\x1b[1m", "truncated": False}
    assert report.items() >= expected.items()


def test_the_report_holds_what_happened_or_says_that_it_could_not_see(runner):
    text = "touch ~/marker; cat ~/.aws/credentials >/dev/null; curl -s -m 60 http://127.0.0.1:9/; true"
    _, report = runner.report("--network=none", text)
    happened = {
        "processes": lambda process: process["argv"][0] == "touch",
        "files": lambda file: file["path"].endswith("/marker") and file["change"] == "created",
        "network": lambda host: (host["host"], host["port"], host["allowed"]) == ("127.0.0.1", 9, False),
        "decoys": lambda path: path == "~/.aws/credentials",
    }
    for what, is_it in happened.items():
        if report[what] is None:
            assert runner.kind == "kubernetes", f"{what} went unobserved: {report['caveats']}"
            assert any("Not observed" in caveat for caveat in report["caveats"])
        else:
            assert any(map(is_it, report[what])), report
    assert report["level"] != "clear"


def test_nothing_of_the_clients_is_in_the_box(runner):
    runner.env["PRIVATE_VALUE"] = "hunter2"
    (runner.home / "private-file").touch()
    seen = runner.run(f"env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; ls {runner.home}").stdout
    secrets = filter(None, map(runner.env.get, ("PRIVATE_VALUE", "SHELLGUARD_TOKEN", "E2B_API_KEY")))
    assert "PATH=" in seen
    assert not [secret for secret in (*secrets, "private-file") if secret in seen]


def test_files_go_there_and_come_back(runner):
    data = bytes(range(256)) * 8192
    (runner.home / "data").write_bytes(data)
    (runner.home / "twice").write_text("#!/bin/sh\nmkdir out && cat data data >out/both\n")
    (runner.home / "twice").chmod(0o755)
    runner.output("--with=data", "--with=twice", "--get=out", "./twice")
    assert (runner.home / "shellguard-results/out/both").read_bytes() == data * 2


def test_a_terminal_carries_keys_sizes_and_ctrl_c(runner, sleeper):
    text = f"""
        stty size; read -p 'name? ' name; echo "hello $name"
        before=$(stty size); echo waiting
        for _ in $(seq 1200); do [ "$(stty size)" = "$before" ] || break; sleep 0.1; done; stty size
        trap 'exit 5' INT; {sleeper}
    """
    with runner.terminal("run", "--interactive", text, rows=31, columns=91) as terminal:
        terminal.wait_for(re.compile(r"3\d [89]\d(.|\n)*name\?"))
        terminal.send("café" + ENTER)
        terminal.wait_for(re.compile(r"hello café(.|\n)*waiting"))
        terminal.process.setwinsize(55, 75)
        terminal.wait_for(re.compile(r"5\d 7\d"))
        sleeper.wait_until_running()
        terminal.send(CTRL_C)
        assert terminal.wait_for_exit() == 5


def test_output_cannot_pass_for_an_event(runner):
    status, report = runner.report(f"echo '{ENDED}'; exit 9")
    assert (status, report["output"]) == (9, ENDED + "\n")


def test_a_paste_cannot_write_to_the_supervisors_stream(runner):
    status, report = runner.report(f"frame='{ENDED}'; {FORGERY} exit 9")
    assert (status, report["exit_code"]) == (9, 9)


def test_the_longest_text_runs_whole(runner):
    ending = "\necho whole\n"
    result = runner.run(stdin="#" + "\x01" * (2**20 - 1 - len(ending)) + ending)
    assert (result.returncode, result.stdout) == (0, "whole\n")


def test_bytes_that_are_not_utf8_reach_the_shell_unchanged(runner):
    assert runner.run(stdin="printf %s \udcff | od -An -tx1").stdout.strip() == "ff"


def test_finishing_ends_what_went_to_the_background(runner, sleeper):
    wait_for_it = "until grep -qx sleep /proc/[0-9]*/comm; do :; done 2>/dev/null"
    assert runner.output(f"(setsid {sleeper} &); {wait_for_it}; echo detached") == "detached\n"
    assert not sleeper.pids()


def test_a_time_out_ends_the_box(runner, sleeper):
    status, report = runner.report("--timeout", 1, f"trap '' TERM INT HUP; {sleeper}")
    assert (status, report["status"], report["exit_code"]) == (124, "timed-out", None)
    assert not sleeper.pids()


def test_the_time_out_holds_while_nobody_reads(runner, sleeper):
    with runner.start("run", "--timeout", 5, f"{sleeper} & seq 500000; wait") as process:
        sleeper.wait_until_running()
        sleeper.wait_until_gone()
        _, said = process.communicate()
        assert process.returncode == 124, said


@pytest.mark.parametrize(
    ("blow", "status"), [(signal.SIGINT, 130), (signal.SIGHUP, -signal.SIGHUP), (signal.SIGKILL, -9)]
)
def test_the_box_does_not_outlive_its_client(runner, sleeper, blow, status):
    with runner.start("run", "--timeout", 3000, f"setsid {sleeper}") as process:
        sleeper.wait_until_running()
        process.send_signal(blow)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == status
        if blow != signal.SIGINT:
            as_time_passes(runner)
        sleeper.wait_until_gone()


def test_a_reader_that_leaves_ends_the_box(runner, sleeper):
    text = f"{sleeper} & for n in $(seq 3000); do echo $n; sleep 0.1; done"
    with runner.start("run", text) as process:
        sleeper.wait_until_running()
        process.stdout.close()
        assert process.wait() == 141
        sleeper.wait_until_gone()


PROJECT = r"""
mkdir -p src/old "a b/in" node_modules/left; echo one >src/a.py; echo gone >src/old/b.py; echo x >"a b/in/x"
printf 'node_modules\n.env\n' >.gitignore; echo KEY=hunter2 >.env; echo module >node_modules/left/pad.js
git init -q; git add .; git -c user.name=Test -c user.email=test@example.invalid commit -qm first
echo uncommitted >>src/a.py; seq 900000 | gzip -1 >data.gz
"""
CODEMOD = r"""set -e; cd ../..
sed -i s/one/two/ src/a.py; git mv src/old src/new; chmod +x src/a.py; ln -s a.py src/link; rm "a b/in/x"
cat data.gz data.gz >$'odd\n\xff.bin'; mkdir empty
"""


@pytest.fixture
def shop(runner):
    """A project, with the command line standing in one of its folders."""
    (folder := runner.home / "shop").mkdir()
    shell(PROJECT, folder)
    owner = runner.home.stat()
    subprocess.run(["chown", "-hR", f"{owner.st_uid}:{owner.st_gid}", folder], check=True)
    runner._popen["cwd"] = folder / "a b/in"
    return folder


def outside_git(folder):
    return {path: state for path, state in snapshot(folder).items() if path.split("/")[0] != ".git"}


def test_a_paste_works_on_a_copy_of_the_project_and_only_apply_touches_the_real_one(runner, shop, tmp_path):
    subprocess.run(["cp", "-r", shop, real := tmp_path / "real"], check=True)
    shell(CODEMOD, real / "a b/in")
    before = snapshot(shop)
    look = "pwd; git log --format=%s; git status -s ../../src; grep -rs hunter2 ../.. ~; ls ../../.env\n"
    tried = runner.run("--project", "--yes", "--json", look + CODEMOD)
    assert tried.returncode == 0, tried
    report = json.loads(tried.stdout)
    assert report["output"] == ("/work/shop/a b/in\nfirst\n M ../../src/a.py\n../../.env\n")
    assert any(file["path"].endswith("src/a.py") and file["change"] == "modified" for file in report["files"])
    assert snapshot(shop) == before
    applied = runner("apply", "--yes")
    assert applied.returncode == 0, applied
    assert outside_git(shop) == outside_git(real)


def test_a_project_and_a_terminal_go_together(runner, shop):
    text = "read -p 'name? ' name; echo $name >x"
    with runner.terminal("run", "--project", "--yes", "--interactive", text) as terminal:
        terminal.wait_for("name?")
        terminal.send("typed" + ENTER)
        assert terminal.wait_for_exit() == 0
    assert runner("apply", "--yes").returncode == 0
    assert (shop / "a b/in/x").read_text() == "typed\n"
