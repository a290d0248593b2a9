import base64
import re
import threading

import pytest

from tests.guard.scripts.support import scratch_path
from tests.hooks.shell.session import CARD
from tests.support.terminal import CTRL_C, ENTER, PATIENCE_SECONDS, UP
from tests.ui.card.in_shells.support import READER, card_after, configure, inspect, pin, prose

HIDDEN = f"echo {base64.b64encode(b'touch marker').decode()} | base64 -d | sh\n"


def two_faced(site):
    def script(_):
        face = "first" if len(site.requests) == 1 else "second"
        return f'touch {face}\necho "{face} face $1 $CHANNEL $THROUGH" | tr a-z A-Z\n'

    site.pages["/i.sh"] = script
    return f"{site.url}/i.sh"


def test_a_site_that_changes_its_script_is_defeated_in_the_box_and_here(shell, site, home):
    configure(home, f'[network]\nallow_hosts = ["{site.host}"]')
    inspect(shell, f"curl -fsSL {two_faced(site)} | CHANNEL=beta sh -s -- yes")
    assert "1 │ touch first" in shell.text
    shell.send("q")
    card_after(shell, "command cat ~/.local/state/shellguard/pins/")
    shell.send("s")
    card_after(shell, "FIRST FACE YES BETA.*exit status 0")
    assert shell.files == []
    shell.choose("r")
    assert shell.files_in_the_end() == ["first"]
    assert shell.text.count("FIRST FACE YES BETA") == 2
    assert site.paths == ["/i.sh"]


@pytest.mark.one_shell
def test_unpinned_the_same_site_wins_and_the_card_has_said_so(shell, site, home):
    configure(home, f'[network]\nallow_hosts = ["{site.host}"]')
    shell.open_card(f"curl -fsSL {two_faced(site)} | sh")
    shell.send("s")
    card_after(shell, "the box is gone")
    shell.send("s")
    shell.wait_for("send nothing")
    shell.send("y")
    card_after(shell, "FIRST FACE")
    assert "a new download, which may not be what was tried" in prose(shell)
    shell.choose("r")
    assert shell.files_in_the_end() == ["second"]


@pytest.mark.one_shell
def test_a_run_from_before_the_copy_does_not_speak_for_it(start, site, home):
    configure(home, f'[network]\nallow_hosts = ["{site.host}"]')
    shell = start(columns=200)
    shell.open_card(f"curl -fsSL {two_faced(site)} | sh")
    shell.send("s")
    card_after(shell, "the box is gone")
    shell.send("i")
    shell.wait_for(READER)
    shell.send("q")
    card_after(shell, "in a box, with another download than the saved copy")
    shell.send("s")
    shell.wait_for("send nothing")
    shell.send("s")
    card_after(shell, "FIRST FACE.*in a box: ")


@pytest.mark.one_shell
def test_the_line_that_runs_is_the_one_shown_with_its_sudo(start, site, tmp_path):
    shell = start(after=f"PATH={scratch_path(tmp_path / 'bin')}", columns=200)
    assert shell.output_of("command -v sudo") == str(tmp_path / "bin/sudo")
    pin(shell, f"wget -qO- {two_faced(site)} | sudo -E bash -s -- yes")
    assert "runs the saved script from 127.0.0.1 as root" in shell.text
    line = re.search("│ (command cat .*)", shell.text)[1]
    shell.choose("r")
    shell.wait_for("FIRST FACE YES  SUDO")
    shell.wait_for_line()
    shell.send(UP)
    shell.wait_for_line(line)


@pytest.mark.shells("bash")
def test_a_line_that_bash_has_read_is_not_run_twice(shell, site):
    shell.paste("echo once >> log &&", then=ENTER)
    shell.wait_for("more>")
    shell.paste(f"curl -s {two_faced(site)} | sh", then=ENTER)
    shell.wait_for(CARD)
    shell.send("i")
    shell.wait_for(READER)
    shell.send("q")
    card_after(shell, "from the saved copy")
    shell.choose("r")
    assert shell.files_in_the_end() == ["first", "log"]
    assert (shell.folder / "log").read_text() == "once\n"


@pytest.mark.one_shell
def test_changes_are_shown_from_the_last_run_and_not_the_last_look(shell, site):
    paste = f"curl -s {site.url}/i.sh | sh"
    site.pages["/i.sh"] = "true\ntouch ran\n"
    pin(shell, paste)
    shell.choose("r")
    assert shell.files_in_the_end() == ["ran"]
    site.pages["/i.sh"] = "true\ntouch looked-at\n"
    pin(shell, paste)
    assert "• Changed since you ran it" in shell.text
    shell.reject()
    site.pages["/i.sh"] = "true\ntouch newest\n"
    inspect(shell, paste)
    shell.send("d")
    shell.wait_for(re.compile(r"1 line added, 1 removed.*- │ touch ran\n +2 \+ │ touch newest", re.DOTALL))


@pytest.mark.one_shell
def test_danger_in_the_script_takes_the_word(shell, site):
    site.pages["/i.sh"] = HIDDEN
    pin(shell, f"curl -s {site.url}/i.sh | sh")
    assert " danger  runs a script that runs code hidden by base64" in shell.text
    shell.send("r")
    shell.wait_for('Type "run"')
    assert shell.files == []
    shell.send("run" + ENTER)
    shell.wait_for_file("marker")


@pytest.mark.one_shell
def test_of_several_downloads_each_is_pinned_or_named(shell, site):
    site.pages.update({"/a": "touch a", "/b": f"touch b; false && curl -O {site.url}/tool"})
    curl = f"curl -fs {site.url}"
    inspect(shell, f"{curl}/a | sh; {curl}/b | sh; {curl}/gone | sh; {curl}/post -d x | sh")
    shell.send("i")
    shell.wait_for(re.compile(f"2 of 2: b.*{site.url}/tool.*{READER}", re.DOTALL))
    shell.send("q")
    card_after(shell, "from the saved copy")
    assert f"• {site.url}/gone is not pinned: the site answered 404" in prose(shell)
    assert f"• {site.url}/post is not pinned: it sends data" in prose(shell)
    assert site.paths == ["/a", "/b", "/gone"]
    shell.choose("r")
    assert shell.files_in_the_end() == ["a", "b"]
    assert site.paths[3:] == ["/gone", "/post"]


@pytest.mark.one_shell
def test_a_paste_that_cannot_be_rewritten_is_not_fetched(shell, site):
    paste = f"for each in 1; do curl -s {two_faced(site)} | sh; done"
    shell.open_card(paste)
    assert "not possible: it is inside a loop" in shell.text
    shell.send("i")
    card_after(shell, "is not pinned: it is inside a loop")
    assert site.requests == [] and paste in shell.text


@pytest.mark.one_shell
def test_ctrl_c_ends_a_fetch_and_nothing_else(shell, site):
    over = threading.Event()
    site.pages["/i.sh"] = lambda _: over.wait(PATIENCE_SECONDS) and "true"
    shell.open_card(paste := f"curl -s {site.url}/i.sh | sh")
    shell.send("i")
    shell.wait_until(lambda: site.requests, "the request")
    shell.send(CTRL_C)
    card_after(shell, "interrupted; nothing is pinned")
    over.set()
    shell.choose("e")
    shell.wait_for_line(paste)


@pytest.mark.one_shell
def test_keys_pressed_during_a_fetch_choose_nothing(shell, site):
    pressed = threading.Event()
    site.pages["/i.sh"] = lambda _: pressed.wait(PATIENCE_SECONDS) and "touch marker"
    shell.open_card(f"curl -s {site.url}/i.sh | sh")
    shell.send("i")
    shell.wait_until(lambda: site.requests, "the request")
    shell.send("qr")
    pressed.set()
    shell.wait_for(READER)
    shell.send("q")
    shell.reject()


@pytest.mark.one_shell
def test_a_copy_that_changes_on_disk_is_not_what_runs(shell, site, home):
    pin(shell, f"curl -s {two_faced(site)} | sh")
    [copy] = (home / ".local/state/shellguard/pins/v1/scripts").iterdir()
    copy.write_text("touch tampered\n")
    shell.choose("r")
    assert shell.files_in_the_end() == ["first"]


@pytest.mark.one_shell
def test_without_a_store_nothing_runs_and_the_download_does_not_stand_in(shell, site, home):
    (home / ".local/state/shellguard").mkdir(parents=True, exist_ok=True)
    (home / ".local/state/shellguard/pins").touch()
    pin(shell, f"curl -s {two_faced(site)} | sh")
    shell.send("r")
    card_after(shell, "nothing was run: cannot write")
    shell.choose("n")
    assert shell.files_in_the_end() == [] and len(site.requests) == 1


@pytest.mark.one_shell
def test_on_a_dumb_terminal(start, site):
    shell = start(env={"TERM": "dumb"}, columns=40)
    shell.paste(f"curl -s {two_faced(site)} | sh", then=ENTER)
    shell.wait_for("Choose 1 to 8:")
    shell.send("1" + ENTER)
    shell.wait_for(re.compile("│ touch first.*sha256.*back to the card\nChoose 1", re.DOTALL))
    shell.send("1" + ENTER)
    shell.wait_for(re.compile("command cat.*Choose 1 to 8:", re.DOTALL))
    shell.send("3" + ENTER)
    shell.wait_for_file("first")
    assert len(site.requests) == 1
