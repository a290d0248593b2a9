"""Packing and unpacking. What an archive holds came from wherever the archive did."""

from shellguard.analysis.effects.values import EMPTY, HOME, Value, join, unknown
from shellguard.analysis.effects.vocabulary import Copies, Mistake, Unpacks
from shellguard.analysis.programs.call import Call

_ZIP_LISTS = ("-x", "--exclude", "-i", "--include")


def tar(call: Call) -> Value | None:
    call = _with_dashes(call)
    options = call.options
    archive, folder = options.value("--file"), options.value("--directory")
    for helper in options.values("--info-script --rsh-command --rmt-command"):
        call.run_shell(helper)
    for action in options.values("--checkpoint-action"):
        if action.text.startswith("exec="):
            call.run_shell(action.with_text(action.text.removeprefix("exec=")))
    if options.has("--create --append --update"):
        return _pack(call, archive, folder)
    if not options.has("--extract --use-compress-program"):
        return None
    content = unknown(call.read(archive) if archive else call.stdin)
    if program := options.value("--use-compress-program"):
        call.fed(content).run_shell(program.with_text(f"{program.text} -d"))
    if code := options.value("--to-command"):
        return call.fed(content).run_shell(code)
    if options.has("--to-stdout"):
        return content
    if not options.has("--extract"):
        return None
    if call.is_in_place:
        call.emit(_tar_in_full(call, archive, folder))
    _unpack(call, folder, content, options.operands)
    if call.site.root:
        from shellguard.analysis.programs.handlers.ownership import unpacked

        unpacked(call, call.path(folder or Value(".")))
    return EMPTY


def _tar_in_full(call: Call, archive: Value | None, folder: Value | None) -> Unpacks:
    options = call.options
    stripped = (options.value("--strip-components --strip") or Value("0")).text
    is_renamed = options.has("--transform -s --one-top-level --absolute-names") or not stripped.isdecimal()
    return Unpacks(
        call.site,
        None if is_renamed else _on_disk(call, archive),
        call.path(folder or Value(".")),
        tuple(options.words),
        0 if is_renamed else int(stripped[:9]),
        replaces=not options.has("--keep-old-files --skip-old-files --backup"),
    )


def _on_disk(call: Call, archive: Value | None) -> str | None:
    """Unless the paste makes the archive itself."""
    if archive is None or archive.text == "-":
        return call.stdin.file
    path = call.path(archive)
    return None if call.walker.files.written(path) else path


def _pack(call: Call, archive: Value | None, folder: Value | None) -> Value:
    options = call.options
    members = [
        join([folder, name], "/") if folder and not name.text.startswith(("/", HOME)) else name
        for name in (*options.operands, *options.values("--add-file"))
    ]
    excluded = [each.text for each in options.values("--exclude")]
    is_whole = not any(
        name.startswith(("--exclude-", "--newer", "--no-recursion", "--listed"))
        for each in options.given
        for name in each.names
    )
    if archive and is_whole:
        _keep(call, archive, members, excluded)
    if options.has("--remove-files"):
        for member in members:
            call.delete(member, recursive=True)
    listed = call.stdin.text.splitlines() if options.has("--files-from") else []
    content = unknown(call.input([*members, *map(call.stdin.with_text, listed)], recursive=True))
    if program := options.value("--use-compress-program"):
        call.fed(content).run_shell(program)
    if archive and not options.has("--create") and call.is_in_place:
        call.write(archive, content, append=True)
        return EMPTY
    return call.output(
        archive, content, _misnamed(call, archive, members) if options.has("--create") else None
    )


def _misnamed(call: Call, archive: Value | None, members: list[Value]) -> Mistake | None:
    if archive is None or archive.text.endswith((".tar", ".gz", ".tgz", ".zip")):
        return None
    from shellguard.analysis.programs.handlers.outputs import archive_name

    return archive_name(call, archive, members)


def _keep(
    call: Call, archive: Value, members: list[Value], excluded: list[str], *, recursive: bool = True
) -> None:
    """An archive is a copy of its members."""
    filters = tuple(("-", pattern.removeprefix("./")) for pattern in excluded)
    for member in members if archive.text != "-" else ():
        copies = Copies(
            call.site, call.path(member), call.path(archive), "archive", recursive, filters=filters
        )
        call.copies(copies)


def _with_dashes(call: Call) -> Call:
    """In `tar xfC a.tar dir`, the letters take their values from the words that follow, in order."""
    if not call.words or not call.words[0].isalpha():
        return call
    declared = call.options.spec.declared()
    waiting, arguments = call.arguments[1:], []
    for letter in call.words[0][:32]:
        arguments.append(Value(f"-{letter}"))
        _, takes = declared.get(f"-{letter}", ((), ""))
        if takes and waiting:
            arguments.append(waiting.pop(0))
    return call.with_arguments([*arguments, *waiting])


def _unpack(call: Call, folder: Value | None, content: Value, members: list[Value]) -> None:
    folder = folder or Value(".")
    call.walker.files.unpack(call.path(folder), content, among_others=folder.text == ".")
    for member in members:
        call.write(join([folder, member], "/"), content)


def unzip(call: Call) -> Value | None:
    options = call.options
    content = unknown(call.input(options.operands[:1]))
    if options.has("-p -c"):
        return content
    if not options.has("-l -t -v -Z"):
        if call.is_in_place and options.operands:
            call.emit(_unzip_in_full(call))
        _unpack(call, options.value("-d"), content, options.operands[1:])
    return None


def _unzip_in_full(call: Call) -> Unpacks:
    options = call.options
    return Unpacks(
        call.site,
        _on_disk(call, options.operands[0]),
        call.path(options.value("-d") or Value(".")),
        () if options.has("-x") else tuple(options.words[1:]),  # the later words may be left out instead
        None if options.has("-j") else 0,
        replaces=not options.has("-n"),
        asks=not options.has("-o"),
    )


def zip_(call: Call) -> Value | None:
    options = call.with_arguments(_without_patterns(call.arguments)).options
    if not options.operands:
        return None
    archive, *members = options.operands
    output = call.output(
        archive, unknown(call.input(members, recursive=True)), _misnamed(call, archive, members)
    )
    if not {"-i", "--include"} & {*call.words}:
        excluded = [each.text for each in call.arguments if each not in options.arguments]
        _keep(call, archive, members, excluded, recursive=options.has("--recurse-paths"))
    if options.has("--move"):
        for member in members:
            call.delete(member, recursive=options.has("--recurse-paths"))
    return output


def _without_patterns(arguments: list[Value]) -> list[Value]:
    """The patterns after zip's `-x` or `-i` go on until the next option or an `@`."""
    kept, is_in_list = [], False
    for argument in arguments:
        if argument.text.startswith("-"):
            is_in_list = argument.text in _ZIP_LISTS
        if not is_in_list:
            kept.append(argument)
        elif argument.text == "@":
            is_in_list = False
    return kept


def seven_zip(call: Call) -> Value | None:
    options, operands = call.options, call.options.operands
    if call.is_in_place and len(operands) > 1 and operands[0].text in ("x", "e"):
        unpacks = Unpacks(
            call.site,
            _on_disk(call, operands[1]),
            call.path(options.value("-o") or Value(".")),
            stripped=None if operands[0].text == "e" else 0,
            asks={"-y", "-aoa"}.isdisjoint(call.words),
        )
        call.emit(unpacks)
    if len(operands) < 2 or operands[0].text not in ("a", "u"):
        return None
    output = call.output(operands[1], unknown(call.input(operands[2:], recursive=True)))
    if not call.options.has("-x -i"):
        _keep(call, operands[1], operands[2:], [])
    return output


def disk_image(call: Call) -> None:
    options = call.options
    if options.words[:1] in (["attach"], ["mount"]):
        mount_point = options.value("-mountpoint") or Value("/Volumes")
        _unpack(call, mount_point, unknown(call.input(options.operands[1:2])), [])
