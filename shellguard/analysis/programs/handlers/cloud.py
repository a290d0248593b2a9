"""Infrastructure tools, the clouds' and hosting platforms' own programs, and package registries."""

import re

from shellguard.analysis.effects.values import From, Value
from shellguard.analysis.effects.vocabulary import Sends
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.handlers.web import fetched
from shellguard.analysis.programs.usage import Usage

_DESTROYS = "destroys the infrastructure that it manages"
_DELETES = "deletes the cloud resource {}"
_DELETES_OBJECTS = "deletes stored objects"
_MIRRORS = "deletes the stored objects that the source lacks"


_WITHDRAWS = "withdraws the package {} from its registry"
_PUBLISHES = "publishes a package"


def transfer(call: Call) -> Value | None:
    operands = call.old_options("--profile --region --acl --exclude --include --endpoint-url").operands
    verbs = [
        index
        for index, each in enumerate(operands[:3])
        if each.text in ("cp", "sync", "rsync", "copy", "put", "cat")
    ]
    names = operands[verbs[0] + 1 :] if verbs and not Usage(call.arguments).only_looks else []
    stored = [name for name in names if re.match(r"[\w-]+:", name.text)]
    if len(stored) != 1:
        return None
    if stored[0] is not names[0]:
        call.emit(Sends(call.site, stored[0].text, call.input(names[:-1], recursive=True), "copy"))
        return None
    body, target = fetched(call, stored[0]), names[-1] if len(names) > 1 else None
    if target and target.text.endswith((".", "/")):
        target = target.with_text(f"{target.text}/{stored[0].text.rpartition('/')[2]}")
    return call.output(target, body)


def github(call: Call) -> Value | None:
    if call.words[:2] == ["gist", "create"]:
        content = call.input(call.old_options("-d -f --desc --filename").operands[2:])
        call.emit(Sends(call.site, "gist.github.com", content))
    fetches = call.words[:1] == ["api"] or call.words[:2] == ["gist", "view"]
    return call.produces(From.DOWNLOAD, "https://github.com") if fetches else None
