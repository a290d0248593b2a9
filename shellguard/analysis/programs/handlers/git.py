"""What git's and gh's specs cannot say in rows: settings, refs, and where content comes from or goes."""

import posixpath
import re

from shellguard.analysis.effects.paths import EVERYTHING_BELOW
from shellguard.analysis.effects.values import From, Value, join, shown
from shellguard.analysis.effects.vocabulary import Change, Connects, MovesBranch
from shellguard.analysis.programs.call import Call
from shellguard.lazy import TYPE_CHECKING

if TYPE_CHECKING:
    from shellguard.analysis.effects.clones import Clones

_SHARED_BRANCH = r"(?:.*[:/])?(?:main|master|trunk|develop|dev|prod|production|stable|release.*)"
_RUNS_A_COMMAND = (
    r"core\.(?:sshcommand|pager|editor|fsmonitor|askpass|gitproxy)|credential\..*helper|(?:alias|pager)\..*"
    r"|diff\.(?:external|.*\.command|.*\.textconv)|(?:difftool|mergetool)\..*\.cmd|merge\..*\.driver"
    r"|filter\..*\.(?:clean|smudge|process)|sequence\.editor|interactive\.difffilter|gpg\.(?:.*\.)?program"
    r"|remote\..*\.(?:upload|receive)pack|uploadpack\.packobjectshook"
)
_FILES = r"\.|\*|.*/|.*\.(?:py|[jt]sx?|go|rs|rb|java|[ch]|cpp|css|html|md|txt|json|ya?ml|toml|lock|sh)"
_FALSE = ("false", "0", "no", "off")
_TRUE = ("true", "1", "yes", "on")
# No alias can take these names, so the usual commands need no look at git's settings.
_BUILT_IN = frozenset(
    "add am apply bisect blame branch checkout cherry-pick clean clone commit config describe diff fetch grep"
    " init log ls-files merge mv pull push rebase remote reset restore rev-list rev-parse revert rm show"
    " stash status submodule switch tag worktree".split()
)
_LISTS_FILES = "--files-with-matches --files-without-match"
_TAKE_AN_ADDRESS = ("clone", "remote", "fetch", "pull", "submodule")


def git(call: Call) -> Value | None:
    """What holds for any subcommand: settings for this run, addresses, and the user's aliases."""
    options = call.options
    for setting in (*options.globals.values("-c"), *options.values("--config")):
        key, _, text = setting.text.partition("=")
        _configure(call, key, setting.with_text(text), lasting=False)
        if key.lower() == "clean.requireforce" and text.lower() in _FALSE:
            _clean_unforced(call)
    for setting in options.globals.values("--config-env"):
        key, _, variable = setting.text.rpartition("=")
        _configure(call, key, join(call.walker.parameters.variable(variable, call.frame), " "), lasting=False)
    for address in (*options.operands[1:], *options.values("--remote --repo")):
        if address.text.startswith("ext::"):
            call.run_shell(address.with_text(address.text[5:].replace("% ", " ")))
        elif re.match(r"[\w.-]+@[^/:]+:", address.text) and options.words[0] in _TAKE_AN_ADDRESS:
            call.emit(Connects(call.site, address.text))
    if call.walker.clones and options.subcommand in (["fetch"], ["pull"]):
        call.walker.clones.note_fetch(call)
    if call.is_in_place and call.words[-2:] == ["rev-parse", "--show-toplevel"] and (top := _top(call)):
        call.walker.local.made_a_difference = True
        return top.with_text(top.text + "\n")
    if call.is_in_place and (moved := _moved_branch(call)) and not call.is_in_its_own_clone:
        call.emit(moved)
    if call.is_in_place and options.subcommand == ["grep"] and options.has(_LISTS_FILES):
        from shellguard.analysis.programs.handlers.file_lists import matching_files

        return matching_files(call, options.operands[1:], recursive=True)
    if not (call.is_in_place and options.operands) or options.words[0] in _BUILT_IN:
        return None
    from shellguard.analysis.tasks.git_aliases import run_alias

    return run_alias(call, _top(call))


def _moved_branch(call: Call) -> MovesBranch | None:
    """The text alone cannot tell: `git branch -M main` is in every guide to a first push."""
    options, words = call.options, call.options.words[1:]
    if options.subcommand in (["checkout"], ["switch"]):
        name = options.value("-B -C")
        moved = name and MovesBranch(call.site, name.text, words[0] if words else None)
    elif options.subcommand != ["branch"] or not words or options.has("--delete -D"):
        return None
    elif options.has("-M -C") or (options.has("--force") and options.has("--move --copy")):
        moved = MovesBranch(call.site, words[-1], words[0] if words[1:] else None)
    elif options.has("--force"):
        moved = MovesBranch(call.site, words[0], words[1] if words[1:] else None)
    else:
        return None
    return None if options.only_looks else moved


def _top(call: Call) -> Value | None:
    """Of the working tree that it runs in, if the place can tell."""
    local, chosen = call.walker.local, [each.text for each in call.options.globals.values("-C")]
    folder = local.absolute(call.path(Value(posixpath.join(".", *chosen))), call.frame)
    if folder and local.kind(folder, call.frame) == "folder":
        while local.kind(posixpath.join(folder, ".git"), call.frame) == "missing" and folder != "/":
            folder = posixpath.dirname(folder)
        if local.kind(posixpath.join(folder, ".git"), call.frame) in ("folder", "file"):
            return Value(local.as_word(folder))
    return None


def _clean_unforced(call: Call) -> None:
    options = call.options
    if options.subcommand == ["clean"] and not (options.has("--force --interactive") or options.only_looks):
        call.changes(Change.LOCAL_WORK, "deletes the files that git does not track")


def checkout(call: Call) -> None:
    """Its operand may be a branch, which is harmless, or a file, whose changes are lost."""
    options, words = call.options, [each.text for each in call.rest]
    names_files = len(words) > 1 or any(re.fullmatch(_FILES, word[-200:]) for word in words)
    if words and call.walker.local.kind(call.path(call.rest[0]), call.frame) in ("file", "folder"):
        names_files = True
    if (
        names_files or options.after_dashes or options.has("--pathspec-from-file")
    ) and not options.only_looks:
        call.changes(Change.LOCAL_WORK, "discards your uncommitted changes")


def clone(call: Call) -> None:
    if not call.rest:
        return
    address, *named = call.rest
    name = re.split("[/:]", address.text.rstrip("/"))[-1].removesuffix(".git")
    folder = call.path(named[0] if named else Value(name))
    call.walker.directories.make(folder, call.site)
    _clones(call).note_clone(call, folder)
    call.walker.files.unpack(folder, call.produces(From.CLONE, address.text))


def init(call: Call) -> None:
    from shellguard.analysis.effects.clones import repository_of

    folder, directories = (
        call.path(call.rest[0]) if call.rest else repository_of(call),
        call.walker.directories,
    )
    if call.rest:
        directories.make(folder, call.site)
    if directories.has_made(folder, call.site):
        _clones(call).note_init(call, folder)


def _clones(call: Call) -> "Clones":
    from shellguard.analysis.effects.clones import Clones

    call.walker.clones = call.walker.clones or Clones(call.walker)
    return call.walker.clones


def ls_files(call: Call) -> Value | None:
    if call.is_in_place and call.options.has("--others --modified"):
        starts = call.rest or [Value(".")]
        found = [each.with_text(f"{each.text}/{EVERYTHING_BELOW}") for each in starts]
        return call.listing(starts, [("-type", "f")], found)
    return None if call.rest or call.options.has("--ignored") else Value(EVERYTHING_BELOW + "\n")


def push(call: Call) -> None:
    options, refs = call.options, [each.text for each in call.rest[1:]]
    if options.only_looks:
        return
    forced = refs if options.has("--force") else [ref for ref in refs if ref.startswith("+")]
    deleted = refs if options.has("--delete") else [ref[1:] for ref in refs if ref.startswith(":")]
    if forced or options.has("--force"):
        branch = shown(forced[0].lstrip("+")) if forced else "a branch"
        call.changes(Change.SHARED_HISTORY, f"overwrites {branch} on the remote")
    elif shared := _first_shared(deleted):
        call.changes(Change.SHARED_HISTORY, f"deletes {shared} on the remote")
    elif options.has("--force-with-lease") and (shared := _first_shared(refs)):
        call.changes(Change.SHARED_HISTORY, f"overwrites {shared} on the remote")
    elif deleted:
        call.changes(Change.ROUTINE, f"deletes {shown(deleted[0])} on the remote")


def _first_shared(refs: list[str]) -> str | None:
    return next((shown(ref) for ref in refs if re.fullmatch(_SHARED_BRANCH, ref)), None)


def config(call: Call) -> None:
    operands = call.rest[1:] if call.rest and call.rest[0].text == "set" else call.rest
    if len(operands) < 2 or call.options.asks_for_help:
        return
    file = call.options.value("--file")
    is_global_file = file is not None and call.path(file) in ("~/.gitconfig", "~/.config/git/config")
    lasting = is_global_file or call.options.has("--global --system")
    _configure(call, operands[0].text, operands[1], lasting=lasting)


def _configure(call: Call, key: str, value: Value, *, lasting: bool) -> None:
    key, text = key.lower(), value.text.lower()
    if re.fullmatch(r"http\..*sslverify", key) and text in _FALSE:
        call.changes(Change.PROTECTION, "turns off git's certificate checks")
    elif key == "safe.directory" and text == "*":
        call.changes(Change.PROTECTION, "makes git trust the settings of any user's repository")
    elif key in ("core.hookspath", "init.templatedir") and lasting:
        call.changes(Change.AUTOSTART, f"makes all your repositories run the hooks in {value.shown}")
    elif redirect := re.fullmatch(r"url\.(.*)\.(?:push)?insteadof", key):
        hosts = [re.sub(r"^(?:\w+://)?(?:[^/]*@)?|[:/].*", "", each) for each in (redirect[1], text)]
        if hosts[0] != hosts[1] and "." in hosts[1]:
            call.changes(
                Change.PACKAGE_SOURCE, f"sends git to {shown(hosts[0])} in place of {shown(hosts[1])}"
            )
    elif re.fullmatch(_RUNS_A_COMMAND, key) and text not in (*_TRUE, *_FALSE):
        is_alias = key.startswith("alias.")
        code = value.text[1:] if text.startswith("!") else f"git {value.text}" if is_alias else value.text
        when = f"whenever you run git {key[6:]}" if is_alias else "whenever git calls for it"
        call.later(when, on_request=is_alias).run_shell(value.with_text(code))


def download(call: Call) -> Value:
    return call.output(call.options.value("--output"), call.produces(From.DOWNLOAD, "https://github.com"))
