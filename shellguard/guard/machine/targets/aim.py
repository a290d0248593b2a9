"""What can be said of one change's target: its name, and whether it is production."""

from collections.abc import Iterator, Sequence

from shellguard.analysis.effects.vocabulary import Assigned, Changes, Runs
from shellguard.analysis.programs.impact import Operation
from shellguard.analysis.programs.invocation import Invocation
from shellguard.guard.machine.commands import Command
from shellguard.guard.machine.targets import targets_of
from shellguard.guard.machine.targets.client import Client
from shellguard.guard.machine.targets.connections import parse_connection
from shellguard.guard.machine.targets.target import Target, is_production
from shellguard.lazy import NamedTuple, regex
from shellguard.wording import quoted

_VARIABLE = regex(r"\$\{?(\w+)")
_DATABASE_IN_SQL = regex(
    r"(?i)(?:^|;)\s*+(?:use|\\c|\\connect|(?:alter|drop|drops the) database(?: if exists)?) +[\"`]?([\w-]+)"
)
_LONGEST_COMMAND = 2000


class Aim(NamedTuple):
    what: str  # empty if it could not be told
    is_production: bool = False
    is_known: bool = True  # in full, so that it is sure not to be production
    is_local: bool = False  # or there is none
    facts: tuple[str, ...] = ()


def aims_of(
    operation: Operation, client: Client, text: str, patterns: Sequence[str]
) -> Iterator[tuple[Operation, Aim]]:
    """The operation, and each change that it makes from inside a pod or container."""
    outer = _aim(operation, client, text, patterns)
    inner = [each for each in operation.inner if each.is_change]
    if operation._replace(inner=[]).is_change or not inner:
        yield operation, outer
    for each in inner:
        runs = each.runs
        invocation = Invocation(runs.program, runs.arguments)
        if outer.is_production or invocation.spec.target != "database":
            yield each, outer
            continue
        # The settings there cannot be read, but its own words and `docker -e` may name a server.
        given = (setting.text.partition("=") for setting in client.invocation.values("--env"))
        variables = tuple(
            Assigned(name, (value,), is_exported=True) for name, equals, value in given if equals
        )
        runs = runs._replace(variables=runs.variables + variables)
        command = Command(runs, client.command.place, client.command.is_doubtful)
        own = _aim(each, Client(command, invocation, each.row, client.files), text, patterns)
        counts = own if own.is_production or outer.is_local else outer
        yield each, counts._replace(is_known=own.is_known and outer.is_known)


def _aim(operation: Operation, client: Client, text: str, patterns: Sequence[str]) -> Aim:
    targets = targets_of(client)
    if client.invocation.spec.target == "database":
        targets = [_with_clues(each, operation, client, text, patterns) for each in targets]
    whats = list(dict.fromkeys(each.what for each in targets if each.what and '"…"' not in each.what))
    facts = [f"Depending on a condition, it hits {what}." for what in whats if len(whats) > 1]
    for target in targets:
        if name := target.production_name(patterns):
            match = f"{quoted(name)} matches your production patterns."
            return Aim(_with_name(target.what, name), is_production=True, facts=(*facts, match))
    is_local = all(each.is_local or (each.is_known and not each.what) for each in targets)
    if client.follows_unread_code and not is_local:
        facts.append("Code that the paste loads first could choose another target.")
    is_known = all(each.is_known for each in targets) and not client.follows_unread_code
    return Aim(whats[0] if whats else "", False, is_known, is_local, tuple(facts))


def _with_name(what: str, name: str) -> str:
    if quoted(name)[1:-1] in what:
        return what
    return f"{what}, with {quoted(name)}" if what else quoted(name)


def _with_clues(
    target: Target, operation: Operation, client: Client, text: str, patterns: Sequence[str]
) -> Target:
    """With the databases that its SQL names, and a variable such as `PROD_URL` that holds its address."""
    deeds = [each.what for each in operation.effects if isinstance(each, Changes)]
    statements = [each.text for each in operation.runs.arguments if " " in each.text]
    clues = [name for each in (*statements, *deeds) for name in _DATABASE_IN_SQL.findall(each)]
    for name in _VARIABLE.findall(_as_written(operation.runs, text)):
        if is_production(name, patterns):
            connection = parse_connection(client.shell_variable(name)) or {}
            clues += [f"${name}"] if connection.get("host") in target.names else []
    return target._replace(names=(*target.names, *clues))


def _as_written(runs: Runs, text: str) -> str:
    if inside := runs.site.inside:
        return inside.text[inside.position : inside.position + _LONGEST_COMMAND].partition("\n")[0]
    return text[slice(*runs.site.span)][:_LONGEST_COMMAND]
