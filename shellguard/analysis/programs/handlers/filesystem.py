"""Programs that delete, copy, move and change files."""

import posixpath

from shellguard.analysis.effects.paths import EVERYTHING_BELOW
from shellguard.analysis.effects.sensitive_paths import own_file
from shellguard.analysis.effects.values import EMPTY, HOME, Value, unknown
from shellguard.analysis.effects.vocabulary import ChangesAccess
from shellguard.analysis.programs.call import Call

# Folders whose names do not give them away.
_FOLDER_ENDINGS = ("/", ".", HOME, "bin", "/tmp", "/opt", "/etc", ".d", ".ssh", "LaunchAgents", "/hooks")


def rm(call: Call) -> Value:
    options = call.old_options(abbreviated=True)
    if not any(name in ("--help", "--version") for name, _ in options.given):
        for name in options.operands:
            call.delete(name, recursive=options.has("-r -R --recursive") or call.name == "rimraf")
    return EMPTY


def shred(call: Call) -> Value:
    for name in call.old_options("-n -s --iterations --size").operands:
        if name.text.startswith("/dev/"):
            call.write(name, unknown())
        else:
            call.delete(name, recursive=call.name == "wipe")
    return EMPTY


def truncate(call: Call) -> Value:
    options = call.old_options("-s -r --size --reference")
    size = options.value("-s --size")
    grows = size is not None and size.text.startswith(("+", ">"))
    for name in options.operands:
        if name.text.endswith("*") and not grows:
            call.delete(name, recursive=False)
        else:
            call.write(name, EMPTY, append=grows)
    return EMPTY


def copy_or_move(call: Call) -> Value:
    options = call.old_options("-t -m -o -g -S --target-directory --mode --owner --group --suffix")
    folder = options.value("-t --target-directory")
    operands = [*options.operands, folder] if folder else options.operands
    if call.name == "install" and options.has("-d"):
        for name in operands:
            call.walker.directories.make(call.path(name), call.site)
        return EMPTY
    if len(operands) < 2:
        return EMPTY
    *sources, target = operands
    if folder or len(sources) > 1:
        target = target.with_text(target.text + "/")
    recursive = call.name in ("mv", "ditto") or options.has("-r -R -a --recursive --archive")
    keeps_old = options.has("-n -i -b --no-clobber --interactive --backup") or (
        call.name == "ln" and not options.has("-f --force")
    )
    for source in sources:
        written = copy(call, source, target, recursive=recursive, keeps_old=keeps_old)
        if mode := options.value("-m --mode"):
            call.emit(ChangesAccess(call.site, call.path(written), False, mode.text))
        if call.name == "mv" and (target.text == "/dev/null" or _is_vital(call.path(source))):
            call.delete(source, recursive=True)
    return EMPTY


def _is_vital(path: str) -> bool:
    """Moving these away breaks as much as deleting them."""
    return own_file(path) is not None or path in (
        "~",
        "/*",
        "~/*",
        "/etc",
        "/usr",
        "/bin",
        "/lib",
        "/boot",
        "/var",
        "/etc/passwd",
        "/etc/sudoers",
    )


def copy(call: Call, source: Value, target: Value, *, recursive: bool, keeps_old: bool = False) -> Value:
    """Returns the name written to."""
    content = call.read(source, recursive=recursive)
    inside = target.with_text(f"{target.text}/{posixpath.basename(source.text.rstrip('/'))}")
    written = inside if target.text.endswith(_FOLDER_ENDINGS) else target
    call.write(written, content, append=keeps_old or (recursive and call.name != "mv"))
    if written is target or recursive:  # the target may be a folder after all
        call.walker.files.unpack(call.path(written), content)
    return written


def dd(call: Call) -> Value:
    settings = {
        each.text.partition("=")[0]: each.with_text(each.text.partition("=")[2]) for each in call.arguments
    }
    content = call.read(settings["if"]) if "if" in settings else call.stdin
    if "of" in settings and "append" in settings.get("oflag", EMPTY).text:
        call.write(settings["of"], content, append=True)
        return EMPTY
    return call.output(settings.get("of"), content)


def change_access(call: Call) -> Value:
    # A mode such as `-x` looks like an option.
    modes = [each for each in call.arguments if each.text[:1] == "-" and not each.text[1:].strip("rwxst")]
    options = call.old_options(abbreviated=True)
    setting, *names = [*modes[:1], *options.operands] or [EMPTY]
    mode = setting.text if call.name == "chmod" else None
    for name in names:
        recursive = options.has("-R --recursive") or name.text.endswith(EVERYTHING_BELOW)
        owner, fallback = None if mode else setting.text, call.walker.directories.fallback(name, call.frame)
        call.emit(ChangesAccess(call.site, call.path(name), recursive, mode, owner, fallback))
    return EMPTY


def ls(call: Call) -> Value | None:
    """All that is in the folder, for `ls | xargs rm`."""
    if call.words[:1] == ["-d"]:
        return Value("".join(f"{word}\n" for word in call.words[1:]))
    return Value("*\n") if call.words in ([], ["-1"], ["-A"], ["-a"]) else None


def ssh_keygen(call: Call) -> Value:
    """It asks before it replaces a key, unless the paste answers for the user."""
    options = call.old_options("-f -t -b -C -N -P -R -F -E")
    if call.stdin.text and not options.has("-l -y -R -F -Y") and (key := options.value("-f")):
        call.write(key, unknown())
    return unknown()
