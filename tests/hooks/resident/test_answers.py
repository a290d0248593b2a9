"""The resident says what the cold path would say, or says `cold`."""

import json
import os
import pty
import subprocess
import tty
from itertools import cycle

import pytest

from shellguard.analysis.analyser import analyse
from shellguard.analysis.effects.vocabulary import Deletes
from shellguard.analysis.rules import judge
from shellguard.analysis.text import Dialect
from shellguard.guard.trust import approve_policy, remember_command
from tests.hooks.resident.support import CHECK, CHECKOUT, RISKY, as_sent, configure, until

WAYS = ["check bash", "check zsh --no-comments", "check fish", "check bash --typed", "check zsh --comments"]
WAYS = [f"{words} --names" for words in WAYS]
# The cold path's own entry, many times in one process.
COLD_FOR_EACH = """
import io, json, sys
from shellguard.cli import main
answers = []
for words, text in json.load(sys.stdin):
    sys.argv[1:] = ["hook", *words.split()]
    sys.stdin = io.TextIOWrapper(io.BytesIO(text.encode(errors="surrogateescape")))
    sys.stdout = io.TextIOWrapper(io.BytesIO())
    assert main() == 0
    answers.append(sys.stdout.buffer.getvalue().decode())
json.dump(answers, sys.__stdout__)
"""
STRICT = 'version = 1\n[levels]\ninstalls-package = "danger"\n'
INSTALL = "pip install git+https://github.com/org/tool"


def agreed(resident, text, words=CHECK):
    answer = resident.warm(text, words)
    assert answer == resident.cold(text, words)
    return answer


def deletes_outside_home(text):
    """A look at this machine's own files is slow, and they change from one look to the next."""
    effects = analyse(text, Dialect("bash"), judge).all_effects
    return any(isinstance(each, Deletes) and each.path.startswith(("/", "..")) for each in effects)


def test_every_text_of_the_corpus_gets_the_cold_answer(resident):
    lines = [
        line for file in CHECKOUT.glob("tests/corpus/*.jsonl") for line in file.read_bytes().splitlines()
    ]
    cases = [(words, json.loads(line)["text"]) for words, line in zip(cycle(WAYS), sorted(lines))]
    cases = [(words, text) for words, text in cases if not deletes_outside_home(text)]
    argv = [resident.copy.python, "-EPc", COLD_FOR_EACH]
    sent = json.dumps([(words, as_sent(text, words)) for words, text in cases])
    cold = json.loads(subprocess.check_output(argv, input=sent.encode(), start_new_session=True))
    assert len(cases) > 800
    assert {answer[:4] for answer in cold} == {"pass", "stop"}
    for (words, text), answer in zip(cases, cold, strict=True):
        may_need_look_alikes = not text.isascii() or "xn--" in text  # a table too large for the resident
        allowed = [answer.replace("\n", "\t"), *["cold"] * may_need_look_alikes]
        assert resident.warm(text, words) in allowed, text


def test_odd_bytes_arrive_whole(resident):
    assert agreed(resident, "") == "pass\t"
    for start in ("true\0\0", "\0", "echo \udcff\udcfe", "true\0end\0", "\n\n\t", "echo " + "é" * 7000):
        assert agreed(resident, f"{start}\n{RISKY}").startswith("stop\t")


def test_comments_count_as_the_shell_says(resident):
    text = f"true # ; {RISKY}"
    assert agreed(resident, text, "check zsh --comments").startswith("pass")
    assert agreed(resident, text, "check zsh --no-comments").startswith("stop")


def test_the_hint_suits_the_terminal_of_the_shell_that_asks(resident, monkeypatch):
    hints = {agreed(resident, RISKY)}
    monkeypatch.setenv("NO_COLOR", "1")
    hints.add(agreed(resident, RISKY))
    monkeypatch.delenv("TERM")
    hints.add(agreed(resident, RISKY))
    assert len(hints) == 3
    assert resident.warm(RISKY, columns=20) == "stop\tcaution  downloads…"


def test_changed_settings_count_at_once(resident, home):
    pid = resident.pid
    assert agreed(resident, "ls").startswith("pass")
    configure(home, 'threat_model = "paranoid"')
    assert agreed(resident, "ls").startswith("stop")
    assert agreed(resident, "ls", "check bash --typed").startswith("pass")
    assert resident.pid == pid


def test_settings_are_those_of_the_shell_that_asks(resident, home, monkeypatch):
    configure(home / "other", 'threat_model = "paranoid"')
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "other/.config"))
    assert agreed(resident, "ls").startswith("stop")
    monkeypatch.delenv("XDG_CONFIG_HOME")
    assert agreed(resident, "ls").startswith("pass")


def test_a_policy_counts_while_its_variable_names_it(resident, home, monkeypatch):
    (home / "policy.toml").write_text(STRICT)
    monkeypatch.setenv("SHELLGUARD_POLICY", str(home / "policy.toml"))
    assert agreed(resident, INSTALL).startswith("stop")
    monkeypatch.delenv("SHELLGUARD_POLICY")
    assert agreed(resident, INSTALL).startswith("pass")


def test_a_repository_policy_follows_approval_folder_and_edits(resident, home, monkeypatch):
    policy = home / "my repo/.shellguard.toml"
    policy.parent.mkdir()
    policy.write_text(STRICT)
    monkeypatch.chdir(policy.parent)
    assert "trust approve" in resident.warm("ls")  # which is said only once
    assert agreed(resident, INSTALL).startswith("pass")
    approve_policy(policy, policy.read_bytes())
    assert agreed(resident, INSTALL).startswith("stop")
    monkeypatch.chdir(home)
    assert agreed(resident, INSTALL).startswith("pass")
    monkeypatch.chdir(policy.parent)
    policy.write_text(f"{STRICT}# edited\n")
    assert "changed" in agreed(resident, "ls")


def test_a_remembered_command_passes_at_once_and_in_the_shells_time_zone(resident, monkeypatch):
    text = "git reset --hard"
    assert agreed(resident, text).startswith("stop")
    remember_command(text, "bash", 3600)
    for zone in ("AAA-7", "BBB+5"):
        monkeypatch.setenv("TZ", zone)
        assert agreed(resident, text).startswith("pass")


def test_the_resident_asks_for_the_variables_that_a_verdict_needs(resident, monkeypatch):
    text = "psql -c 'drop table users'"
    assert "danger" not in agreed(resident, text)
    monkeypatch.setenv("PGHOST", "db.prod.example.com")
    assert "danger" in agreed(resident, text)


def test_only_a_pass_that_rests_on_the_place_is_for_now(resident):
    assert agreed(resident, "ls -l | wc").startswith("pass\t")
    assert agreed(resident, "echo one > new-file").startswith("pass-for-now\t")


def test_an_older_hook_gets_no_lowered_verdict_and_no_question(resident, home):
    subprocess.run(["git", "init", "-q", home], check=True)
    assert agreed(resident, "git clean -fd missing").startswith("pass-for-now\t")
    assert resident.cold("git clean -fd missing", "check bash").startswith("stop\t")
    assert resident.warm("psql -c 'drop table users'", "check bash") == "cold"
    assert agreed(resident, "echo one > new-file", "check bash").startswith("pass\t")


def test_paths_are_not_guessed_at_in_another_encoding(resident, home, monkeypatch):
    monkeypatch.setenv("LC_ALL", "de_DE.ISO-8859-1")
    assert resident.warm("ls") == "pass\t"
    monkeypatch.setenv("PLACE", "büro")
    assert resident.warm("ls $PLACE") == "cold"
    (home / "büro").mkdir()
    monkeypatch.chdir(home / "büro")
    assert resident.warm("ls") == "cold"


@pytest.mark.parametrize(
    "change",
    [{0: "check ksh"}, {0: "check bash --new"}, {0: "card bash"}, {1: "x"}, {1: "0"}, {2: "/"}, {2: "/none"},
     {3: "0"}, {3: "wide"}, {4: "no-value"}],
    ids=str,
)  # fmt: skip
def test_a_request_that_makes_no_sense_is_left_to_the_cold_path(resident, home, change):
    def ask(fields):
        with resident.conversation() as conversation:
            assert conversation.exchange(*fields.values(), "") == "ready"
            return conversation.finish("ls")

    sound = dict(enumerate(["check bash", str(os.getpid()), str(home), "80", f"HOME={home}"]))
    assert ask(sound | change) == "cold"
    assert ask(sound) == "pass\t"


def test_a_text_past_the_offered_room_is_never_judged_by_its_start(resident):
    with resident.conversation() as conversation:
        assert conversation.ask("check bash", "true\n" * (conversation.room // 5 + 9) + RISKY, 80) == "cold"


def test_a_shell_with_other_mounts_is_left_to_the_cold_path(resident, home):
    with subprocess.Popen(["unshare", "-Urm", "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        os.write(shell.stdin.fileno(), b"up\n")
        assert shell.stdout.readline() == b"up\n"
        with resident.conversation() as conversation:
            assert conversation.exchange("check bash", str(shell.pid), str(home), "80", "") == "ready"
            assert conversation.finish("ls") == "cold"


def test_listening_finds_the_rest_of_a_paste_and_leaves_it_there(resident):
    keys, terminal = pty.openpty()
    with open(keys, "wb", buffering=0) as keyboard, open(terminal, "rb", buffering=0) as shell:
        words = f"listen {os.ttyname(terminal)}"
        assert resident.warm("", words) == "cold"  # an unfinished line would not show
        tty.setraw(terminal)
        assert resident.warm("", words) == "quiet"
        keyboard.write(b"more\x1b[201~")
        until(lambda: resident.warm("", words) == "cold", "the kernel to pass the keys on")
        assert shell.read(99) == b"more\x1b[201~"
    assert resident.warm("", "listen /dev/null") == "cold"
