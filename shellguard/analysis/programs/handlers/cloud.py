"""What the clouds' programs upload, download and run on a cloud's machines."""

import re

from shellguard.analysis.effects.values import Value, join
from shellguard.analysis.effects.vocabulary import Sends
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.invocation import Invocation

_QUOTED = r""""((?:[^"\\]|\\.)*)"|'([^']*)'"""


def transfer(call: Call) -> Value | None:
    """A copy between this machine and a store, whose operand starts with a name and a colon."""
    names = call.rest
    stored = [name for name in names if re.match(r"[\w-]+:", name.text)]
    if len(stored) != 1 or call.options.only_looks:
        return None
    if stored[0] is not names[0]:
        _upload(call, stored[0].text, names[:-1])
        return None
    from shellguard.analysis.programs.handlers.web import fetched  # only a download needs that module

    body, target = fetched(call, stored[0]), names[-1] if len(names) > 1 else None
    if target and target.text.endswith((".", "/")):
        target = target.with_text(f"{target.text}/{stored[0].text.rpartition('/')[2]}")
    return call.output(target, body)


def put_object(call: Call) -> None:
    if bucket := call.options.value("--bucket"):
        _upload(call, f"s3://{bucket.text}", call.options.values("--body"))


def upload_blob(call: Call) -> None:
    account = call.options.value("--account-name")
    host = f"{account.text}.blob.core.windows.net" if account else "blob.core.windows.net"
    _upload(call, f"https://{host}", call.options.values("--file --source"))


def ssh(call: Call) -> Value | None:
    """What follows `--` goes to ssh: its options, then a command."""
    arguments = call.options.after_dashes
    if not arguments or call.options.is_dry_run:
        return None
    words = Invocation("ssh", [Value("host"), *arguments]).operands[1:]
    return _run_remotely(call, join(words, " ")) if words else None


def run_command(call: Call) -> Value | None:
    """Azure's `--scripts` takes a line a word."""
    lines = call.options.values("--scripts")
    return _run_remotely(call, join([*lines, *call.rest], "\n")) if lines else None


def send_command(call: Call) -> Value | None:
    """Systems Manager's `commands`, in JSON or in the AWS shorthand."""
    parameters = call.options.value("--parameters")
    found = re.search(r'(?s)\bcommands"?\s*[=:]\s*(\[?)\s*(.*)', parameters.text) if parameters else None
    if not (parameters and found):
        return None
    bracket, rest = found.groups()
    if strings := re.match(rf"(?:(?:{_QUOTED})[\s,]*)+", rest):
        lines = [double.replace('\\"', '"') or single for double, single in re.findall(_QUOTED, strings[0])]
    else:
        lines = (rest.partition("]")[0] if bracket else rest).split(",")
    return _run_remotely(call, parameters.with_text("\n".join(lines)))


def _upload(call: Call, address: str, names: list[Value]) -> None:
    if names and not call.options.only_looks:
        call.emit(Sends(call.site, address, call.input(names, recursive=True), "copy"))


def _run_remotely(call: Call, script: Value) -> Value:
    with call.walker.scope.subshell():
        call.walker.scope.set("PWD", Value("."))
        return call.elsewhere(f"on the machines that {call.name} reaches").run_shell(script)
