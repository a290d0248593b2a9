"""The shells' side of asking a resident checker, against one that does as each test says."""

import os
import re
import select
import shutil
import signal
from contextlib import suppress
from pathlib import Path

import pytest

from tests.hooks.shell.session import CARD, HINT
from tests.support.terminal import CTRL_C, ENTER, PASTE_END

CAUTION = "stop\tcaution  is what the stand-in says\n"


def setting(name, variable, value):
    return f"set -g {variable} {value}" if name == "fish" else f"{variable}={value}"


def descriptors(shell):
    """What the shell has open in the resident's folder."""
    links = (f"/proc/{shell.process.pid}/fd/{number}" for number in range(64))
    return [os.readlink(link) for link in links if "slot-" in os.path.realpath(link)]


def test_a_routine_paste_is_asked_about_once_and_starts_no_python(asking, name, resident):
    shell = asking(env={"SHOWN": "a b\n'$c"}, before=setting(name, "HIDDEN", "1"))
    shell.paste("touch 'é\\ %s'\ntrue")
    shell.wait_until(lambda: resident.requests, "the check")
    shell.send(ENTER)
    assert shell.wait_until(lambda: shell.files, "the file") == ["é\\ %s"]
    assert shell.output_of("jobs 2>/dev/null | grep -v 'no jobs'") == ""
    ((words, *rest, _, _),) = resident.requests
    assert words.startswith(f"check {name}") and "--typed" not in words
    assert rest == [str(shell.folder), ["SHOWN=a b\n'$c"], "touch 'é\\ %s'\ntrue"]
    assert (shell.processes_started, descriptors(shell)) == (0, [])


def test_only_a_line_without_a_paste_counts_as_typed(asking, resident):
    shell = asking(guard="all")
    shell.output_of("true")
    shell.paste("touch pasted", then=ENTER)
    shell.wait_for_file("pasted")
    assert ["--typed" in request.words for request in resident.requests] == [True, False]

    shell.replace_checker('cat > /dev/null; echo "$*" >> ~/asked; [ "$4" = card ] && echo run || echo stop')
    shell.output_of("true")
    shell.paste("touch again", then=ENTER)
    shell.wait_for_file("again")
    asked = (shell.home / "asked").read_text().splitlines()
    assert ["--typed" in line for line in asked] == [True, True, False, False]  # a check and a card each


@pytest.mark.shells("bash", "zsh")
def test_the_hint_gives_way_when_more_of_the_paste_follows(asking, resident):
    def answer(request):
        if len(resident.requests) == 1:  # so the rest comes after the first question, and with no pause
            os.write(shell.process.child_fd, f"; touch marker\r{PASTE_END}".encode())
            return "pass\tnote  on the first part\n"
        return CAUTION

    shell = asking()
    resident.answer = answer
    shell.paste("true")
    shell.wait_for("caution  is what")
    assert [request.text for request in resident.requests] == ["true", f"true{PASTE_END}; touch marker\n"]
    assert "note" not in shell.text and shell.files == []


def test_an_answer_does_not_follow_the_line_to_another_folder(asking, name, resident):
    key = {
        "bash": r"""bind -x '"\C-t": cd ..'""",
        "zsh": "up() { cd .. }; zle -N up; bindkey '^T' up",
        "fish": r"bind \ct 'cd ..'",
    }[name]
    shell = asking(before=key)
    shell.paste("touch moved")
    shell.wait_for_line("touch moved")
    shell.wait_until(lambda: len(resident.heads) == 1 + (name == "fish"), "the check")
    shell.send("\x14" + ENTER)
    shell.wait_for_file("../moved")
    assert [request.directory for request in resident.requests] == [str(shell.folder), str(shell.home)]


@pytest.mark.shells("zsh")
def test_an_answer_does_not_follow_the_line_to_another_prompt(asking, resident):
    shell = asking()
    shell.paste("echo >> runs", then="\x1ba")  # accept-and-hold
    shell.wait_for_file("runs")
    shell.wait_for(re.compile("runs\n.*runs"))
    shell.send(ENTER)
    shell.wait_until(lambda: (shell.folder / "runs").read_text() == "\n\n", "the second run")
    assert len(resident.requests) == 2


@pytest.mark.shells("bash")
def test_an_answer_does_not_cover_the_text_in_another_case(asking, resident):
    shell = asking(before="shopt -s nocasematch")
    shell.paste("touch a")
    shell.wait_for_line("touch a")
    shell.send("\x7fA" + ENTER)
    shell.wait_for_file("A")
    assert [request.text for request in resident.requests] == ["touch a", "touch A"]


def test_an_answer_that_may_not_last_is_asked_for_again_at_enter(asking, resident, risky):
    shell = asking()
    resident.answer = lambda _: (
        CAUTION if resident.requests[1:] else "pass-for-now\tcaution  remembered for now\n"
    )
    shell.paste(risky)
    shell.wait_for("remembered for now")
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.reject()


@pytest.mark.shells("bash")
def test_a_read_only_name_does_not_turn_checks_off_in_silence(asking, resident):
    shell = asking()
    shell.paste("readonly name=tool", then=ENTER)
    shell.wait_until(lambda: shell.text.endswith("tool\nready>"), "the next prompt")
    shell.paste("touch one\ntouch two")
    shell.wait_for("this paste is not checked")
    shell.wait_for_line("touch one\ntouch two")
    assert shell.files == []


@pytest.mark.shells("fish")
def test_a_helper_that_is_killed_leaves_no_signal_on_its_way(asking, resident):
    shell = asking(after="set -g __shellguard_resident_patience 1000")
    resident.greeting = None
    shell.paste("true")

    def line_of_descent():
        pids = [shell.process.pid]
        with suppress(OSError):
            while children := Path(f"/proc/{pids[-1]}/task/{pids[-1]}/children").read_text().split():
                pids.append(int(children[0]))
            return Path(f"/proc/{pids[-1]}/cmdline").read_text().endswith("sleep\x001000\0") and pids[1:]

    helper, watchdog, sleep = shell.wait_until(line_of_descent, "the watchdog to sleep")
    with open(os.pidfd_open(watchdog)) as ending:
        os.kill(helper, signal.SIGKILL)
        shell.wait_until(lambda: not Path(f"/proc/{helper}").exists(), "the helper to die")
        os.kill(sleep, signal.SIGKILL)
        shell.wait_until(lambda: select.select([ending], [], [], 0)[0], "the watchdog to end")
    assert not (resident.folder / "stalled").exists()  # which comes with the signal


def expect_the_cold_verdict(shell, risky):
    shell.paste(risky)
    shell.wait_for(HINT)
    shell.wait_for_line(risky)
    assert descriptors(shell) == []
    shell.send(ENTER)
    shell.reject()


FAULTS = {
    "never greets": {"greeting": None},
    "declines": {"greeting": "cold\n"},
    "never answers": {"answer": None},
    "stops in mid-line": {"answer": "pass\t"},
    "says nonsense": {"answer": "pass\n"},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_resident_costs_only_time(asking, name, resident, risky, fault):
    shell = asking(after=setting(name, "__shellguard_resident_patience", "1"))
    vars(resident).update(FAULTS[fault])
    expect_the_cold_verdict(shell, risky)
    assert not ("greeting" in FAULTS[fault] and resident.requests)
    if fault.startswith("never"):
        assert (resident.folder / "stalled").exists()
        assert len(resident.heads) == 1  # so it is waited for only once


def test_a_dead_resident_is_not_waited_for(asking, name, resident, risky):
    shell = asking(after=setting(name, "__shellguard_resident_patience", "100"))
    resident.die()
    expect_the_cold_verdict(shell, risky)


def test_a_paste_with_more_bytes_than_there_is_room_for_is_not_sent(asking, resident, risky):
    shell = asking()
    shell.paste(f"true {'日' * 1400}; {risky}", then=ENTER)
    shell.wait_for(CARD)
    assert resident.heads == []


def loosen(folder):
    folder.chmod(0o750)


def link(folder):
    folder.symlink_to(folder.rename(folder.with_name("elsewhere")))


def give_away(folder):
    os.chown(folder, 65534, 65534)


def give_away_pipes(folder):
    for pipe in folder.glob("*/ask"):
        give_away(pipe)


def remove_pipes(folder):
    for pipe in folder.glob("*/ask"):
        pipe.unlink()


def take_every_slot(folder):
    for slot in folder.glob("slot-*"):
        (slot / "taken").touch()


@pytest.mark.parametrize("spoil", [loosen, link, give_away, give_away_pipes, remove_pipes, take_every_slot])
def test_nothing_is_sent_through_a_folder_that_is_not_as_it_should_be(asking, resident, spoil):
    if spoil.__name__.startswith("give") and os.geteuid():
        pytest.skip("only root can give a file away")
    shell = asking()
    shell.replace_checker("cat > /dev/null; echo stop; echo caution  from the cold path", keep_resident=True)
    spoil(resident.folder)
    shell.paste("true secret")
    shell.wait_for("from the cold path")
    assert resident.heads == []
    files = [path for path in resident.runtime.rglob("*") if path.is_file()]
    assert [path for path in files if b"secret" in path.read_bytes()] == []


def test_a_folder_that_vanishes_in_mid_request_hangs_nothing(asking, name, resident, risky):
    shell = asking(after=setting(name, "__shellguard_resident_patience", "1"))
    shell.replace_checker("cat > /dev/null; echo stop; echo caution  from the cold path", keep_resident=True)
    resident.answer = lambda _: shutil.rmtree(resident.folder)
    shell.paste("true")
    shell.wait_for("from the cold path")


@pytest.mark.parametrize("waits_for", ["greeting", "answer"])
def test_ctrl_c_while_waiting_leaves_nothing_behind(asking, resident, risky, waits_for):
    shell = asking()
    usual = getattr(resident, waits_for)
    setattr(resident, waits_for, None)
    shell.paste(risky)
    shell.wait_until(lambda: resident.heads if waits_for == "greeting" else resident.requests, "the question")
    setattr(resident, waits_for, usual)
    resident.answer = CAUTION
    shell.send(CTRL_C)
    shell.wait_until(lambda: shell.text.endswith("#") or shell.send(" #"), "keys to be heard again")
    shell.send(ENTER)  # fish 4 keeps the line, and bash 4.4 heeds no Ctrl-C until the next Enter
    shell.wait_until(lambda: CARD.search(shell.text) or shell.text.endswith("ready>"), "an end to it")
    shell.interrupt()
    assert shell.output_of("touch old; echo new > old; cat old >&2") == "new"
    assert (shell.files, descriptors(shell)) == (["old"], [])
    shell.open_card(risky)


@pytest.mark.shells("fish")
def test_a_helper_that_dies_of_ctrl_c_leaves_the_line_guarded(asking, risky):
    helper = "[ -e ~/waiting ] || { true >~/waiting; exec sleep 20; }"
    shell = asking(after=f"set -g __shellguard_client '{helper}'")
    shell.paste(risky)
    shell.wait_for_file("../waiting")
    shell.send(CTRL_C)
    shell.wait_until(lambda: shell.text.endswith("#") or shell.send(" #"), "keys to be heard again")
    shell.send(ENTER)
    shell.reject()


@pytest.mark.parametrize("clobbers", [True, False])
@pytest.mark.shells("bash", "zsh")
def test_the_users_noclobber_stays_as_it_was(asking, resident, clobbers):
    shell = asking(before="" if clobbers else "set -o noclobber")
    shell.paste("[[ -o noclobber ]] && touch on || touch off", then=ENTER)
    shell.wait_for_file("off" if clobbers else "on")
    assert len(resident.requests) == 1
