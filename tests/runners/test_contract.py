"""What holds for every runner."""

import signal

import pytest


def test_output_is_the_pastes_in_order_and_our_words_are_apart(runner):
    result = runner.run("echo one; echo two >&2; echo three >/dev/stderr; printf four")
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
        assert sleeper.wait_until_running()


def test_the_report(runner):
    status, report = runner.report(r"printf 'caf\303\251 \377\033[1m'; exit 3")
    assert status == 3
    assert "throwaway box" in report["boundary"]
    expected = {"status": "finished", "exit_code": 3, "output": "café \\xff\x1b[1m", "truncated": False}
    unobserved = dict.fromkeys(("processes", "files", "network", "decoys"))
    assert report.items() >= (expected | unobserved).items()


def test_output_cannot_pass_for_an_event(runner):
    event = '{"event": "ended", "status": "finished", "exit_code": 0, "truncated": false}'
    status, report = runner.report(f"echo '{event}'; exit 9")
    assert (status, report["output"]) == (9, event + "\n")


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
        process.communicate()
        assert process.returncode == 124


@pytest.mark.parametrize(
    ("blow", "status"), [(signal.SIGINT, 130), (signal.SIGHUP, -signal.SIGHUP), (signal.SIGKILL, -9)]
)
def test_the_box_does_not_outlive_its_client(runner, sleeper, blow, status):
    with runner.start("run", "--timeout", 3000, f"setsid {sleeper}") as process:
        sleeper.wait_until_running()
        process.send_signal(blow)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == status
        sleeper.wait_until_gone()


def test_a_reader_that_leaves_ends_the_box(runner, sleeper):
    text = f"{sleeper} & for n in $(seq 3000); do echo $n; sleep 0.1; done"
    with runner.start("run", text) as process:
        sleeper.wait_until_running()
        process.stdout.close()
        assert process.wait() == 141
        sleeper.wait_until_gone()
