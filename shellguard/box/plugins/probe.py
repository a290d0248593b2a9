"""The job that tries a paste's MCP servers, and what its report says of them."""

import re
from collections.abc import Iterator, Sequence
from importlib import resources
from typing import cast

from shellguard.analysis.effects import EffectCache
from shellguard.analysis.effects.paths import as_text
from shellguard.analysis.effects.values import HOME, Value
from shellguard.analysis.effects.vocabulary import Effect, Runs, Site
from shellguard.analysis.paste.secrets import redact
from shellguard.analysis.place import Place
from shellguard.analysis.programs.spec import resolve, spec_of
from shellguard.analysis.text import Shell, Span
from shellguard.analysis.verdict import Finding
from shellguard.box.packages import pypi
from shellguard.box.packages.probe import reach_for
from shellguard.box.plugins.hidden import hidden_in, spelled
from shellguard.box.plugins.replies import Listing, listing_of
from shellguard.box.plugins.servers import Server, servers_in, word_for
from shellguard.box.reports import Report
from shellguard.box.reports.probe import Probe
from shellguard.box.reports.summary import failed_by_itself
from shellguard.guard.packages.pasted import distinct, packages_in
from shellguard.guard.packages.resolved import Resolved, located
from shellguard.locations import is_within
from shellguard.supervisor.protocol import Ended, File, Job
from shellguard.wording import count, listed, shell_quoted

START_SECONDS = 20
INSTALL_SECONDS = 120  # for a server that first fetches itself
MOST_SERVERS = 5

_FOLDER = ".cache/mcp"
_REPLIES = f"{_FOLDER}/replies"
_SHARE_OF_THE_TIME = 0.8  # the rest is for the paste itself
_MOST_DESCRIBED, _MOST_NAMED, _LONGEST_NAME, _LONGEST_DESCRIPTION = 8, 100, 60, 100
_QUIET_NPM = {
    "yes": "true",
    "audit": "false",
    "fund": "false",
    "update_notifier": "false",
    "fetch_retries": "0",
}


class ServerProbe(Probe):
    """The paste runs first, since it may install or write the server. Its secrets stay out of the box."""

    own_files = (_REPLIES,)

    def __init__(self, paste: Job, packages: Sequence[Resolved]) -> None:
        text = self._text = redact(paste.text)
        self._shell = paste.shell
        effects = EffectCache().of(text, cast(Shell, paste.shell))
        every = servers_in(effects)
        self._servers, self._left_out = every[:MOST_SERVERS], every[MOST_SERVERS:]
        self._packages = [each for each in packages if not each.registry.doubt]
        self._had_secrets = text != paste.text
        self._stand_ins: dict[str, str] = {}
        self._listed: tuple[bytes, list[Listing]] | None = None
        agents = sorted({each.program for each in effects if isinstance(each, Runs) and _is_an_agent(each)})
        lines = [*map(self._doing_nothing, agents), *self._exports(), text, ""]
        most = max(int(paste.timeout * _SHARE_OF_THE_TIME / max(len(self._servers), 1)), 1)
        for number, server in enumerate(self._servers):
            seconds = min(INSTALL_SECONDS if server.packages else START_SECONDS, most)
            lines += self._trying(server, number, seconds)
        client = File(
            f"{_FOLDER}/client.bash", resources.files(__package__).joinpath("client.bash").read_bytes()
        )
        self.job = paste._replace(
            text="\n".join(lines),
            network=reach_for(self._packages),
            files=(*paste.files, client, File(_REPLIES, b"")),
            get=(*paste.get, _REPLIES),
        )

    def _doing_nothing(self, agent: str) -> str:
        return f"function {agent}; end" if self._shell == "fish" else f"{agent}() {{ :; }}"

    def _exports(self) -> Iterator[str]:
        """The box's tools get the registries that the user's would use."""
        settings: dict[str, str] = {}
        for each in reversed(self._packages):
            if each.package.ecosystem == "npm":
                options = {"registry": each.usual.url, **_QUIET_NPM}
                settings |= {f"npm_config_{name}": value for name, value in options.items()}
            else:
                settings |= dict(pypi.settings(each))
        for name, value in settings.items():
            yield from [f"export {name}={shell_quoted(value, self._shell)}"] * bool(value)

    def _trying(self, server: Server, number: int, seconds: int) -> Iterator[str]:
        pipe = f"~/{_FOLDER}/{number}"
        yield f"cd ~; cd {word_for(Value(as_text(server.folder)), self._shell)}"
        own = [
            each
            for package in server.packages
            for each in self._packages
            if each.package.key[:2] == package.key[:2]
        ]
        command = server.command
        starts = next((each.starts for each in server.packages if each.starts), None)
        manager = own and server.packages[0].install.command
        if starts and manager and manager.program == resolve(server.program)[0]:
            # Few boxes have uv, pnpm or bun.
            if own[0].package.ecosystem == "pypi":
                self._stand_ins[server.program] = pypi.TOOL
                yield pypi.install(own)
                command = [Value(f".venv/bin/{starts.program}"), *starts.arguments]
            elif server.program not in ("npm", "npx"):
                self._stand_ins[server.program] = "npx"
                command = [
                    Value("npx"),
                    Value(f"{own[0].package.name}@{own[0].wanted or 'latest'}"),
                    *starts.arguments,
                ]
        scopes = [
            Value(f"npm_config_{each.package.name.partition('/')[0]}:registry={each.registry.url}")
            for each in own
            if each.package.ecosystem == "npm" and each.registry.url != each.usual.url
        ]
        words = [*[Value("env")] * bool(scopes), *scopes, *command]
        yield f"mkfifo {pipe}.in {pipe}.out"
        started = [*self._assignments(server), "command", *(self._word(each, server) for each in words)]
        # The client comes first, since fish opens a FIFO itself, and waits there for the other end.
        yield f"bash ~/{_FOLDER}/client.bash {number} {seconds} &"
        yield "set mcp_client $last_pid" if self._shell == "fish" else "mcp_client=$!"
        yield f"{' '.join(started)} <{pipe}.in >{pipe}.out &"
        yield "wait $mcp_client"

    def _word(self, word: Value, server: Server) -> str:
        """After `cd app`, the analyser spells `$PWD` as `app`. In a box, the paste starts in the home."""
        written = self._text[slice(*word.span)] if word.span else self._text
        if "pwd" in written.lower() and server.folder[0] not in "./~" and is_within(word.text, server.folder):
            word = Value(f"{HOME}/{word.text}")
        return word_for(word, self._shell)

    def _assignments(self, server: Server) -> Iterator[str]:
        for setting in server.added.settings:
            if found := re.fullmatch(r"([A-Za-z_]\w*)=(.*)", setting.text, re.ASCII | re.DOTALL):
                yield f"{found[1]}={self._word(setting.with_text(found[2]), server)}"

    def opening(self, report: Report) -> str:
        told = [
            f"{server.name} {'listed no tools' if each.problem and not each.tools else _offers(each)}"
            for server, each in self._listings(report)
        ]
        return f"The MCP server {'; '.join(told)}." if told else ""

    def rows(self, report: Report) -> list[tuple[str, str]]:
        rows = []
        for server, listing in self._listings(report):
            owner = f"{server.name}: " * (len(self._servers) > 1)
            names = [_shortened(tool.name, _LONGEST_NAME) for tool in listing.tools]
            for name, tool in zip(names, listing.tools[:_MOST_DESCRIBED], strict=False):
                description = _shortened(tool.description, _LONGEST_DESCRIPTION)
                rows.append(owner + (f"{name}: {description}" if description else name))
            if others := names[_MOST_DESCRIBED:]:
                rows.append(f"{owner}also {listed(others, most=_MOST_NAMED)}")
        return [("Tools", row) for row in rows]

    def doubts(self, report: Report, usual: list[str]) -> list[str]:
        own = [f"{server.name} {each.problem}" for server, each in self._listings(report) if each.problem]
        own += [f"{count(len(self._left_out), 'more server')} went untried"] * bool(self._left_out)
        ending = Ended(report.status, report.exit_code, report.truncated)
        # With no agent in the box, a step such as an edit of its settings is bound to fail.
        if report.status == "finished" and failed_by_itself(ending, report.evidence, report.output):
            return [*own, *(each for each in usual if " exited with status " not in each)]
        return [*usual, *own]

    def findings(self, report: Report) -> list[Finding]:
        site = Site(Span(0, len(report.job.text)))
        hidden = [e for server, each in self._listings(report) for e in hidden_in(server.name, each, site)]
        return list(report.expected.judge(hidden))

    def caveats(self, report: Report) -> list[str]:
        told = ["No tool was called, and a server can change its tools later."]
        if self._had_secrets or any(each.has_placeholders for each in self._servers):
            told.append("It got placeholders for your keys and variables, which it may need.")
        told += [f"{ours} stood in for {theirs}." for theirs, ours in self._stand_ins.items()]
        if "docker" in (each.program for each in self._servers):
            told.append("A box cannot start containers.")
        return told

    def _listings(self, report: Report) -> Iterator[tuple[Server, Listing]]:
        replies = bytes(report.returned.get(_REPLIES, b""))
        if self._listed is None or self._listed[0] != replies:
            self._listed = replies, [listing_of(number, replies) for number in range(len(self._servers))]
        for server, listing in zip(self._servers, self._listed[1], strict=True):
            is_lost = _REPLIES not in report.returned
            yield server, listing._replace(problem="gave no answer that came back") if is_lost else listing


def probe_for(paste: Job, effects: Sequence[Effect], place: Place) -> ServerProbe | None:
    if not servers_in(effects):
        return None
    return ServerProbe(paste, [located(each, place) for each in distinct(packages_in(effects))])


def _is_an_agent(runs: Runs) -> bool:
    """Or an editor. The box has neither, and needs neither."""
    handlers = (usage.handler or "" for usage in spec_of(resolve(runs.program)[0]).usages)
    return not runs.site.later and any(each.startswith("plugins.") for each in handlers)


def _offers(listing: Listing) -> str:
    return f"offers {'at least ' * bool(listing.problem)}{count(len(listing.tools), 'tool')}"


def _shortened(text: str, longest: int) -> str:
    text = " ".join(spelled(redact(text[: 4 * longest])).split())
    return text if len(text) <= longest else f"{text[: longest - 1]}…"
