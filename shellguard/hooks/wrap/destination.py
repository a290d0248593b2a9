"""Where a wrapped command leads, read from its words by the analyser."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import pairwise

from shellguard.analysis.analyser import analyse
from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import Connects, Runs
from shellguard.analysis.paste.secrets import excerpt
from shellguard.analysis.place import NOWHERE, Place
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.text import SHELLS, Dialect, Shell
from shellguard.guard.machine.commands import Command
from shellguard.guard.machine.targets import targets_of
from shellguard.guard.machine.targets.client import Client
from shellguard.guard.machine.targets.target import Target
from shellguard.guard.machine.targets.tool_files import ToolFiles
from shellguard.lazy import NamedTuple

_LONGEST_NAME = 120
_LOGINS = ("ssh", "autossh", "mosh")
_OTHER_SHELLS = ("sh", "dash", "ash", "ksh", "su")
_ENTERING = ("ssh", "exec", "attach", "run", "debug", "rsh", "shell", "enter", "console")
_NAMING_OPTIONS = "--context --host --connection --project-name --container --name"
_HOST_SETTING = re.compile(r"(?i)hostname[=\s]+(\S+)")


class Destination(NamedTuple):
    where: str  # "db-1", "db-1, the container db, psql"
    names: tuple[str, ...] = ()  # any of which can mark it as production
    client: str | None = None  # the database client that reads the pastes, if no shell does
    shell: Shell = "bash"


def destination_of(command: Sequence[str], here: Place) -> Destination:
    """The command itself runs `here`, so this machine's kubeconfig does say which cluster it reaches."""
    effects = analyse(shlex.join(command), Dialect()).effects
    runs = [each for each in effects if isinstance(each, Runs) and not each.site.later]
    sites = [re.sub(r"^(?:on|in) ", "", each.site.remote or "") for each in runs]
    places: list[str] = []
    names = [
        *sites,
        *(_host(each.address) for each in effects if isinstance(each, Connects) and each.certain),
    ]
    client = None
    for each, site in zip(runs, sites, strict=True):
        invocation = Invocation(each.program, each.arguments)
        entered, targets = _entered(invocation), _targets(each, invocation, here)
        names += [
            entered,
            *_names_in(invocation),
            *(shown(name) for target in targets for name in target.names),
        ]
        target = next((target.what for target in targets if not target.is_local), "")
        client = invocation.program if _is_a_client(invocation) else None
        if invocation.spec.handler == "databases.embedded":
            target = " ".join([invocation.program, *map(os.path.basename, invocation.words[:1])])
        is_named_later = any(entered in later.split() for later in sites)
        places += [site, target or client or "", "" if is_named_later else entered]
    if not any(places):
        names.append(os.uname().nodename)
        places = [f"{os.path.basename(command[0])} on {names[-1]}"]
    shell: Shell = next((each for each in SHELLS if runs and runs[-1].program == each), SHELLS[0])
    where = excerpt(", ".join(dict.fromkeys(filter(None, places))), _LONGEST_NAME)
    return Destination(where, tuple(dict.fromkeys(filter(None, names))), client, shell)


def _targets(runs: Runs, invocation: Invocation, here: Place) -> list[Target]:
    if not invocation.spec.target:
        return []
    place = NOWHERE if runs.site.remote else here
    files = ToolFiles(place, may_open=place is here)
    return targets_of(Client(Command(runs, place, is_doubtful=False), invocation, None, files))


def opens_a_prompt(command: Sequence[str]) -> bool:
    """Rather than run one thing and end."""
    runs = [each for each in analyse(shlex.join(command), Dialect()).effects if isinstance(each, Runs)]
    last = Invocation(runs[-1].program, runs[-1].arguments)
    if last.program in _LOGINS:
        return len(last.operands) == 1 and not last.has("-N -G -O -W -n -f -T")
    if _is_a_client(last):
        most_operands = 0 if last.spec.handler == "databases.redis" else 1
        return len(last.operands) <= most_operands and not last.values("-c -e -f")
    if last.program in ("sudo", "doas"):
        return last.has("-i -s")
    return last.program in (*SHELLS, *_OTHER_SHELLS) and not (last.operands or last.has("-c"))


def _is_a_client(invocation: Invocation) -> bool:
    """One that takes statements on its standard input, with no subcommand."""
    handlers = [invocation.spec.handler, *(row.handler for row in invocation.spec.usages if not row.operands)]
    return any(handler and handler.startswith("databases.") for handler in handlers)


def _entered(invocation: Invocation) -> str:
    """The `web` of `ssh web`, `docker attach web` and `gcloud compute ssh web`, or ''."""
    if invocation.program in _LOGINS and invocation.operands:
        return _host(invocation.words[0])
    pairs = pairwise(invocation.words[:4] if invocation.spec.has_subcommands else ())
    return next((_host(name) for verb, name in pairs if verb in _ENTERING), "")


def _host(login: str) -> str:
    return shown(login.removeprefix("ssh://").rpartition("@")[2])


def _names_in(invocation: Invocation) -> Iterator[str]:
    if invocation.program in _LOGINS:
        settings = (_HOST_SETTING.match(each.text) for each in invocation.values("-o"))
        yield from (setting[1] for setting in settings if setting)
    elif invocation.subcommand:
        for options in (invocation, invocation.globals):
            yield from (each.shown for each in options.values(_NAMING_OPTIONS))
