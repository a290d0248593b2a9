"""Raw connections, SSH, and other ways for data and commands to cross the network."""

import posixpath
import re

from shellguard.analysis.effects.addresses import ANYONE
from shellguard.analysis.effects.paths import is_pattern
from shellguard.analysis.effects.values import EMPTY, HOLE, HOME, From, Origin, Value, join, shown, unknown
from shellguard.analysis.effects.vocabulary import Change, Connects, Sends
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.filesystem import copy
from shellguard.analysis.programs.handlers.shells import run_stdin
from shellguard.analysis.programs.usage import Usage

_SSH_VALUED = "-B -b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w"
_RSYNC_VALUED = (
    "-e --rsh -f --filter --exclude --include --exclude-from --files-from --link-dest --rsync-path"
)
_REMOTE_PATH = r"(?:[a-z]+://([^/]+)|([^/:]+):)(.*)"
_SFTP_GET = r"(?m)^[-@ \t]*(?:re|m)?get +((?:-\w+ +)*)(\S+) *(\S*)"
_SOCAT_SOCKET = r"(?i)(?:tcp|udp|ssl|openssl|sctp)[46]?(?:-(l\w*)|-connect)?:([^:,]*)"


def _name_of(login: str) -> str:
    return shown(login.rpartition("@")[2])


def _converse(call: Call, address: str) -> Value:
    """Standard input goes to the other end, and what it answers is printed."""
    call.emit(Connects(call.site, address))
    call.emit(Sends(call.site, address, call.stdin))
    return call.produces(From.SOCKET, address)


def netcat(call: Call) -> Value:
    options = call.old_options("-e -c -p -s -w -i -q -x -X --exec --sh-exec --lua-exec --source-port --wait")
    address = ANYONE if options.has("-l --listen") else next(iter(options.words), HOLE)
    if options.has("-U --unixsock -z"):
        return unknown()
    answer = _converse(call, address)
    if command := options.value("-e -c --exec --sh-exec"):
        call.emit(Sends(call.site, address, call.fed(answer).run_shell(command)))
    return answer


def ztcp(call: Call) -> Value:
    """zsh's own sockets. The descriptor's number is left in `$REPLY`."""
    options = call.old_options("-d")
    descriptor = options.value("-d") or Value("10")
    call.walker.scope.set("REPLY", descriptor)
    call.walker.scope.set(f"&{descriptor.text}", Value(f"/dev/tcp/{(options.words or [HOLE])[0]}/0"))
    return EMPTY


def socat(call: Call) -> Value | None:
    ends = call.old_options("-t -T -b").operands
    socket = next(filter(None, (re.match(_SOCAT_SOCKET, end.text) for end in ends)), None)
    if not socket:
        return None
    address = ANYONE if socket[1] else socket[2]
    answer = _converse(call, address)
    for end in ends:
        kind, _, rest = end.text.partition(":")
        subject = end.with_text(rest.partition(",")[0].strip("'\""))
        if kind.lower() in ("exec", "system"):
            call.emit(Sends(call.site, address, call.fed(answer).run_shell(subject)))
        elif kind.lower() in ("file", "open", "gopen"):
            call.emit(Sends(call.site, address, call.read(subject)))
    return answer


def tls_client(call: Call) -> Value | None:
    if call.words[:1] not in (["s_client"], ["s_server"]):
        return None
    address = call.old_options("-connect").value("-connect")
    return _converse(call, address.text if address else ANYONE)


def lookup(call: Call) -> Value:
    """A name that is looked up reaches whoever runs its domain, and the answer comes from them."""
    names = [
        name for name in call.old_options("-c -t -W -i").operands if "." in name.text and name.text[0] != "@"
    ]
    for name in names:
        call.emit(Sends(call.site, name.text, name))
    return unknown().with_origins(*(Origin(From.DOWNLOAD, name.text, call.site.span) for name in names))


def mail(call: Call) -> Value:
    options = call.old_options("-s -a -A -c -b -r -f")
    message = join([call.stdin, *map(call.read, options.values("-a -A"))])
    for recipient in options.words:
        if "@" in recipient:
            call.emit(Sends(call.site, recipient, message))
    return EMPTY


def ssh(call: Call) -> Value | None:
    valued = _SSH_VALUED + (" -M" if call.name == "autossh" else "")
    before = call.old_options(valued, in_front=True)
    if not before.operands:
        return None
    host = before.words[0]
    after = call.with_arguments(before.operands[1:]).old_options(valued, in_front=True)
    name = _name_of(host)
    call.emit(Connects(call.site, host))
    call.emit(Sends(call.site, host, join([call.stdin, *after.operands]), "copy"))
    if before.has("-R") or after.has("-R"):
        call.changes(Change.TUNNEL, f"lets {name} reach a port on your side")
    for setting in (*before.values("-o"), *after.values("-o")):
        if local := re.match(r"(?is)(?:proxy|local|knownhosts)command[= ]+(.*)", setting.text):
            call.run_shell(setting.with_text(local[1]))
    remote = call.elsewhere(f"on {name}").as_root(host.startswith("root@"))
    with call.walker.scope.subshell():
        call.enter(Value(HOME))
        if after.operands:
            output = remote.run_shell(join(after.operands, " "))
        else:
            output = unknown(run_stdin(remote, []) if call.stdin.text else EMPTY)
    return output if output.known is not None else output.with_origins(*_sent_by(call, host).origins)


def _sent_by(call: Call, host: str) -> Value:
    return call.produces(From.DOWNLOAD, f"ssh://{host.removeprefix('ssh://')}")


def _receive(call: Call, host: str, path: str, target: Value, *, recursive: bool) -> None:
    """The target may be the new file, or a folder that it is put into, so nothing counts as replaced."""
    content, files = _sent_by(call, host), call.walker.files
    is_a_folder = target.text.endswith(("/", ".", HOME))
    if not is_a_folder:
        call.write(target, content, append=True)
    name = posixpath.basename(path)
    if name in ("", "."):  # rsync then copies what is inside
        files.unpack(call.path(target), content, among_others=is_a_folder)
    elif is_pattern(name):
        files.unpack(call.path(target), content, among_others=True)
    else:
        inside = target.with_text(f"{target.text}/{name}")
        call.write(inside, content, append=True)
        if recursive:
            files.unpack(call.path(inside if is_a_folder else target), content)


def sftp(call: Call) -> None:
    options = call.old_options("-B -b -c -D -F -i -J -l -o -P -R -S -s -X")
    if not options.operands:
        return
    source, target, *_ = *options.operands, Value(".")
    remote = re.fullmatch(_REMOTE_PATH, source.text, re.DOTALL)
    host = (remote[1] or remote[2]) if remote else source.text
    call.emit(Connects(call.site, host))
    if remote and remote[3]:
        _receive(call, host, remote[3], target, recursive=options.has("-r"))
    batch = options.value("-b")
    for flags, path, local in re.findall(_SFTP_GET, (call.read(batch) if batch else call.stdin).text):
        _receive(call, host, path, Value(local or "."), recursive="r" in flags.lower() or options.has("-r"))


def remote_copy(call: Call) -> Value:
    options = call.old_options(_RSYNC_VALUED if call.name == "rsync" else "-c -F -i -J -l -o -P -S")
    if len(options.operands) < 2 or Usage(call.arguments).only_looks or options.has("-n --list-only"):
        return EMPTY
    *sources, target = options.operands
    recursive = options.has("-r -a --recursive --archive")
    remote_target = re.fullmatch(_REMOTE_PATH, target.text, re.DOTALL)
    host = remote_target and (remote_target[1] or remote_target[2])
    for source in sources:
        if remote_source := re.fullmatch(_REMOTE_PATH, source.text, re.DOTALL):
            sender = remote_source[1] or remote_source[2]
            call.emit(Connects(call.site, sender))
            if not remote_target:
                _receive(call, sender, remote_source[3], target, recursive=recursive)
        elif remote_target and host:
            content = call.read(source, recursive=recursive)
            call.emit(Connects(call.site, host))
            call.emit(Sends(call.site, host, content, "copy"))
            if content.origin(From.DOWNLOAD):  # a later `ssh` may run it
                path = (
                    remote_target[3]
                    if remote_target[3][:1] == "/"
                    else f"{HOME}/{remote_target[3].removeprefix('~/')}"
                )
                copy(
                    call.elsewhere(f"on {_name_of(host)}"),
                    source,
                    target.with_text(path),
                    recursive=recursive,
                )
        else:
            copy(call, source, target, recursive=recursive)
    if any(name.startswith("--del") for name, _ in options.given):
        there = call.elsewhere(f"on {_name_of(host)}") if host else call
        folder = target.with_text(remote_target[3] or HOME) if remote_target else target
        if any(source.text.endswith(("/", "/.")) or source.text == "." for source in sources):
            there.delete(folder.with_text(f"{folder.text}/*"), recursive=True, selective=True)
    return EMPTY


def file_server(call: Call) -> None:
    options = call.old_options("-d -b --directory --bind")
    bound = options.value("-b --bind")
    served = call.read(options.value("-d --directory") or Value("."), recursive=True)
    call.emit(Sends(call.site, bound.text if bound else ANYONE, served))
