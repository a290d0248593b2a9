"""`shellguard agents add` and `remove`, and what `doctor` and `uninstall` do about them."""

import json
import os
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shellguard.files import SettingsError
from shellguard.hooks.agents.client import script_path
from shellguard.hooks.agents.protocols import AGENTS
from shellguard.setup.agents import manage
from shellguard.setup.agents.json_text import JsonText
from shellguard.setup.doctor.agents import check_agents
from tests.hooks.agents.support import FILES, NAMES, configure, configured, shellguard

THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit // caf\xe9"}]}
FULL = {"z": 1.50, "hooks": {"PreToolUse": [THEIRS], "BeforeTool": [THEIRS], "Stop": []}, "a": [1]}
TEXTS = [
    "{}",
    '{"hooks": {}}\n',
    '{"hooks":{"PreToolUse":[]},"n":1e3}',
    json.dumps(FULL),
    json.dumps(FULL, indent=4, ensure_ascii=False) + "\n",
    "\ufeff" + json.dumps(FULL, indent="\t").replace("\n", "\r\n"),
]
COMMENTED = [
    '// mine\n{\n  /* "hooks": { */\n  "theme": "a//b" // last\n}\n',
    '{\r\n  "hooks": { // none yet\r\n  }\r\n}',
    '{ "hooks": { "BeforeTool": [ {} /* x */ ] } // end\n}',
]


def saved(name, text):
    path = Path.home() / FILES[name]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize(
    "name, text",
    [*((name, text) for name in NAMES for text in TEXTS), *(("gemini", each) for each in COMMENTED)],
)
def test_add_only_inserts_and_remove_restores_every_byte(name, text):
    path, agent = saved(name, text), AGENTS[name]
    assert manage.add(agent)[1]
    with_ours = path.read_bytes()
    rest = iter(with_ours)
    assert all(byte in rest for byte in text.encode())
    assert b"\r\n" not in with_ours or b"\n" not in with_ours.replace(b"\r\n", b"")
    assert manage.guarded(agent)[0].is_current
    assert not manage.add(agent)[1] and path.read_bytes() == with_ours
    assert manage.remove(agent) == [str(path)] and path.read_bytes() == text.encode()
    assert manage.remove(agent) == []


VALUES = st.recursive(
    st.none() | st.integers() | st.text('a"\\/,]} \n'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/*"), inner, max_size=3),
    max_leaves=6,
)


@settings(deadline=None)
@given(st.lists(VALUES, min_size=1, max_size=4), st.sampled_from([None, 0, 2]), st.integers(0, 3))
def test_editing_the_text_is_editing_the_value(items, indent, index):
    text = JsonText(json.dumps({"a": items}, indent=indent), allows_comments=True)
    text.append(["a"], {"b": [1]})
    text.remove(["a", index := index % len(items)])
    assert json.loads(text.text) == {"a": [*items[:index], *items[index + 1 :], {"b": [1]}]}


@pytest.mark.parametrize("name", NAMES)
def test_a_file_that_we_made_goes_again(name, home):
    manage.add(AGENTS[name])
    text = (home / FILES[name]).read_text()
    assert {"claude": '"onFailure": "block"', "cursor": '"failClosed": true'}.get(name, "") in text
    assert json.loads(text).get("version") == (1 if name in ("copilot", "cursor") else None)
    manage.remove(AGENTS[name])
    assert not (home / FILES[name]).exists() and not os.path.exists(script_path(AGENTS[name]))


def test_what_came_later_stays(home):
    manage.add(AGENTS["claude"])
    value = json.loads((home / FILES["claude"]).read_text())
    value["hooks"]["PreToolUse"][0]["hooks"] += THEIRS["hooks"]
    path = saved("claude", json.dumps(value | {"model": "m"}, indent=2))
    manage.remove(AGENTS["claude"])
    assert json.loads(path.read_text()) == {"hooks": {"PreToolUse": [THEIRS]}, "model": "m"}


def test_a_link_and_a_mode_stay(home):
    target = home / "dotfiles.json"
    path = saved("claude", "{}")
    path.rename(target)
    target.chmod(0o640)
    path.symlink_to(target)
    manage.add(AGENTS["claude"])
    assert path.is_symlink() and target.stat().st_mode & 0o777 == 0o640 and "hooks" in target.read_text()


@pytest.mark.parametrize(
    "text",
    [b"{", b"[]", b'{"a": 1,}', b"// no\n{}", b'{"hooks": []}', b'{"hooks": {"PreToolUse": {}}}', b"\xff"],
)
def test_a_file_that_is_not_understood_is_left_alone(text):
    path = saved("claude", text)
    with pytest.raises(SettingsError, match="left as it is"):
        manage.add(AGENTS["claude"])
    assert path.read_bytes() == text and manage.remove(AGENTS["claude"]) == []


def test_a_fifo_is_refused(home):
    (home / ".claude").mkdir()
    os.mkfifo(home / FILES["claude"])
    done = shellguard("agents", "add", "claude")
    assert done.returncode == 2 and "left as it is" in done.stderr


def test_uninstall_finds_a_file_that_a_variable_had_moved(home, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("CLAUDE_CONFIG_DIR", str(home / "work"))
        manage.add(AGENTS["claude"])
    assert (home / "work/settings.json").exists()
    assert "Removed the hook" in shellguard("uninstall").stdout
    assert not (home / "work/settings.json").exists()


def test_an_odd_path_for_the_state(home, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "it's $a b"))
    configure("")
    manage.add(AGENTS["claude"])
    assert [each.state for each in check_agents()] == ["ok"]


def test_the_list_and_what_is_left_to_do():
    assert "/hooks" in shellguard("agents", "add", "codex").stdout
    manage.add(AGENTS["gemini"])
    listed = " ".join(shellguard("agents").stdout.split())
    assert "claude not guarded" in listed and "gemini guarded" in listed and "not trusted yet" in listed


def test_the_doctor_calls_the_hook_and_knows_what_would_skip_it(home):
    configure("")
    saved("claude", '{"disableAllHooks": true}')
    for agent in AGENTS.values():
        manage.add(agent)
    Path(script_path(AGENTS["gemini"])).write_text("exit 0\n")
    assert [each.state for each in check_agents()] == ["FAIL", "FAIL", "FAIL", "ok", "ok"]
    assert "shellguard" in configured("codex") and "SHELLGUARD_PROBE" not in shellguard("log").stdout


def test_the_doctor_sees_codexs_trust(home):
    configure("")
    manage.add(AGENTS["codex"])
    table = '[hooks.state."{}:pre_tool_use:{}:0"]\ntrusted_hash = "sha256:0"\n'
    (home / ".codex/config.toml").write_text(
        "".join(table.format(home / FILES["codex"], at) for at in (0, 1))
    )
    assert [each.state for each in check_agents()] == ["ok"]
