"""Programs that make, delete, copy, move and name files."""

import posixpath
import re
from itertools import takewhile

from shellguard.analysis.effects.paths import EVERYTHING_BELOW, is_pattern
from shellguard.analysis.effects.sensitive_paths import own_file
from shellguard.analysis.effects.values import EMPTY, HOLE, HOME, Value, emptied, shown, unknown
from shellguard.analysis.effects.vocabulary import ChangesAccess, Copies
from shellguard.analysis.programs.call import Call, keeping_its_slash

# Folders whose names do not give them away.
_FOLDER_ENDINGS = ("/", ".", HOME, "bin", "/tmp", "/opt", "/etc", ".d", ".ssh", "LaunchAgents", "/hooks")
# Moving these away breaks as much as deleting them.
_VITAL = ("~", "/*", "~/*", "/etc", "/usr", "/bin", "/lib", "/boot", "/var", "/etc/passwd", "/etc/sudoers")
_DEVICES = ("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/full", "/dev/tty", "/dev/stdout")
_MODE_LIKE_AN_OPTION = r"-[rwxXst]+(?:,.*)?"


def rm(call: Call) -> Value:
    # GNU's rm sees `--help` anywhere. To macOS's, it is one more file once a name has come.
    leading = takewhile(lambda word: word.startswith("-") and word != "--", call.words)
    if not any(word in ("--help", "--version") for word in leading):
        for name in call.options.operands:
            call.delete(name, recursive=call.options.has("--recursive"), asks=_asks_for_each(call))
    return EMPTY


def _asks_for_each(call: Call) -> bool:
    """Of `-i` and `-f`, the last counts. `-I` asks once, and names no file."""
    choices = [
        each for each in call.options.given if {"--force", "-i", "-I", "--interactive"} & {*each.names}
    ]
    if not choices or {"--force", "-I"} & {*choices[-1].names}:
        return False
    return choices[-1].value is None or choices[-1].value.text in ("always", "yes")


def delete_trees(call: Call) -> Value:
    for name in call.options.operands:
        call.delete(name, recursive=True)
    return EMPTY


def shred(call: Call) -> Value:
    for name in call.options.operands:
        if name.text.startswith("/dev/"):
            call.write(name, unknown())
        else:
            call.delete(name, recursive=call.name == "wipe")
    return EMPTY


def truncate(call: Call) -> Value:
    options = call.options
    size = options.value("--size")
    grows = size is not None and size.text.startswith(("+", ">"))
    for name in options.operands:
        if name.text.endswith("*") and not grows:
            call.delete(name, recursive=False)
        else:
            call.write(name, EMPTY, append=grows)
    return EMPTY


def copy_or_move(call: Call) -> Value:
    options = call.options
    folder = options.value("--target-directory")
    operands = [*options.operands, folder] if folder else options.operands
    if options.has("--directory") and call.name == "install":
        for name in operands:
            call.walker.directories.make(call.path(name), call.site)
        return EMPTY
    if not folder and _replaces_by_mistake(call):
        return EMPTY
    if len(operands) < 2:
        return EMPTY
    *sources, target = operands
    is_a_device = call.name == "mv" and target.text in _DEVICES
    if is_a_device and call.walker.budget.is_long and call.walker.scope.branch_depth:
        # In a script, a default such as `cache_file=/dev/null` is tested for before the move.
        is_a_device = target.text in call.walker.text_at(call.site.span)
    if folder or len(sources) > 1:
        target = target.with_text(target.text + "/")
    recursive = call.name in ("mv", "ditto") or options.has("--recursive --archive")
    for source in sources:
        if is_a_device:
            what = f"moves {shown(call.path(source))} onto {operands[-1].text}, which replaces that device"
            call.delete(
                source, recursive=True, mistake=call.mistake("device", what, "To delete it, use `rm`.")
            )
            continue
        if call.site.root and call.name == "cp" and _keeps_owners(call):
            from shellguard.analysis.programs.handlers.ownership import copied

            is_content = source.text.endswith("/.") or options.has("--no-target-directory")
            copied(call, source, target, is_content=is_content, advice="Use `cp -r`, which keeps no owners.")
        with call.copying(_in_full(call, source, target, recursive=recursive)):
            written = copy(call, source, target, recursive=recursive, keeps_old=_keeps_old(call))
            if call.name == "mv" and _is_vital(call, source):
                call.delete(source, recursive=True)
        if mode := options.value("--mode"):
            call.emit(ChangesAccess(call.site, call.path(written), False, mode.text))
    return EMPTY


def _replaces_by_mistake(call: Call) -> bool:
    """With a wildcard for its destination, or a link that is the wrong way round."""
    operands = call.options.operands
    if not operands or not (call.name == "ln" or is_pattern(operands[-1].text)) or _keeps_old(call):
        return False
    from shellguard.analysis.programs.handlers import outputs

    mistake = outputs.copy_target(call, operands[-1])
    if call.name == "ln" and len(operands) == 2:
        mistake = mistake or outputs.reversed_link(call, *operands)
    if mistake:
        call.write(operands[-1], unknown(call.input(operands[:-1] or operands)), mistake=mistake)
    return mistake is not None


def _keeps_owners(call: Call) -> bool:
    options = call.options
    is_deep = options.has("--archive") or (options.has("--recursive") and options.has("-p --preserve"))
    return is_deep and not options.has("--no-preserve")


def _in_full(call: Call, source: Value, target: Value, *, recursive: bool) -> Copies:
    copies = Copies(call.site, call.path(source), call.path(target), "copy", recursive)
    is_content = call.name == "ditto" or source.text.rpartition("/")[2] == "."
    if is_content or call.options.has("--no-target-directory" + " -n" * (call.name == "ln")):
        copies = copies._replace(goes_inside=False)
    elif target.text.endswith("/"):
        copies = copies._replace(goes_inside=True)
    if call.name in ("mv", "ln"):
        copies = copies._replace(how="move" if call.name == "mv" else "link")
    return copies._replace(replaces=not _keeps_old(call))


def _keeps_old(call: Call) -> bool:
    """Whether a file that is in the way is spared, backed up or asked about."""
    options = call.options
    update = options.value("--update")
    if options.has("-b --backup") or (update and update.text.startswith("none")):
        return True
    if call.name == "cp":
        return options.has("--no-clobber --interactive")
    # To the others, the last of these counts.
    choices = [
        each.names for each in options.given if {"--force", "--no-clobber", "--interactive"} & {*each.names}
    ]
    return "--force" not in choices[-1] if choices else call.name == "ln"


def _is_vital(call: Call, name: Value) -> bool:
    path = call.path(name)
    return path in _VITAL or own_file(path) is not None or (call.site.root and emptied(path)[0] == "/*")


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
    if "notrunc" in settings.get("conv", EMPTY).text:
        return call.output(settings.get("of"), content)
    return call.stream(settings.get("of"), content)


def change_access(call: Call) -> Value:
    options = call.options
    if options.has("--reference"):
        settings = [Value(HOLE)]
    else:
        settings = [each for each in call.arguments if re.fullmatch(_MODE_LIKE_AN_OPTION, each.text)]
    setting, *names = [*settings[:1], *options.operands] or [EMPTY]
    mode = setting.text if call.name == "chmod" else None
    for name in names:
        recursive = options.has("--recursive") or name.text.endswith(EVERYTHING_BELOW)
        owner, fallback = None if mode else setting.text, call.walker.directories.fallback(name, call.frame)
        path = call.path(keeping_its_slash(name))
        call.emit(ChangesAccess(call.site, path, recursive, mode, owner, fallback))
        if call.name == "chown" and path.startswith("/"):
            from shellguard.analysis.programs.handlers.ownership import handed_over

            handed_over(call, path, setting.text, recursive=recursive)
    return EMPTY


def change_attributes(call: Call) -> Value:
    """`setfacl` and `chcon`, whose settings are no modes."""
    for name in call.rest if call.options.has("--recursive") else ():
        call.emit(ChangesAccess(call.site, call.path(keeping_its_slash(name)), True, HOLE))
    return EMPTY


def mkdir(call: Call) -> Value:
    for name in call.options.operands:
        call.walker.directories.make(call.path(name), call.site)
    return EMPTY


def mktemp(call: Call) -> Value:
    inside = call.site.inside
    path = f"/tmp/tmp.{call.site.span.start + (inside.position if inside else 0)}"
    call.walker.directories.make(path, call.site)
    return Value(f"{path}\n")


def path_part(call: Call) -> Value:
    operands = call.options.operands
    if len(operands) != 1 or operands[0].known is None:
        return unknown(*operands)
    if call.name == "realpath" or (call.name == "readlink" and call.options.given):
        if real := call.walker.local.real(call.path(operands[0]), call.frame):
            return Value(real + "\n")
    elif call.name == "readlink" and call.site.inside:
        return unknown()
    part = {"basename": posixpath.basename, "dirname": posixpath.dirname}.get(call.name, str)
    otherwise = "." if call.name == "dirname" and call.site.inside else HOLE
    return operands[0].with_text((part(operands[0].text.rstrip("/") or "/") or otherwise) + "\n")


def ls(call: Call) -> Value | None:
    """All that is in the folder, for `ls | xargs rm`."""
    if call.words[:1] == ["-d"]:
        return Value("".join(f"{word}\n" for word in call.words[1:]))
    # Only wildcards, so that a plain `ls src` needs no look at the disk.
    names = call.options.operands if call.is_in_place and not call.options.has("-l") else []
    if names and all(is_pattern(each.text) for each in names):
        return call.listing(names, [("-maxdepth", "0")], names)
    if call.is_in_place and call.words in (["-A"], ["-a"]):
        return Value("*\n.*\n")
    return Value("*\n") if call.words in ([], ["-1"], ["-A"], ["-a"]) else None


def ssh_keygen(call: Call) -> Value:
    """It asks before it replaces a key, unless the paste answers for the user."""
    options = call.options
    if call.stdin.text and not options.has("-l -y -R -F -Y") and (key := options.value("-f")):
        call.write(key, unknown())
    return unknown()
