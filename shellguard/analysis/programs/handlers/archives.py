"""Packing and unpacking. What an archive holds came from wherever the archive did."""

from shellguard.analysis.effects.values import EMPTY, HOME, Value, join, unknown
from shellguard.analysis.programs.call import Call


def tar(call: Call) -> Value | None:
    options = _with_dashes(call).old_options("-f -C -T -X -I --file --directory --exclude --strip-components")
    for action in options.values("--to-command --checkpoint-action"):
        call.run_shell(action.with_text(action.text.removeprefix("exec=")))
    archive, folder = options.value("-f --file"), options.value("-C --directory")
    if options.has("-x --extract --get"):
        content = unknown(call.read(archive) if archive else call.stdin)
        if options.has("-O --to-stdout"):
            return content
        _unpack(call, folder, content, options.operands)
        return EMPTY
    if not options.has("-c -r --create --append"):
        return None
    members = [
        join([folder, name], "/") if folder and not name.text.startswith(("/", HOME)) else name
        for name in options.operands
    ]
    if options.has("--remove-files"):
        for member in members:
            call.delete(member, recursive=True)
    listed = (
        [call.stdin.with_text(line) for line in call.stdin.text.splitlines()] if options.has("-T") else []
    )
    return call.output(archive, unknown(call.input([*members, *listed], recursive=True)))


def _with_dashes(call: Call) -> Call:
    """In `tar xfC a.tar dir`, the letters take their values from the words that follow, in order."""
    if not call.words or not call.words[0].isalpha():
        return call
    waiting, arguments = call.arguments[1:], []
    for letter in call.words[0][:32]:
        arguments.append(Value(f"-{letter}"))
        if letter in "fCTXI" and waiting:
            arguments.append(waiting.pop(0))
    return call.with_arguments([*arguments, *waiting])


def _unpack(call: Call, folder: Value | None, content: Value, members: list[Value]) -> None:
    folder = folder or Value(".")
    call.walker.files.unpack(call.path(folder), content, among_others=folder.text == ".")
    for member in members:
        call.write(join([folder, member], "/"), content)


def unzip(call: Call) -> Value | None:
    options = call.old_options("-d -P -x")
    content = unknown(call.input(options.operands[:1]))
    if options.has("-p -c"):
        return content
    if not options.has("-l -t -v"):
        _unpack(call, options.value("-d"), content, options.operands[1:])
    return None


def zip_(call: Call) -> Value | None:
    operands = call.old_options("-P -x -i").operands
    if call.name != "zip":
        operands = operands[1:] if call.words[:1] == ["a"] else []
    return call.output(operands[0], unknown(call.input(operands[1:], recursive=True))) if operands else None


def disk_image(call: Call) -> None:
    options = call.old_options("-mountpoint")
    if options.words[:1] in (["attach"], ["mount"]):
        mount_point = options.value("-mountpoint") or Value("/Volumes")
        _unpack(call, mount_point, unknown(call.input(options.operands[1:2])), [])
