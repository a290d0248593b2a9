"""One agent's settings file, with or without our entries."""

import os
import stat
import tomllib
from collections.abc import Iterator
from typing import Any

from shellguard.files import SettingsError, read_saved, write_private
from shellguard.hooks.agents.client import command_after, command_before, is_ours
from shellguard.hooks.agents.protocols import Agent
from shellguard.setup.agents.json_text import JsonText, Keys
from shellguard.ui.terminal.text import shown_path

_MOST_BYTES = 8 << 20
THE_FILE = ""  # among the parts that we have made, whose keys are joined by dots


class AgentSettings:
    """Raises `SettingsError` for a file that is not understood."""

    def __init__(self, agent: Agent, path: str) -> None:
        self.agent, self.path = agent, path
        self._saved = self._read()
        try:
            text = self._saved if self._saved and self._saved.strip() else "{}\n"
            self._json = JsonText(text, allows_comments=agent.allows_comments)
        except (ValueError, RecursionError) as error:
            raise self._refusal(f"it is not JSON ({error})") from None
        hooks = self._json.value.get("hooks", {}) if isinstance(self._json.value, dict) else None
        if not (
            isinstance(hooks, dict) and all(isinstance(hooks.get(key, []), list) for key in self._wanted())
        ):
            raise self._refusal(f"its hooks are not in the form that {agent.title} reads")

    @property
    def commands(self) -> list[str]:
        """Ours that run before a tool."""
        found = (keys for keys in self._ours() if keys[1] == self.agent.before)
        return [self._json.get(keys)[self.agent.command_key] for keys in found]

    @property
    def has_ours(self) -> bool:
        return any(self._ours())

    @property
    def is_current(self) -> bool:
        found: dict[str | int, list[Any]] = {}
        for keys in self._ours():
            entry = self._json.get(keys)
            if self.agent.has_groups:
                entry = {"matcher": self._json.get([*keys[:3], "matcher"]), "hooks": [entry]}
            found.setdefault(keys[1], []).append(entry)
        return found == self._wanted()

    def add(self) -> list[str]:
        """Returns the parts that had to be made for it."""
        if self.is_current:
            return []
        self._take_out()
        made = [THE_FILE] * (self._saved is None)
        parts: dict[str, object] = {"hooks": {}, **{f"hooks.{event}": [] for event in self._wanted()}}
        for part, value in (parts if self.agent.has_groups else {"version": 1} | parts).items():
            *keys, key = part.split(".")
            if key not in self._json.get(keys):
                self._json.append(keys, value, key)
                made.append(part)
        for event, entries in self._wanted().items():
            for entry in entries:
                self._json.append(["hooks", event], entry)
        return made

    def remove(self, made: list[str]) -> None:
        """And each part that was `made` for it, unless something else needs that by now."""
        self._take_out()
        for part in sorted(made, key=lambda each: (each == "version", -len(each))):
            value = self._json.get(keys := part.split("."))
            has_newer_hooks = "hooks" in made and "hooks" in self._json.value
            if value in ({}, []) or (part == "version" and value == 1 and not has_newer_hooks):
                self._json.remove(keys)
        if THE_FILE in made and self._json.text.strip() == "{}" and not os.path.islink(self.path):
            try:
                os.unlink(self.path)
            except OSError as error:
                raise self._refusal(str(error.strerror)) from None
        else:
            self.save()

    def save(self) -> None:
        if self._json.text == self._saved:
            return
        if self._read() != self._saved:
            raise self._refusal("another program has just changed it. Try again")
        if self._saved is None:
            write_private(self.path, self._json.text.encode())
            return
        if not os.access(self.path, os.W_OK):
            raise self._refusal("it is read-only")
        before = os.stat(self.path)
        write_private(self.path, self._json.text.encode(), stat.S_IMODE(before.st_mode))
        if os.geteuid() == 0:
            os.chown(self.path, before.st_uid, before.st_gid)

    def obstacle(self) -> tuple[str, str] | None:
        """Why the agent would skip our hook, and the fix."""
        if (switch := self.agent.off_switch) and self._json.get(switch[0]) is switch[1]:
            return "its hooks are turned off", f"Remove {'.'.join(switch[0])} from {shown_path(self.path)}."
        return self._distrust(self.agent.trust_file) if self.agent.trust_file else None

    def _distrust(self, trust_file: str) -> tuple[str, str] | None:
        """Codex records its trust by each hook's position."""
        path = os.path.join(os.path.dirname(self.path), trust_file)
        try:
            config = tomllib.loads(read_saved(path)) if os.path.isfile(path) else {}
            if config.get("features", {}).get("hooks") is False:
                return "its hooks are turned off", f"Remove features.hooks from {shown_path(path)}."
            states = config.get("hooks", {}).get("state", {})
            trusted = {
                (os.path.realpath(file), *position)
                for key, state in states.items()
                if state.get("trusted_hash") and state.get("enabled") is not False
                for file, *position in [key.rsplit(":", 3)]
            }
        except (SettingsError, ValueError, AttributeError):
            return f"{shown_path(path)} cannot be read", "Mend that file."
        file, ours = (
            os.path.realpath(self.path),
            (each for each in self._ours() if each[1] == self.agent.before),
        )
        if all((file, "pre_tool_use", str(keys[2]), str(keys[4])) in trusted for keys in ours):
            return None
        return "the hook is not trusted yet", self.agent.to_do

    def _wanted(self) -> dict[str, list[dict[str, object]]]:
        agent = self.agent
        before = {
            "type": "command",
            agent.command_key: command_before(agent),
            **agent.limit,
            **agent.fail_closed,
        }
        after = {"type": "command", agent.command_key: command_after(agent), **agent.limit}
        matchers = [agent.shell_tool, *filter(None, ["|".join(agent.file_tools)])]
        wanted = {agent.before: [self._matching(each, before) for each in matchers]}
        return wanted | {event: [self._matching(agent.shell_tool, after)] for event in agent.after}

    def _matching(self, matcher: str | None, entry: dict[str, object]) -> dict[str, object]:
        if self.agent.has_groups:
            return {"matcher": matcher, "hooks": [entry]}
        return entry | {"matcher": matcher} if matcher else entry

    def _ours(self) -> Iterator[Keys]:
        for event in self._json.value.get("hooks", ()):
            for keys in self._items(["hooks", event]):
                for entry in self._items([*keys, "hooks"]) if self.agent.has_groups else [keys]:
                    if is_ours(self._json.get([*entry, self.agent.command_key]), self.agent):
                        yield entry

    def _items(self, keys: Keys) -> list[Keys]:
        items = self._json.get(keys)
        return [[*keys, index] for index in range(len(items))] if isinstance(items, list) else []

    def _take_out(self) -> None:
        for keys in reversed([*self._ours()]):
            is_whole_group = self.agent.has_groups and len(self._json.get(keys[:-1])) == 1
            self._json.remove(keys[:3] if is_whole_group else keys)

    def _read(self) -> str | None:
        try:
            if not stat.S_ISREG((status := os.stat(self.path)).st_mode) or status.st_size > _MOST_BYTES:
                raise self._refusal("it is not a settings file")
            with open(self.path, encoding="utf-8", newline="") as file:
                return file.read()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise self._refusal(str(error.strerror)) from None
        except UnicodeDecodeError:
            raise self._refusal("it is not UTF-8") from None

    def _refusal(self, why: str) -> SettingsError:
        return SettingsError(f"{shown_path(self.path)} was left as it is: {why}.")
