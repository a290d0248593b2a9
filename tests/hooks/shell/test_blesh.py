"""bash with ble.sh in place of readline. It starts slowly, so each test does several things.

To try another version, name its ble.sh in TEST_BLESH.
"""

import os
import re
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path

import pytest

from shellguard.hooks.shell.source import hook_for, sources_of
from tests.hooks.shell.builds import FETCHED, required
from tests.hooks.shell.residents import shared_runtime
from tests.hooks.shell.session import CARD, COULD_NOT_CHECK, HINT, LOAD_AGAIN, PROMPT, Session
from tests.support.terminal import CTRL_C, ENTER, ESCAPE, F9, PASTE_END, PASTE_START, UP

BLESH = os.environ.get("TEST_BLESH", FETCHED / "blesh/ble.sh")
LOAD = f"source {BLESH}"
CTRL_J, CTRL_O, CTRL_U, CTRL_Y, UNDO = "\n", "\x0f", "\x15", "\x19", "\x1f"
ORDERS = {
    "before the hook": {"before": LOAD},
    "after the hook": {"after": LOAD},
    "around the hook": {"before": f"{LOAD} --noattach", "after": "ble-attach"},
    "binding before it attaches": {"after": f"{LOAD} --noattach; ble-bind -f f5 bell; ble-attach"},
    "attached before the hook": {"before": f"{LOAD} --noattach; ble-attach"},
    "attached after the hook": {"after": f"{LOAD} --noattach; ble-attach"},
}
# With this, ble.sh copies readline's bindings before the hook hears of it.
BINDS_EARLY = "echo 'ble-bind -f f5 bell' > ~/.blerc"
LIST_KEYS = "list_keys() { for keymap in $2; do ble-bind -m $keymap -P; done | sort > ~/$1; }"


class BleSession(Session):
    def wait_for_line(self, line=""):
        """Up to the cursor: ble.sh puts a suggestion behind it, and its mode below."""
        wanted = "".join((PROMPT + line).split())
        self.wait_until(
            lambda: self.brackets_pastes and "".join(self._up_to_cursor.split()).endswith(wanted),
            f"the line {line!r}",
        )

    @property
    def _up_to_cursor(self):
        cursor, rows = self.screen.cursor, self.screen.display
        return "".join(rows[: cursor.y]) + rows[cursor.y][: cursor.x]

    @property
    def is_old(self):
        return self.output_of("echo $BLE_VERSION").startswith("0.3.")

    def wait_until_it_reads(self):
        """The first prompt comes early, and keys would pile up behind it."""
        self.send(":")
        self.wait_for_line(":")
        self.enter()
        self.wait_for_line()

    def expect_the_card(self, keys):
        self.send(keys)
        self.reject()


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    """To fill it takes ble.sh several seconds."""
    return tmp_path_factory.mktemp("blesh")


@pytest.fixture
def start_blesh(home, cache, request):
    with ExitStack() as sessions:

        def start(program="bash", *, env=None, waits=True, **options):
            required(BLESH)
            env = {"USER": "tester", "XDG_CACHE_HOME": str(cache)} | (env or {})
            runtime = None if "cold" in request.fixturenames else shared_runtime()
            shell = sessions.enter_context(
                BleSession("bash", required(program), home, env=env, runtime=runtime, **options)
            )
            if waits:
                shell.wait_for_line()
            return shell

        yield start


def expect_the_core(shell, risky):
    """From the first prompt on."""
    shell.paste(risky)
    shell.wait_for(HINT)
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.choose("e")
    shell.wait_for_line(risky)
    shell.expect_the_card(ENTER)
    shell.send(risky)
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.wait_for(CARD)
    shell.choose("r")
    shell.wait_for_file("marker")
    (shell.folder / "marker").unlink()
    assert "shellguard:" not in shell.text


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("version", ["bash", FETCHED / "bash-5.3/bin/bash"], ids=["bash", "bash-5.3"])
def test_pastes_are_checked_in_each_load_order(start_blesh, risky, version, order):
    expect_the_core(start_blesh(version, **ORDERS[order]), risky)


@pytest.mark.parametrize("order", ["after the hook", "around the hook"])
def test_pastes_are_checked_in_bash_4(start_blesh, risky, order):
    expect_the_core(start_blesh(FETCHED / "bash-4.4/bin/bash", **ORDERS[order]), risky)


def test_typed_and_recalled_lines_start_no_process(start_blesh, risky, cold):
    shell = start_blesh(before=LOAD)
    shell.wait_until_it_reads()
    shell.type_keys(risky + ENTER)
    shell.wait_for_file("marker")
    (shell.folder / "marker").unlink()
    shell.wait_for_line()
    shell.send(UP)
    shell.wait_for_line(risky)
    shell.send(ENTER)
    shell.wait_for_file("marker")

    shell.start_waiting()
    shell.send(f"ls -a{ENTER}pwd{ENTER}")
    shell.wait_for("pwd")
    shell.end_waiting()
    shell.wait_for(re.compile(f"^{shell.folder}$", re.MULTILINE))

    shell.type('read -ep "name? " name; echo "$name" >heard')
    shell.send(ENTER)
    shell.wait_for(re.compile(r"^name\?", re.MULTILINE))
    shell.paste("hunter2 hunter2", then=ENTER)
    shell.wait_for_file("heard")
    assert shell.output_of("cat heard") == "hunter2 hunter2"
    assert shell.processes_started == 0


def test_typed_keys_that_queue_are_no_paste(start_blesh, cold):
    slow = """function ble/widget/slow { ble/widget/self-insert; echo >~/stalled; read -r <~/gate; }
        ble-bind -f % slow; mkfifo ~/gate"""
    shell = start_blesh(before=LOAD, after=slow)
    shell.wait_until_it_reads()
    shell.type("echo ")
    started = time.monotonic()
    shell.send("%")
    shell.wait_until((shell.home / "stalled").exists)
    for key in "a >typed":
        time.sleep(0.01)
        shell.send(key)
    (shell.home / "gate").write_text("\n")
    shell.wait_for_line("echo %a >typed")
    if time.monotonic() - started > 0.45:
        pytest.skip("on so busy a machine the hook rightly has its doubts")
    shell.send(ENTER)
    shell.wait_for_file("typed")
    assert shell.processes_started == 0


def test_text_that_was_waiting_is_a_paste(start_blesh, risky):
    shell = start_blesh(before=f"mkfifo ~/gate; echo starting; cat ~/gate; {LOAD}", waits=False)
    shell.wait_for("starting")
    shell.send(risky + ENTER)
    shell.end_waiting()
    shell.reject()

    shell.start_waiting()
    shell.send(risky)
    shell.wait_for(re.compile(f"WAITING\n{re.escape(risky)}"))
    shell.end_waiting()
    shell.wait_for_line(risky)
    shell.expect_the_card(ENTER)

    shell.send(CTRL_J.join(["touch first", risky, "touch later", ""]))
    shell.reject()
    assert shell.files == ["first"]

    # ble.sh parses each of these by itself, so the here-document hides nothing.
    shell.expect_the_card(CTRL_J.join([": <<'END'", risky, "END", ""]))


def test_a_false_end_marker_hides_nothing_and_two_pastes_are_kept(start_blesh, risky):
    shell = start_blesh(before=LOAD)
    shell.expect_the_card(f"{PASTE_START}true{PASTE_END}{CTRL_J}{risky}{CTRL_J}{PASTE_END}")

    shell.paste("touch one", then=f"{ENTER}{PASTE_START}{risky}{PASTE_END}{ENTER}")
    shell.wait_for(f"touch one\n{risky}")  # ble.sh's own way with an Enter that has more behind it
    shell.send(CTRL_J)
    shell.wait_for(CARD)
    assert "danger" not in shell.text and shell.files == []
    shell.choose("r")
    shell.wait_for_file("marker")
    assert shell.files == ["marker", "one"]


def test_keys_behind_a_card_are_dropped_and_those_after_it_are_not(start_blesh, risky):
    stall = """mkfifo ~/gate; ble/function#advice after ble/widget/external-command \\
        '[[ -e ~/stalled ]] || { echo >~/stalled; read -r <~/gate; }'"""
    if "ble/function#advice" not in Path(required(BLESH)).read_text():
        pytest.skip("0.3 has no advice")
    shell = start_blesh(before=f"{LOAD}; {stall}")
    shell.send(CTRL_J.join([risky, "touch behind", ""]))
    shell.wait_for(CARD)
    shell.choose("n")
    shell.wait_until((shell.home / "stalled").exists)
    shell.send_blind(f"touch after{CTRL_J}")
    (shell.home / "gate").write_text("\n")
    shell.wait_for_file("after")
    assert shell.files_in_the_end() == ["after"]


def test_every_emacs_key_that_runs_the_line_or_brings_it_back_is_guarded(start_blesh, risky):
    shell = start_blesh(before=LOAD, env={"EDITOR": "true"})
    edits = [] if shell.is_old else ["\x18\x05"]
    for keys in [CTRL_J, CTRL_O, F9, *edits]:
        shell.paste(risky)
        shell.wait_for_line(risky)
        shell.expect_the_card(keys)

    shell.open_card(risky)
    shell.choose("n")
    shell.wait_for_line()
    shell.send(UNDO)
    shell.wait_for(PROMPT + risky)
    shell.expect_the_card(ENTER)

    shell.paste(risky, then=CTRL_U + ENTER)
    shell.output_of("true")
    shell.send(CTRL_Y)
    shell.wait_for_line(risky)
    shell.expect_the_card(ENTER)
    assert "curl" not in shell.output_of("history")


@pytest.mark.parametrize("keymap", ["emacs", "vi"])
def test_what_an_editor_saves_is_checked(start_blesh, risky, home, keymap):
    setup = "edit() { cp ~/saved $1; }; ble-bind -m vi_nmap -f 'C-x C-e' vi-command/edit-and-execute-command"
    shell = start_blesh(keymap=keymap, before=f"{LOAD}; {setup}", env={"EDITOR": "edit"})
    if shell.is_old:
        pytest.skip("0.3 opens no editor")

    def save(text):
        (home / "saved").write_text(text + "\n")
        shell.type("true")
        if keymap == "vi":
            shell.send(ESCAPE)
            shell.wait_until(lambda: not shell.text.endswith("-- INSERT --"), "normal mode")
        shell.send("\x18\x05")

    save(risky)
    shell.reject()
    save("touch routine\ntouch 'lines' !!")
    shell.wait_for_file("lines")
    save("")
    shell.wait_for_line()
    save(risky)
    shell.wait_for(CARD)
    shell.choose("r")
    assert shell.files_in_the_end() == ["!!", "lines", "marker", "routine"]


def test_vi_keys_are_guarded(start_blesh, risky):
    shell = start_blesh(keymap="vi", after=f"{BINDS_EARLY}; {LOAD}")
    expect_the_core(shell, risky)

    def leave_insert_mode():
        shell.send(ESCAPE)
        shell.wait_until(lambda: not shell.text.endswith("-- INSERT --"), "normal mode")

    shell.paste(risky)
    shell.wait_for_line(risky)
    leave_insert_mode()
    shell.send("dd")
    shell.wait_for_line()
    shell.send(ENTER)
    shell.wait_for(re.compile(r"-- INSERT --\Z"))
    shell.output_of("true")
    leave_insert_mode()
    shell.send("p")
    shell.wait_for(re.compile(rf"{re.escape(risky)}\s*(~\s*)?\Z"))
    shell.send(CTRL_J)
    shell.reject()


def test_what_is_checked_is_what_runs(start_blesh, risky, cold):
    download = risky.removesuffix(" | sh")
    shell = start_blesh(before=LOAD, after="ble-sabbrev SH='| sh'")
    shell.type_keys(f": {download}{ENTER}")
    shell.wait_for_line()
    shell.paste("!* | sh", then=ENTER)
    shell.wait_for_line(risky)
    shell.expect_the_card(ENTER)

    shell.paste("echo one >lines\necho '!!' !! >>lines", then=CTRL_J)
    shell.wait_for_file("lines")
    assert shell.output_of("cat lines; [[ $- == *H* ]] && echo on") == "one\n!! !!\non"

    if shell.output_of("bleopt edit_magic_accept=sabbrev 2>&- || echo old") != "old":
        shell.paste(f"{download} SH", then=ENTER)
        shell.reject()

    shell.open_card("touch “mended”")
    shell.choose("f")
    shell.wait_for_line('touch "mended"')
    shell.send(ENTER)
    shell.wait_for_file("mended")

    shell.replace_on_run("touch instead")
    shell.paste(risky, then=ENTER)
    shell.wait_for_file("instead")
    assert shell.files_in_the_end() == ["instead", "lines", "mended"]


def test_the_card_key_the_off_switch_and_a_broken_checker(start_blesh, risky, cold):
    shell = start_blesh(before=LOAD)
    shell.type("touch marker")
    shell.expect_the_card(F9)

    shell.paste("export SHELLGUARD=off", then=F9)
    shell.wait_for(CARD)
    shell.replace_checker("echo run")
    shell.choose("e")
    shell.wait_for_line("export SHELLGUARD=off")
    shell.send(ENTER)
    shell.wait_for("counts only when you type it")

    shell.replace_checker("exit 1")
    shell.paste("touch unchecked", then=CTRL_J * 2)
    shell.wait_for(COULD_NOT_CHECK)
    shell.wait_for_line("touch unchecked")
    assert shell.files == []
    shell.send(ENTER)
    shell.wait_for_file("unchecked")

    if not shell.is_old:
        shell.replace_checker("echo >~/hanging; exec sleep 100")
        shell.output_of("__shellguard_patience=100")
        shell.paste("true slowly")
        shell.wait_until((shell.home / "hanging").exists)
        shell.send(CTRL_C)
        shell.wait_for_line("true slowly")
        shell.send(CTRL_C)

    shell.output_of("export SHELLGUARD=off")
    shell.paste(risky, then=ENTER)
    shell.wait_for_file("marker")


def test_guard_all_checks_typed_lines(start_blesh, risky):
    shell = start_blesh(guard="all", after=f"{BINDS_EARLY}; {LOAD}")
    assert shell.output_of("echo routine") == "routine"
    shell.type(risky)
    shell.expect_the_card(ENTER)


@pytest.mark.parametrize(
    ("keymap", "settings"), [("emacs", "true"), ("vi", BINDS_EARLY)], ids=["emacs", "vi"]
)
def test_loaded_by_hand_it_has_none_of_our_keys_and_detaches_to_a_guarded_readline(
    start_blesh, risky, keymap, settings
):
    keymaps = "emacs" if keymap == "emacs" else "'vi_imap vi_nmap'"
    shell = start_blesh(keymap=keymap, before=f"{settings}; {LIST_KEYS}")
    shell.output_of("true")  # which binds the pairs of keys
    shell.open_card(risky)
    shell.choose("e")
    shell.interrupt()  # which leaves the keys that yank borrowed
    shell.type_keys(LOAD + ENTER)
    shell.wait_for_line()
    expect_the_core(shell, risky)
    shell.output_of(f"list_keys guarded {keymaps}")

    shell.type_keys(f"ble-detach{ENTER}")
    shell.wait_for(re.compile(r"stty sane;\Z"))
    shell.send(risky + ENTER)  # ble.sh has turned the markers off
    shell.wait_for(CARD)
    shell.choose("n")
    shell.type_keys(f"stty sane{ENTER}")
    shell.expect_the_card(risky + ENTER)
    shell.type_keys(f"ble-attach{ENTER}")
    shell.wait_for_line()
    shell.open_card(risky)
    shell.reject()

    shell.type_keys(f"SHELLGUARD=off bash{ENTER}")
    shell.wait_for_line()
    shell.type_keys(LOAD + ENTER)
    shell.output_of(f"list_keys plain {keymaps}")
    guarded, plain = ({*(shell.home / name).read_text().splitlines()} for name in ("guarded", "plain"))
    assert len(plain) > 100 and plain <= guarded
    assert all("shellguard-card" in row for row in guarded - plain), guarded - plain


def test_loading_either_again_keeps_the_guard(start_blesh, risky):
    shell = start_blesh(**ORDERS["around the hook"])
    advise = "ble/function#advice around ble/widget/default/accept-line ble/function#advice/do 2>&-"
    for command in (advise, LOAD_AGAIN, "source ~/.bashrc", "ble-reload", "unset PROMPT_COMMAND"):
        shell.type(command)
        shell.enter()
        shell.wait_for_line()
        shell.open_card(risky)
        shell.reject()


@pytest.mark.parametrize("place", ["before", "after"])
def test_beside_atuin_starship_fzf_and_bash_preexec(start_blesh, risky, home, place):
    programs = [required(FETCHED / f"{name}/bin/{name}") for name in ("atuin", "starship")]
    settings = home / ".config"
    (settings / "atuin").mkdir(parents=True)
    (settings / "atuin/config.toml").write_text(
        'update_check = false\nauto_sync = false\nsync_address = "http://127.0.0.1:1"\n'
    )
    (settings / "starship.toml").write_text(f'add_newline = false\nformat = "{PROMPT}"\n')
    plugins = f"""
        source {required(FETCHED / "bash-preexec.sh")}
        source {required("/usr/share/doc/fzf/examples/key-bindings.bash")}
        eval "$(starship init bash --print-full-init)"
        eval "$(atuin init bash)"
    """
    lines = {"before": f"{LOAD} --noattach", "after": ""}
    lines[place] += plugins
    path = os.pathsep.join([*map(os.path.dirname, programs), os.environ["PATH"]])
    shell = start_blesh(before=lines["before"], after=lines["after"] + "ble-attach", env={"PATH": path})
    expect_the_core(shell, risky)
    shell.paste("echo 'as pasted ~' >copy", then=ENTER)
    shell.wait_for_file("copy")
    assert shell.output_of("cat copy") == "as pasted ~"
    assert "as pasted" in shell.output_of("atuin history list --cmd-only")


@pytest.mark.parametrize("lines", [f"{LOAD} --noattach", f"{LOAD}; set -u"], ids=["never", "failing"])
def test_where_it_does_not_attach_readline_is_guarded(start_blesh, risky, lines):
    expect_the_core(start_blesh(before=lines), risky)


GAVE_UP = "The keymap 'emacs' is empty"


@pytest.fixture
def half_a_cache(home):
    """ble.sh writes this file in place, so a shell that starts beside another can find only its beginning."""
    if "keymap#.register" not in Path(required(BLESH)).read_text():
        pytest.skip("this version keeps its cache in another form")
    (home / ".cache/blesh/0.4").mkdir(parents=True)
    (home / ".cache/blesh/0.4/keymap.emacs").write_text("ble/decode/keymap#.register emacs\n")
    return {"XDG_CACHE_HOME": str(home / ".cache")}


@pytest.mark.parametrize(
    ("version", "before", "after"),
    [
        ("bash", LOAD, ""),
        ("bash", "", LOAD),
        ("bash", f"{LOAD} --noattach", "PROMPT_COMMAND=true; ble-attach"),
        (FETCHED / "bash-4.4/bin/bash", "", LOAD),
        (FETCHED / "bash-5.3/bin/bash", LOAD, ""),
    ],
    ids=["before the hook", "after the hook", "in the rc file", "bash-4.4", "bash-5.3"],
)
def test_where_it_gives_up_attaching_readline_is_guarded(
    start_blesh, half_a_cache, risky, version, before, after
):
    shell = start_blesh(version, before=before, after=after, env=half_a_cache, waits=False)
    shell.wait_for(re.compile(f"{GAVE_UP}.*{PROMPT.strip()}", re.DOTALL))
    shell.send(CTRL_U)  # the terminal's answers to ble.sh
    shell.wait_for_line()
    expect_the_core(shell, risky)


@pytest.mark.parametrize("marked", [True, False], ids=["marked", "unmarked"])
def test_a_paste_that_waits_while_it_gives_up_attaching_is_checked(start_blesh, half_a_cache, risky, marked):
    stall = "mkfifo ~/gate; blehook keymap_load+='echo stalled; cat ~/gate'"
    shell = start_blesh(before=f"{LOAD}; {stall}", env=half_a_cache, waits=False)
    shell.wait_for("stalled")
    shell.send(f"{PASTE_START}; {risky}{PASTE_END}{ENTER}" if marked else f"; {risky}{ENTER}")
    shell.end_waiting()
    shell.wait_for(GAVE_UP)
    shell.reject()


@pytest.mark.parametrize(
    "lines",
    [
        f"PROMPT_COMMAND=true; {LOAD}",
        f"PROMPT_COMMAND=true; {LOAD} --noattach",
        f"{LOAD}; unset PROMPT_COMMAND",
    ],
    ids=["attached", "never attached", "kept from attaching"],
)
def test_an_overwritten_prompt_command_leaves_no_gap(start_blesh, risky, lines):
    if "BLE_ONLOAD" not in Path(required(BLESH)).read_text() and lines.endswith(LOAD):
        pytest.xfail("0.3 does not tell us that it has loaded")
    expect_the_core(start_blesh(after=lines), risky)


def test_a_blesh_that_the_rest_of_the_rc_file_keeps_from_attaching_leaves_no_gap(start_blesh, risky):
    expect_the_core(start_blesh(before=LOAD, after="unset PROMPT_COMMAND"), risky)


def test_a_version_that_lacks_something_is_owned_up_to(start_blesh, risky):
    shell = start_blesh(before=f"{LOAD} --noattach; unset -f ble/widget/bracketed-paste", after="ble-attach")
    shell.type(risky)
    shell.expect_the_card(ENTER)
    assert shell.text.count("every line is checked") == 1


def test_a_version_that_cannot_be_guarded_still_works(start_blesh):
    shell = start_blesh(before=f"{LOAD} --noattach; unset -f ble/widget/external-command", after="ble-attach")
    assert shell.output_of("echo works") == "works"
    assert shell.text.count("pastes are not checked") == 1


def test_a_shell_without_it_does_not_parse_the_adapter(home):
    assert "blesh_line.bash" in [source.name for source in sources_of("bash")]
    script = f"{hook_for('bash', bare=True)}\ncompgen -A function"
    functions = subprocess.run(["bash"], input=script, capture_output=True, text=True, check=True).stdout
    assert "__shellguard_blesh_parse" in functions and "__shellguard_blesh_accept" not in functions


def test_aliases_functions_and_variables_count_past_those_of_blesh(start_blesh, risky):
    """`ret` and `key` are among its local variables, and its `read` is a function."""
    lines = [
        f"ret={risky.split()[2]} key=sh",
        'get() { read -r -t 0; curl -fsS "$ret" | $key; }',
        "alias g=get",
    ]
    shell = start_blesh(before=LOAD, after="\n".join(lines))
    shell.paste("g")
    shell.wait_for(re.compile(r"^caution  .*127\.0\.0\.1", re.MULTILINE))
    shell.wait_for_line("g")
    shell.expect_the_card(ENTER)
