"""SSH, and the programs that copy files over it."""

import posixpath
import re
from collections.abc import Iterator

from shellguard.analysis.effects.paths import is_pattern
from shellguard.analysis.effects.values import EMPTY, HOME, From, Value, emptied, join, shown, unknown
from shellguard.analysis.effects.vocabulary import Change, Connects, Copies, Mistake, Sends
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.filesystem import copy
from shellguard.analysis.programs.handlers.shells import run_stdin
from shellguard.analysis.programs.invocation import Invocation
from shellguard.lazy import NamedTuple

_REMOTE_PATH = r"(?s)(?:[a-z]+://([^/]+)|([^/:]+):)(.*)"
_SETTING = r"(?s)\s*(\w+)[=\s]+(.*)"
_SFTP_TRANSFER = r"(?m)^[-@ \t]*(?:re|m)?(get|put) +((?:-\w+ +)*)(\S+) *(\S*)"
_SFTP_ESCAPE = r"(?m)^[-@ \t]*!(.+)"
_RSYNC_DELETES = (
    "--delete --delete-before --delete-during --delete-delay --delete-after --delete-excluded"
    " --delete-missing-args"
)
_RSYNC_CHOOSES_OTHERWISE = (
    "--include-from --files-from --cvs-exclude -F --relative --max-size --min-size --existing --max-delete"
)


class _Location(NamedTuple):
    host: str  # with any `user@`; empty for this machine
    path: Value


def _location(operand: Value) -> _Location:
    remote = re.fullmatch(_REMOTE_PATH, operand.text)
    return (
        _Location(remote[1] or remote[2], operand.with_text(remote[3])) if remote else _Location("", operand)
    )


def _here(call: Call, location: _Location) -> str | None:
    return None if location.host else call.path(location.path)


def _name_of(login: str) -> str:
    return shown(login.rpartition("@")[2])


def _sent_by(call: Call, host: str) -> Value:
    return call.produces(From.DOWNLOAD, f"ssh://{host.removeprefix('ssh://')}")


def _settings(call: Call, *keywords: str) -> Iterator[Value]:
    """The values of `-o Keyword=value`."""
    for setting in call.options.values("-o"):
        found = re.fullmatch(_SETTING, setting.text)
        if found and found[1].lower() in keywords and found[2] != "none":
            yield setting.with_text(found[2])


def _run_local_commands(call: Call) -> None:
    for command in _settings(call, "proxycommand", "localcommand", "knownhostscommand"):
        call.run_shell(command)


def _log_in(call: Call, host: str, command: Value | None, *, as_root: bool = False) -> Value:
    """With no command, the shell there reads standard input."""
    remote = call.elsewhere(f"on {_name_of(host)}").as_root(as_root or host.startswith("root@"))
    with call.walker.scope.subshell():
        call.enter(Value(HOME))
        if command:
            return remote.run_shell(command)
        return unknown(run_stdin(remote, []) if call.stdin.text else EMPTY)


def ssh(call: Call) -> Value | None:
    options = call.options
    _run_local_commands(call)
    if not options.operands:
        return None
    host = options.words[0]
    words = options.operands[1:] or list(_settings(call, "remotecommand"))[:1]
    call.emit(Connects(call.site, host))
    call.emit(Sends(call.site, host, join([call.stdin, *words]), "copy"))
    if options.has("-R") or any(_settings(call, "remoteforward")):
        call.changes(Change.TUNNEL, f"lets {_name_of(host)} reach a port on your side")
    users = [*options.values("-l"), *_settings(call, "user")]
    as_root = any(user.text == "root" for user in users)
    output = _log_in(call, host, join(words, " ") if words else None, as_root=as_root)
    return output if output.known is not None else output.with_origins(*_sent_by(call, host).origins)


def scp(call: Call) -> Value:
    _run_local_commands(call)
    if len(call.options.operands) > 1 and not call.options.only_looks:
        *sources, target = map(_location, call.options.operands)
        recursive = call.options.has("-r")
        for source in sources:
            with call.copying(Copies(call.site, _here(call, source), _here(call, target), "copy", recursive)):
                _transfer(call, source, target, recursive=recursive)
    return EMPTY


def sftp(call: Call) -> None:
    options = call.options
    _run_local_commands(call)
    if not options.operands:
        return
    first, target, *_ = *options.operands, Value(".")
    source = _location(first)
    host = source.host or first.text
    call.emit(Connects(call.site, host))
    if source.host and source.path.text:
        _receive(call, source, target, recursive=options.has("-r"))
    batch = call.input(options.values("-b")[-1:])
    for verb, flags, origin, destination in re.findall(_SFTP_TRANSFER, batch.text):
        recursive = "r" in flags.lower() or options.has("-r")
        if verb == "get":
            _receive(call, _Location(host, Value(origin)), Value(destination or "."), recursive=recursive)
        else:
            _send(call, Value(origin), _Location(host, Value(destination)), recursive=recursive)
    for command in re.findall(_SFTP_ESCAPE, batch.text):
        call.fed(EMPTY).run_shell(batch.with_text(command))


def rsync(call: Call) -> Value:
    options = call.options
    locations = list(map(_location, options.operands))
    host = next((each.host for each in locations if each.host), None)
    # Both commands run in a dry run too.
    if (transport := options.value("--rsh")) and not _is_plain_ssh(transport):
        call.run_shell(transport)
    if host and (server := options.value("--rsync-path")):
        _log_in(call, host, server)
    if len(locations) < 2 or options.only_looks:
        return EMPTY
    *sources, target = locations
    for source in sources:
        with call.copying(_rsync_in_full(call, source, target, is_alone=len(sources) == 1)):
            _transfer(call, source, target, recursive=options.has("--recursive --archive"))
            if len(sources) == 1:
                _mirror(call, sources, target)
    if len(sources) > 1:
        _mirror(call, sources, target)
    for source in sources:
        _check_owners(call, source, target)
        if options.has("--remove-source-files") and {source.host, target.host} <= {"", "localhost"}:
            _check_removal(call, source, target)
    return EMPTY


def _check_owners(call: Call, source: _Location, target: _Location) -> None:
    options, server = call.options, call.options.value("--rsync-path")
    is_root = (
        target.host.startswith("root@") or bool(server and "sudo" in server.text)
        if target.host
        else call.site.root
    )
    keeps_owners = options.has("--archive --owner") and not options.has("--chown --no-owner --no-o --usermap")
    if is_root and keeps_owners and not source.host:
        from shellguard.analysis.programs.handlers.ownership import copied

        there = call.elsewhere(f"on {_name_of(target.host)}") if target.host else call
        advice = "Use `-rlt` in place of `-a`, or add `--chown=root:root`."
        copied(there, source.path, target.path, is_content=_stands_for_its_content(source), advice=advice)


def _check_removal(call: Call, source: _Location, target: _Location) -> None:
    """What `--remove-source-files` takes away must have gone somewhere else."""
    origin, end = call.path(source.path), call.path(target.path)
    lands_in = origin if _stands_for_its_content(source) else posixpath.dirname(origin) or "."
    if end == "/dev/null":
        what = f"sends {shown(origin)} to /dev/null, and deletes the originals"
    elif end in (origin, lands_in):
        what = f"moves {shown(origin)} onto itself, which an older rsync then deletes"
    else:
        return
    call.delete(source.path, recursive=True, mistake=call.mistake("move", what, "Name another destination."))


def _mirror(call: Call, sources: list[_Location], target: _Location) -> None:
    if call.options.has(_RSYNC_DELETES) and any(map(_stands_for_its_content, sources)):
        there = call.elsewhere(f"on {_name_of(target.host)}") if target.host else call
        everything = target.path.with_text(f"{target.path.text or HOME}/*")
        there.delete(
            everything, recursive=True, selective=True, mistake=_mistake_in_mirror(there, sources[0], target)
        )


def _mistake_in_mirror(call: Call, source: _Location, target: _Location) -> Mistake | None:
    if call.options.has("--remove-source-files"):
        what = f"deletes from {target.path.shown} all that an earlier run has moved there"
        return call.mistake("move", what, "Leave out `--delete`.")
    if source.host:
        return None
    rest, variables = emptied(source.path.text)
    if variables and rest == "/" and not emptied(target.path.text)[1]:
        what = (
            f"replaces what is in {target.path.shown} with the whole file system if ${variables[0]} is empty"
        )
        return call.mistake("move", what, f'Write `"${{{variables[0]}:?}}"/`, which stops if it is empty.')
    origin, end = call.path(source.path), call.path(target.path)
    is_inside = origin.startswith(f"{end}/") or (end == "." and origin[0].isalnum())
    if is_inside and not (target.host or call.options.has("--exclude --exclude-from --filter")):
        what = f"deletes {shown(origin)}, its own source, and all else beside it"
        return call.mistake("move", what, "Leave out `--delete`, or keep the source outside the destination.")
    return None


def _rsync_in_full(call: Call, source: _Location, target: _Location, *, is_alone: bool) -> Copies:
    options, is_content = call.options, _stands_for_its_content(source)
    # What one of several sources lacks, another may have.
    mirrors = options.has(_RSYNC_DELETES) and (is_alone or not is_content) and not options.has("--backup")
    return Copies(
        call.site,
        _here(call, source),
        _here(call, target),
        "mirror" if mirrors else "sync",
        options.has("--recursive --archive"),
        False if is_content else None,
        not options.has("--backup --ignore-existing"),
        _rsync_filters(call),
        options.has("--delete-excluded"),
    )


def _rsync_filters(call: Call) -> tuple[tuple[str, str], ...] | None:
    if call.options.has(_RSYNC_CHOOSES_OTHERWISE):
        return None
    filters = []
    for option in call.options.given:
        name, value = option.names[-1], option.value or EMPTY
        if name in ("--exclude", "--include"):
            filters.append(("-" if name == "--exclude" else "+", value.text))
        elif name == "--exclude-from":
            filters.append((".", call.path(value)))
        elif name == "--filter":
            kind, _, pattern = value.text.partition(" ")
            if kind not in ("-", "exclude", "+", "include"):
                return None
            filters.append(("-" if kind in ("-", "exclude") else "+", pattern))
    return tuple(filters)


def _is_plain_ssh(command: Value) -> bool:
    """As in `ssh -p 2222`, which is no step of its own."""
    name, *words = command.text.split() or [""]
    if name != "ssh" or "command" in command.text.lower() or re.search(r"[\\'\"`;|&(]", command.text):
        return False
    return not Invocation(name, list(map(Value, words))).operands


def _stands_for_its_content(source: _Location) -> bool:
    """Then it is the target itself that is made to match, and not a folder in it."""
    return posixpath.basename(source.path.text) in ("", ".") and bool(source.host or source.path.text)


def _transfer(call: Call, source: _Location, target: _Location, *, recursive: bool) -> None:
    if source.host:
        call.emit(Connects(call.site, source.host))
        if not target.host:
            _receive(call, source, target.path, recursive=recursive)
    elif target.host:
        call.emit(Connects(call.site, target.host))
        _send(call, source.path, target, recursive=recursive)
    else:
        copy(call, source.path, target.path, recursive=recursive)


def _send(call: Call, source: Value, target: _Location, *, recursive: bool) -> None:
    content = call.read(source, recursive=recursive)
    call.emit(Sends(call.site, target.host, content, "copy"))
    if content.origin(From.DOWNLOAD):  # a later `ssh` may run it
        path = posixpath.join(HOME, target.path.text.removeprefix("~/"))
        there = call.elsewhere(f"on {_name_of(target.host)}")
        copy(there, source, target.path.with_text(path), recursive=recursive)


def _receive(call: Call, source: _Location, target: Value, *, recursive: bool) -> None:
    """The target may be the new file, or a folder that it is put into, so nothing counts as replaced."""
    content, files = _sent_by(call, source.host), call.walker.files
    is_a_folder = target.text.endswith(("/", ".", HOME))
    if not is_a_folder:
        call.write(target, content, append=True)
    name = posixpath.basename(source.path.text)
    if name in ("", "."):  # rsync then copies what is inside
        files.unpack(call.path(target), content, among_others=is_a_folder)
    elif is_pattern(name):
        files.unpack(call.path(target), content, among_others=True)
    else:
        inside = target.with_text(f"{target.text}/{name}")
        call.write(inside, content, append=True)
        if recursive:
            files.unpack(call.path(inside if is_a_folder else target), content)
