"""From strace's calls to the tree of programs, and to who opened what and connected where."""

import os
import re
from collections import Counter
from collections.abc import Callable

from ..protocol import MIB, Connection, Event, Exited, NoTerminal, Notice, Process, Unobserved
from .folding import matters
from .leaks import ReadWatcher
from .strace import (
    EXECS,
    FORKS,
    LOST,
    OPENS,
    RENAMES,
    Call,
    Exit,
    descriptor_path,
    exec_parts,
    spell,
    strings,
)

_LOADS_CODE = re.compile(
    r"(?:LD_PRELOAD|LD_AUDIT|BASH_ENV|PERL5OPT|RUBYOPT|PYTHONHOME|GCONV_PATH|OPENSSL_CONF|OPENSSL_MODULES"
    r"|LD_LIBRARY_PATH|NODE_PATH|PYTHONPATH|PYTHONUSERBASE|PERL5LIB|RUBYLIB)=.",
    re.DOTALL,
)
# Node takes quotes and backslashes anywhere in this, so only what is known to load nothing is passed over.
_NODE_TUNING = re.compile(
    r"NODE_OPTIONS=(?:\s*--(?:max[-_][\w-]+=\d+|no-[\w-]+|trace-\w+|use-\w+-ca|enable-source-maps"
    r"|openssl-legacy-provider|dns-result-order=[\w-]+|unhandled-rejections=[\w-]+)(?!\S))*\s*"
)
_STARTS = ("LD_", "BASH_ENV", "PERL5", "RUBY", "PYTHON", "GCONV_", "OPENSSL_", "NODE_")
_CANDIDATE = re.compile('"(?:' + "|".join(re.escape(spell(start)) for start in _STARTS) + r')[\\x0-9a-f]*"')

MOST_PROCESSES = 20_000
_MOST_CONNECTIONS = 1000
_MOST_FAILED_WRITES = 1000
_MOST_WAITING = 50_000  # calls of processes whose parent is not known yet
_CHARACTERS_IN_ONE_COMMAND = MIB // 2
_CHARACTERS_IN_ALL_COMMANDS = 16 * MIB  # after which each still has a few
_A_FEW_CHARACTERS = 256
_KILLED = 137

_CHILD = re.compile(r"(\d+)(?: /\* (\d+) in)?")
_ADDRESS = re.compile(r'sin6?_port=htons\((\d+)\).*?("[^"]*")')
_NOT_WRITABLE = ("-1 EACCES", "-1 EROFS", "-1 ENOENT")
_UNMOVED, _UNOWNED = "-1 EXDEV", ("-1 EOVERFLOW", "-1 EACCES")
_SUDO = re.compile(r"(?:/usr/local|/usr|/run|)/bin/(?:sudo|doas|su)")
_TERMINAL = f'"{spell("/dev/tty")}"'
_JUST_LOOKING = ("O_NONBLOCK", "O_NOCTTY")  # as every shell does when it starts
_UNREADABLE = re.compile(r"\b0x[0-9a-f]+")


def _injecting_variables(environment: str) -> tuple[str, ...]:
    """Those that can make a program run other code than its own, from an environment as strace spells it."""
    settings = strings("".join(_CANDIDATE.findall(environment)))
    return tuple(sorted({each.partition("=")[0] for each in settings if _injects(each)}))


def _injects(setting: str) -> bool:
    if setting.startswith("NODE_OPTIONS="):
        return not _NODE_TUNING.fullmatch(setting)
    return bool(_LOADS_CODE.match(setting))


class _Task:
    """A process, shared by its threads."""

    def __init__(self, pid: int, program: int | None, folder: str | None, is_root: bool = False) -> None:
        self.pid, self.is_root = pid, is_root
        self.is_sudo = False
        self.program = program  # its own or the nearest above it; None if that one is not listed
        self.folder = folder
        self.started: list[int] = []  # the programs that it has been


class Processes:
    def __init__(
        self,
        send: Callable[[Event], None],
        shell: tuple[str, ...],
        home: str,
        reads: ReadWatcher,
        fenced: bool,
        start: str | None = None,
        is_root: bool = False,
    ) -> None:
        """`shell` reads the paste, in the folder `start` or at home. A `fenced` box has only the proxy."""
        self._start, self._is_root = start or home, is_root
        self._send, self._shell, self._home, self._reads, self._fenced = send, shell, home, reads, fenced
        self._decoy_names = {spell(os.path.basename(path)) for path in reads.paths}
        self._paste: _Task | None = None
        self.over = False  # from then on, a process that is killed was killed with the box
        self._tasks: dict[int, _Task] = {}
        self._forking: dict[int, Call] = {}
        self._waiting: dict[int, list[Call | Exit]] = {}
        self._waiting_calls = 0
        self._adopted_early: dict[int, int] = {}
        self._nameless: _Task | None = None  # the last parent of a child that strace did not name
        self._count = 0
        self._room = _CHARACTERS_IN_ALL_COMMANDS
        self._said: set[Event] = set()
        self.program_files: set[str] = set()  # each that was started, or given to an interpreter
        self.failed_writes: dict[str, None] = {}  # to places that matter
        # What an overlay refuses: to rename a lower folder, and to change what the box's user does not own.
        self.unmoved: dict[str, None] = {}
        self.unowned: dict[str, None] = {}
        self.unrouted: Counter[int] = Counter()  # connections that found no route, by the version of IP

    def take(self, entry: Call | Exit) -> None:
        if self._paste is None:
            self._await_shell(entry)
            return
        if isinstance(entry, Call) and entry.name in OPENS:
            opened = "" if entry.result is None else entry.arguments + entry.result
            if _misses_a_terminal(entry):
                self._once(NoTerminal())
                return
            if not (_is_refused(entry) or any(name in opened for name in self._decoy_names)):
                return
        elif isinstance(entry, Call) and entry.name == "set_robust_list":
            return
        if entry.pid in self._tasks:
            self._apply(self._tasks[entry.pid], entry)
        else:
            # A child often speaks before its parent's fork has returned its id.
            self._waiting.setdefault(entry.pid, []).append(entry)
            self._waiting_calls += 1
        if self._waiting:
            self._place_waiting(give_up=self._waiting_calls > _MOST_WAITING)

    @property
    def settled(self) -> bool:
        return not self._waiting

    def trace_ended(self) -> None:
        """A bare box outlives its strace."""
        self._place_waiting(give_up=True)
        if self._paste and not self.over:
            self._gap("strace ended before the paste did")

    def finish(self) -> None:
        self._place_waiting(give_up=True)
        if self._paste is None:
            self._gap("strace did not see the paste start")

    def _await_shell(self, entry: Call | Exit) -> None:
        if not (isinstance(entry, Call) and entry.name in EXECS and entry.result == "0"):
            return
        if tuple(strings(exec_parts(entry.arguments)[1] or "")) == self._shell:
            self._paste = self._tasks[entry.pid] = _Task(entry.pid, 0, self._start, self._is_root)

    def _place_waiting(self, *, give_up: bool) -> None:
        """A child's parent is among those that are in the middle of a fork."""
        while self._waiting:
            candidates = [call for pid, call in self._forking.items() if pid not in self._adopted_early]
            child = next(iter(self._waiting))
            if len(candidates) == 1 and not self._nameless:
                self._adopted_early[candidates[0].pid] = child
                self._adopt(child, self._tasks[candidates[0].pid], candidates[0].arguments)
            elif give_up or not candidates:
                parent, self._nameless = self._nameless or _Task(0, 0, None, self._is_root), None
                self._adopt(child, parent, "")
            else:
                return
        self._waiting_calls = 0

    def _adopt(self, child: int, parent: _Task, flags: str) -> None:
        thread = "CLONE_THREAD" in flags
        task = parent if thread else _Task(child, parent.program, parent.folder, parent.is_root)
        self._tasks[child] = task
        for entry in self._waiting.pop(child, ()):
            self._apply(task, entry)

    def _apply(self, task: _Task, entry: Call | Exit) -> None:
        if isinstance(entry, Exit):
            self._exited(task, entry)
        elif entry.name in FORKS:
            self._forked(task, entry)
        elif entry.result is None:
            return
        elif entry.name == LOST:
            self._gap("strace lost a call after a thread started a program")
        elif entry.name == "connect":
            self._connected(entry.arguments, entry.result)
        elif entry.name in RENAMES or (entry.name in OPENS and _is_refused(entry)):
            self._refused(task, entry, entry.result)
        elif not entry.result[:1].isdigit():
            return
        elif entry.name == "seccomp":  # which is how the box's sudo makes a command root
            task.is_root |= task.is_sudo
        elif entry.name in EXECS:
            self._executed(task, entry)
        elif entry.name in OPENS:
            if path := descriptor_path(entry.result) or _named_path(task, entry):
                self._reads.opened(
                    path, "O_WRONLY|O_TRUNC" if entry.name == "creat" else entry.arguments, task.program
                )
        else:
            task.folder = descriptor_path(entry.arguments) or _named_path(task, entry)

    def _refused(self, task: _Task, call: Call, result: str) -> None:
        if not (result.startswith("-1") and (path := _named_path(task, call))):
            return
        for paths, belongs in (
            (self.failed_writes, _is_failed_write(call) and matters(path, self._home)),
            (self.unmoved, result.startswith(_UNMOVED)),
            (self.unowned, result.startswith(_UNOWNED)),
        ):
            if belongs and len(paths) < _MOST_FAILED_WRITES:
                paths[path] = None

    def _forked(self, task: _Task, call: Call) -> None:
        if call.result is None:
            self._forking[call.pid] = call
            return
        self._forking.pop(call.pid, None)
        adopted, found = self._adopted_early.pop(call.pid, None), _CHILD.match(call.result)
        if "EAGAIN" in call.result:
            self._once(Notice("the box reached its limit on processes, which may have stopped the paste"))
        elif found and (found[2] or not self._fenced):
            if (child := int(found[2] or found[1])) != adopted:
                self._adopt(child, task, call.arguments)
        elif found and not adopted:  # it was gone before strace could translate its id
            self._nameless = task

    def _exited(self, task: _Task, ending: Exit) -> None:
        for known in (self._tasks, self._forking, self._adopted_early):
            known.pop(ending.pid, None)
        if ending.pid != task.pid or (self.over and ending.code == _KILLED):
            return
        self.over |= task is self._paste
        for program in reversed(task.started):
            self._send(Exited(program, ending.code))

    def _executed(self, task: _Task, call: Call) -> None:
        if call.pid != task.pid:
            self._tasks.pop(call.pid, None)
        if self._count == MOST_PROCESSES:
            task.program = None
            self._gap(f"only the first {MOST_PROCESSES:,} programs are listed")
            return
        named, listed, environment = exec_parts(call.arguments)
        if listed is None or _UNREADABLE.search(listed):
            self._gap("a program's arguments could not be read")
        listed = listed or ""
        path = _named_path(task, call._replace(arguments=named))
        argv = self._within_limits(strings(listed), whole="..." not in listed) or (path or "?",)
        self._count += 1
        injected = _injecting_variables(environment)
        self._send(Process(self._count, task.program or 0, argv, path, task.folder, injected, task.is_root))
        task.is_sudo = bool(path and _SUDO.fullmatch(path))
        self.program_files.update(os.path.normpath(each) for each in (path, *argv[1:2]) if each)
        task.program = self._count
        task.started.append(self._count)

    def _within_limits(self, argv: list[str], *, whole: bool) -> tuple[str, ...]:
        room = max(min(_CHARACTERS_IN_ONE_COMMAND, self._room), _A_FEW_CHARACTERS)
        kept = []
        for word in argv:
            if room > 0:
                kept.append(word[:room])
            room -= len(word) + 1
        self._room -= sum(map(len, kept)) + len(kept)
        if room < -1 or not whole:
            self._gap("some very long commands are cut short")
        return tuple(kept)

    def _connected(self, arguments: str, result: str) -> None:
        found = _ADDRESS.search(arguments)
        if not found:
            return
        (host,), port = strings(found[2]) or [found[2].strip('"')], int(found[1])
        host = host.removeprefix("::ffff:")
        self.unrouted[6 if ":" in host else 4] += result.startswith("-1")
        if host.startswith("127.") or host in ("::1", "::", "0.0.0.0") or port == 0:
            return  # the box itself, or a question about routes
        if len(self._said) >= _MOST_CONNECTIONS:
            self._once(Unobserved("network", "too many direct connections to list", partial=True))
        elif self._fenced:
            self._once(
                Connection(host, port, False, "it ignored the proxy, and the box has no other way out")
            )
        else:
            failed = result.startswith("-1") and "EINPROGRESS" not in result
            how = f" and failed: {result.partition('(')[2].rstrip(')')}" if failed else ""
            self._once(Connection(host, port, True, f"it went around the proxy{how}"))

    def _gap(self, why: str) -> None:
        self._once(Unobserved("processes", why, partial=True))

    def _once(self, event: Event) -> None:
        if event not in self._said:
            self._said.add(event)
            self._send(event)


def _misses_a_terminal(call: Call) -> bool:
    is_missing = (call.result or "").startswith("-1 ENXIO") and _TERMINAL in call.arguments
    return is_missing and not any(flag in call.arguments for flag in _JUST_LOOKING)


def _is_refused(call: Call) -> bool:
    return (call.result or "").startswith(_UNOWNED) or _is_failed_write(call)


def _is_failed_write(call: Call) -> bool:
    creates = call.name == "creat" or "O_CREAT" in call.arguments
    return creates and (call.result or "").startswith(_NOT_WRITABLE)


def _named_path(task: _Task, call: Call) -> str | None:
    """The path that a call names, made absolute by its words alone."""
    names = strings(call.arguments)
    if not names:
        return None
    folder = descriptor_path(call.arguments) or (None if call.arguments[:1].isdigit() else task.folder)
    path = os.path.join(folder or "", names[0])
    return os.path.normpath(path)[: 4 * 4096].replace("//", "/") if path.startswith("/") else None
