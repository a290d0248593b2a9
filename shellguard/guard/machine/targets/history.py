"""What the earlier steps of a paste mean for a later command: targets selected, and settings loaded."""

from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.values import starts_with_hole
from shellguard.analysis.effects.vocabulary import Effect, Reads, Runs, RunsCode, Writes
from shellguard.analysis.programs.impact import Operation, operations_in
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.verdict import Analysis
from shellguard.guard.machine.commands import Command, commands_in
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.machine.targets.client import Client
from shellguard.guard.machine.targets.tool_files import ToolFiles

_MAKE_A_LOCAL_CLUSTER = ("minikube", "kind", "k3d")  # and select it. They have no target themselves
_LOADERS = ("source", ".", "eval")
_GIVE_VARIABLES = ("aws-vault", "doppler", "railway", "dotenv", "env")  # to the command that they run


def changes_in(
    text: str, effects: Sequence[Effect], analysis: Analysis, files: ToolFiles, deadline: Deadline
) -> Iterator[tuple[Operation, Client]]:
    """Each operation that changes its target. Ask a client before taking the next, as `files` moves on."""
    operations = {id(each.runs): each for each in operations_in(effects)}
    commands = {id(each.runs): each for each in commands_in(text, effects, analysis.place, deadline)}
    history = _History(analysis, files)
    for effect in effects:
        if effect.site.remote or effect.site.later:
            continue
        if not isinstance(effect, Runs):
            history.note(effect)
            continue
        command, operation = commands[id(effect)], operations.get(id(effect))
        if operation and operation.is_change:
            yield operation, history.client(command, operation)
        history.note_run(command, operation)


class _History:
    def __init__(self, analysis: Analysis, files: ToolFiles) -> None:
        self._files = files
        self._scripts_read = {each.name for each in analysis.basis.code if each.kind == "file"}
        self._selectors: tuple[Client, ...] = ()
        self._wrappers: list[tuple[Client, list[str]]] = []  # each with the env files that it loads
        self._exported_files: list[str] = []
        self._has_unread_code = False
        self._last_run: Runs | None = None
        self._last_read: Reads | None = None

    def client(self, command: Command, operation: Operation | None) -> Client:
        runs, row = command.runs, operation.row if operation else None
        wrappers = [each for each in self._wrappers if each[0].command.runs.site == runs.site]
        return Client(
            command,
            row.invocation if row else Invocation(runs.program, runs.arguments),
            row,
            self._files,
            self._selectors,
            [wrapper for wrapper, _ in wrappers],
            [*(path for _, paths in wrappers for path in paths), *self._exported_files],
            self._has_unread_code,
        )

    def note(self, effect: Effect) -> None:
        if isinstance(effect, Writes):
            self._files.note(effect)
        elif isinstance(effect, Reads):
            self._last_read = effect
        elif isinstance(effect, RunsCode) and self._last_run and self._last_run.program in _LOADERS:
            self._has_unread_code |= effect.code.known is None and effect.code.file not in self._scripts_read

    def note_run(self, command: Command, operation: Operation | None) -> None:
        runs = self._last_run = command.runs
        if self._wrappers and self._wrappers[0][0].command.runs.site != runs.site:
            self._wrappers = []
        if runs.program in _GIVE_VARIABLES:
            client = self.client(command, operation)
            paths = _dotenv_files(client) if runs.program == "dotenv" else self._spliced_file(command)
            self._wrappers.insert(0, (client, paths))
        elif runs.program == "export":
            self._exported_files[:0] = self._spliced_file(command)
        if (operation and operation.impact == "select") or runs.program in _MAKE_A_LOCAL_CLUSTER:
            self._selectors = (self.client(command, operation), *self._selectors)

    def _spliced_file(self, command: Command) -> list[str]:
        """The file in `export $(grep -v '^#' .env | xargs)`."""
        runs, read = command.runs, self._last_read
        if runs.program not in ("export", "env") or not any(
            starts_with_hole(each.text) for each in runs.arguments[:1]
        ):
            return []
        is_its_own = read and runs.site.span.start <= read.site.span.start < runs.site.span.end
        path = command.place.absolute(read.path) if read and is_its_own else None
        self._has_unread_code |= not path
        return [path] if path else []


def _dotenv_files(client: Client) -> list[str]:
    """`-c production` stands for that environment's files and then the common ones."""
    named = [path for each in client.invocation.values("-e --file") for path in each.text.split(",")]
    environment = client.option("-c")
    suffixes = [f".{environment}.local", ".local", f".{environment}", ""] if environment else [""]
    return [path + suffix for path in named or [".env"] for suffix in suffixes]
