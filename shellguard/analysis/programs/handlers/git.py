"""git, and a little of its kin."""

import re

from shellguard.analysis.effects.paths import EVERYTHING_BELOW
from shellguard.analysis.effects.values import From, Value, join, shown
from shellguard.analysis.effects.vocabulary import Change, Connects
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.options import Options
from shellguard.analysis.programs.usage import Usage

_GLOBAL_VALUED = "-C -c --git-dir --work-tree --namespace --config-env"
_VALUED = "-m -b -B -o -e -s --message --push-option --exclude --source --exec --branch --depth --repo"
_SHARED_BRANCH = r"(?:.*[:/])?(?:main|master|trunk|develop|dev|prod|production|stable|release.*)"
_RUNS_A_COMMAND = (
    r"core\.(?:sshcommand|pager|editor|fsmonitor|askpass)|credential\..*helper|alias\..*|diff\.external"
    r"|filter\..*\.(?:clean|smudge|process)|sequence\.editor"
)
_FILES = r"\.|\*|.*/|.*\.(?:py|[jt]sx?|go|rs|rb|java|[ch]|cpp|css|html|md|txt|json|ya?ml|toml|lock|sh)"
_UNCOMMITTED = "discards your uncommitted changes"
_LOSES_WORK = {
    "reset --hard|--har|--ha": _UNCOMMITTED,
    "clean !-n !-i|--interactive -f|--force": "deletes the files that git does not track",
    "checkout -f|--force": _UNCOMMITTED,
    "switch -f|--force|--discard-changes": _UNCOMMITTED,
    "restore * !-S|--staged !-p|--patch": _UNCOMMITTED,
    "restore * -W|--worktree": _UNCOMMITTED,
    "read-tree --reset -u": _UNCOMMITTED,
    "checkout-index -f|--force": _UNCOMMITTED,
    "rm -f|--force !--cached !-n": "deletes files along with their uncommitted changes",
    "stash clear": "deletes all your stashes",
    "stash drop": "deletes a stash",
    "branch -D": "deletes a branch even if it was never merged",
    "branch -d|--delete -f|--force": "deletes a branch even if it was never merged",
    "worktree remove -f|--force": "deletes a worktree along with its uncommitted changes",
    "submodule deinit -f|--force": "deletes a submodule's checkout along with its changes",
    "update-ref -d": "deletes a ref without checking what it holds",
    "reflog expire|delete": "erases the record from which lost commits are recovered",
    "gc --prune=now|--prune=all": "erases the commits that could still be recovered",
    "prune !-n": "erases the commits that could still be recovered",
    "filter-branch|filter-repo !--analyze": "rewrites the repository's whole history",
}


def git(call: Call) -> Value | None:
    overall = call.old_options(_GLOBAL_VALUED, in_front=True)
    for setting in overall.values("-c"):
        key, _, text = setting.text.partition("=")
        _configure(call, key, setting.with_text(text), lasting=False)
    usage = Usage(overall.operands, "-e -b -B -c -C -o")
    if not overall.operands or usage.only_looks or "-h" in overall.words:
        return None
    subcommand = overall.words[0]
    options = Options(overall.operands[1:], _VALUED)
    if what := next(
        (what for pattern, what in _LOSES_WORK.items() if usage.match(pattern) is not None), None
    ):
        call.changes(Change.LOCAL_WORK, what)
    elif subcommand == "checkout" and _checks_out_files(options):
        call.changes(Change.LOCAL_WORK, _UNCOMMITTED)
    elif subcommand == "push" and not options.has("-n"):
        _push(call, options)
    elif subcommand == "config":
        operands = options.operands[1:] if options.words[:1] == ["set"] else options.operands
        if len(operands) > 1 and not options.has("--get --get-all --unset --unset-all"):
            _configure(call, operands[0].text, operands[1], lasting=options.has("--global --system"))
    elif subcommand == "clone" and options.operands:
        _clone(call, options.operands)
    elif subcommand == "init" and options.operands:
        call.walker.directories.make(call.path(options.operands[0]), call.site)
    elif subcommand == "ls-files" and not options.operands and not options.has("-i --ignored -d --deleted"):
        return Value(EVERYTHING_BELOW + "\n")
    _run_nested(call, overall.operands, options)
    for operand in (
        options.operands if subcommand in ("clone", "remote", "fetch", "pull", "submodule") else ()
    ):
        if re.match(r"[\w.-]+@[^/:]+:", operand.text):
            call.emit(Connects(call.site, operand.text))
    return None


def _checks_out_files(options: Options) -> bool:
    if options.has("-p --patch --ours --theirs"):
        return False
    if options.has("-b -B -t --track --orphan"):
        return False
    names_files = len(options.words) > 1 or any(re.fullmatch(_FILES, word[-200:]) for word in options.words)
    return bool(options.after_dashes) or names_files


def _clone(call: Call, operands: list[Value]) -> None:
    name = re.split("[/:]", operands[0].text.rstrip("/"))[-1].removesuffix(".git")
    folder = call.path(operands[1] if len(operands) > 1 else Value(name))
    call.walker.directories.make(folder, call.site)
    call.walker.files.unpack(folder, call.produces(From.CLONE, operands[0].text))


def _push(call: Call, options: Options) -> None:
    refs = options.words[1:]
    shared = [ref for ref in refs if re.fullmatch(_SHARED_BRANCH, ref.lstrip("+"))]
    deleted = refs if options.has("-d --delete") else [ref[1:] for ref in refs if ref.startswith(":")]
    if options.has("--mirror --prune"):
        call.changes(Change.SHARED_HISTORY, "makes the remote match your copy, deleting what you lack")
    elif options.has("-f --force") or any(ref.startswith("+") for ref in refs):
        call.changes(
            Change.SHARED_HISTORY,
            f"overwrites {shown(refs[0].lstrip('+')) if refs else 'a branch'} on the remote",
        )
    elif shared and (deleted or options.has("--force-with-lease")):
        verb = "deletes" if deleted else "overwrites"
        call.changes(Change.SHARED_HISTORY, f"{verb} {shown(shared[0].lstrip(':'))} on the remote")
    elif deleted:
        call.changes(Change.ROUTINE, f"deletes {shown(deleted[0])} on the remote")


def _configure(call: Call, key: str, value: Value, *, lasting: bool) -> None:
    key, text = key.lower(), value.text.lower()
    if re.fullmatch(r"http\..*sslverify", key) and text in ("false", "0", "no", "off"):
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
    elif re.fullmatch(_RUNS_A_COMMAND, key):
        is_alias = key.startswith("alias.")
        code = value.text[1:] if text.startswith("!") else f"git {value.text}" if is_alias else value.text
        when = f"whenever you run git {key[6:]}" if is_alias else "whenever git calls for it"
        call.later(when, on_request=is_alias).run_shell(value.with_text(code))


def _run_nested(call: Call, words: list[Value], options: Options) -> None:
    texts = [word.text for word in words[:2]]
    if texts == ["submodule", "foreach"]:
        call.run_shell(join(Options(words[2:], in_front=True).operands, " "))
    elif texts == ["bisect", "run"]:
        call.run(words[2:])
    runs = "-x --exec" if texts[0] == "rebase" else "--upload-pack"
    for code in Options(words[1:], runs).values(runs):
        call.run_shell(code)
    for operand in options.operands:
        if operand.text.startswith("ext::"):
            call.run_shell(operand.with_text(operand.text[5:].replace("% ", " ")))
