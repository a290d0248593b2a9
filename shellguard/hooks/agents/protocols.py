"""Each agent's hooks, as data: where they are set up, what they are sent, and how they answer."""

import json
import os
from collections.abc import Callable, Mapping

from shellguard.lazy import Literal, NamedTuple

Choice = Literal["pass", "ask", "deny"]
CHOICES: tuple[Choice, ...] = ("pass", "ask", "deny")  # the mildest first
# Most agents run the command when this is up, so our own limits are far below it.
AGENTS_SECONDS = 60


class Agent(NamedTuple):
    name: str
    title: str
    folder: str  # of its settings, in the home folder
    file: str  # in that folder
    before: str  # the event
    after: tuple[str, ...]
    shell_tool: str | None  # None if the events are for commands alone
    file_tools: tuple[str, ...]
    says: Callable[[Choice, str], dict[str, object]]
    limit: Mapping[str, object]  # the keys of an entry that bound its time
    fail_closed: Mapping[str, object] = {}
    folder_variable: str | None = None
    home_variable: str | None = None
    can_ask: bool = True
    hangs_if_headless: bool = False  # when it is told to ask
    routine: str = ""  # an explicit yes would skip the agent's own question
    has_groups: bool = True  # entries stand in groups, each with a matcher; otherwise the file has a version
    command_key: str = "command"
    tool_key: str = "tool_name"
    input_key: str | None = "tool_input"
    allows_comments: bool = False
    off_switch: tuple[tuple[str, ...], bool] | None = None  # a setting, and the value that stops all hooks
    trust_file: str | None = None  # beside `file`; the agent skips a hook that is not trusted there
    to_do: str = "Restart any session that is open."

    def settings_file(self, variables: Mapping[str, str] = os.environ) -> str:
        home = (self.home_variable and variables.get(self.home_variable)) or os.path.expanduser("~")
        folder = (self.folder_variable and variables.get(self.folder_variable)) or f"{home}/{self.folder}"
        return os.path.abspath(f"{folder}/{self.file}")

    def answer(self, choice: Choice, reason: str = "") -> str:
        """One line, or nothing."""
        return self.routine if choice == "pass" else json.dumps(self.says(choice, reason))


def _permission(choice: Choice, reason: str) -> dict[str, object]:
    return {"permissionDecision": choice, "permissionDecisionReason": reason}


def _nested_permission(choice: Choice, reason: str) -> dict[str, object]:
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **_permission(choice, reason)}}


_ALL = (
    Agent(
        "claude",
        "Claude Code",
        folder=".claude",
        folder_variable="CLAUDE_CONFIG_DIR",
        file="settings.json",
        before="PreToolUse",
        after=("PostToolUse", "PostToolUseFailure"),
        shell_tool="Bash",
        file_tools=("Write", "Edit", "MultiEdit"),
        says=_nested_permission,
        limit={"timeout": AGENTS_SECONDS},
        fail_closed={"onFailure": "block"},
        off_switch=(("disableAllHooks",), True),
    ),
    Agent(
        "codex",
        "Codex",
        folder=".codex",
        folder_variable="CODEX_HOME",
        file="hooks.json",
        before="PreToolUse",
        after=("PostToolUse",),
        shell_tool="Bash",
        file_tools=("apply_patch",),
        says=_nested_permission,
        limit={"timeout": AGENTS_SECONDS},
        can_ask=False,  # it would run the command
        trust_file="config.toml",
        to_do="Start Codex, type /hooks and trust ShellGuard's hooks. Until then Codex skips them silently.",
    ),
    Agent(
        "gemini",
        "Gemini CLI",
        folder=".gemini",
        home_variable="GEMINI_CLI_HOME",
        file="settings.json",
        before="BeforeTool",
        after=("AfterTool",),
        shell_tool="run_shell_command",
        file_tools=("write_file", "replace"),
        says=lambda choice, reason: {"decision": choice, "reason": reason, "systemMessage": reason},
        limit={"timeout": AGENTS_SECONDS * 1000},
        hangs_if_headless=True,
        allows_comments=True,
        off_switch=(("hooksConfig", "enabled"), False),
        to_do="Restart any session that is open. Gemini CLI runs no hooks in a folder that it distrusts.",
    ),
    Agent(
        "copilot",
        "Copilot CLI",
        folder=".copilot",
        folder_variable="COPILOT_HOME",
        file="hooks/shellguard.json",
        before="preToolUse",
        after=("postToolUse",),
        shell_tool="bash",
        file_tools=("create", "edit"),
        says=_permission,
        limit={"timeoutSec": AGENTS_SECONDS},
        has_groups=False,
        command_key="bash",
        tool_key="toolName",
        input_key="toolArgs",
        off_switch=(("disableAllHooks",), True),
    ),
    Agent(
        "cursor",
        "Cursor",
        folder=".cursor",
        file="hooks.json",
        before="beforeShellExecution",  # its `preToolUse` ignores `ask`
        after=("afterShellExecution",),
        shell_tool=None,
        file_tools=(),
        says=lambda choice, reason: {"permission": choice, "user_message": reason, "agent_message": reason},
        limit={"timeout": AGENTS_SECONDS},
        fail_closed={"failClosed": True},
        routine='{"permission": "allow"}',  # under `failClosed`, silence is a failure
        has_groups=False,
        input_key=None,
        to_do="Restart Cursor, and see that its settings list the hook.",
    ),
)
AGENTS = {agent.name: agent for agent in _ALL}
