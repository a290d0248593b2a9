"""A paste whose scripts have been fetched and analysed. From here on, a box and this machine get the same
bytes.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from shellguard.analysis.effects import predict
from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import Conceals, Connects, Effect, Holds, Installs, Runs, Site
from shellguard.analysis.limits import MAX_BYTES, Budget, ScriptTime
from shellguard.analysis.paste.hidden import find_hidden
from shellguard.analysis.place import Place
from shellguard.analysis.programs import knows
from shellguard.analysis.programs.handlers.shells import SHELLS
from shellguard.analysis.rules import Tag, gravest_first, has_tag, unread
from shellguard.analysis.text import Dialect, Shell, Span
from shellguard.analysis.verdict import Analysis, Finding, Level
from shellguard.files import SettingsError
from shellguard.guard.machine import has_a_target, with_targets
from shellguard.guard.scripts.fetch import Fetched, FetchError
from shellguard.guard.scripts.fetch import fetch as fetch_from_site
from shellguard.guard.scripts.plan import Download, Plan, Rewritten, Unpinned, path_word, rewrite
from shellguard.guard.scripts.request import Request
from shellguard.guard.scripts.store import Approval, Store, digest
from shellguard.guard.team.in_force import Policies
from shellguard.supervisor.network.access import literal, loopback_addresses
from shellguard.supervisor.protocol import MAX_FILE_BYTES, PINNED_FOLDER, File, Job
from shellguard.wording import shell_quoted

_NO_PLACE = Span(0, 0)  # the mark of a finding that is about no line of the script
_IN_THE_SHELL_ITSELF = ("source", ".", "eval")
_NOT_TEXT = re.compile("[\0-\b\x0e-\x1a\udc80-\udcff]")
_SAMPLE = 4096
MOST_SCRIPTS = 8

Fetch = Callable[[Request], Fetched]


class Reading(NamedTuple):
    text: str | None  # as much as is read and shown; None for an archive or a compiled program
    language: str  # a shell's name, or that of another interpreter
    findings: tuple[Finding, ...]
    effects: tuple[Effect, ...]  # on its own, and as the paste runs it
    as_shell_code: Analysis | None = None


def text_of(data: bytes) -> str | None:
    """Judged by its start: an installer may be a script with an archive behind it."""
    text = data[:MAX_BYTES].decode(errors="surrogateescape")
    start = text[:_SAMPLE]
    return None if "\0" in start and len(_NOT_TEXT.findall(start)) > len(start) // 10 else text


def shell_of(language: str) -> Shell | None:
    if language not in SHELLS.split():
        return None
    return "zsh" if language == "zsh" else "fish" if language == "fish" else "bash"


def read_script(data: bytes, plan: Plan, downloads: Sequence[Download], policies: Policies) -> Reading:
    """`downloads` are those of the plan that it stands in for."""
    text = text_of(data)
    language = _language(text or "", downloads[0].interpreter, plan.paste.dialect.shell)
    shell = shell_of(language)
    with ScriptTime():
        own = _on_its_own(text or "", shell)
        in_place = _in_its_place(data, plan, downloads)
    findings = _own_findings(own, len(text or ""), policies)
    if text is None or len(data) > MAX_BYTES:
        why = "it is not text" if text is None else f"it is larger than {MAX_BYTES >> 20} MiB"
        findings.append(unread(why, _NO_PLACE))
    known = [*findings, *policies.judge(plan.paste.effects)]
    findings += [
        finding._replace(marks=(_NO_PLACE,))
        for finding in policies.judge(in_place)
        if not any(_covers(each, finding, in_script=each in findings) for each in known)
    ]
    reading = Reading(text, language, gravest_first(findings), (*own, *in_place))
    if not (text and shell):
        return reading
    analysis = Analysis(text, Dialect(shell), tuple(own), reading.findings)
    if has_a_target(reading.effects):
        reading = reading._replace(findings=_in_view_of_production(analysis, policies, plan.place))
    return reading._replace(as_shell_code=analysis)


def _own_findings(effects: Iterable[Effect], length: int, policies: Policies) -> list[Finding]:
    # What only a paste can have, such as a placeholder to fill in, is no finding here.
    findings = policies.judge(each for each in effects if not isinstance(each, Holds))
    everything = (Span(0, length),)  # carets under every line would point at nothing
    return [
        each._replace(marks=(_NO_PLACE,)) if each.marks == everything and has_tag(each, Tag.UNREAD) else each
        for each in findings
    ]


def _in_view_of_production(script: Analysis, policies: Policies, place: Place) -> tuple[Finding, ...]:
    """What would hit production is as grave in a script as in a paste."""
    verdict = with_targets(script.verdict, policies, place)
    if not verdict.may_hit_production or verdict.level is Level.DANGER:
        return verdict.findings
    # So it is not remembered, and does not run unasked.
    doubt = unread("whether it would hit production could not be told", _NO_PLACE)
    return gravest_first([*verdict.findings, doubt])


def further_downloads(effects: Iterable[Effect]) -> Iterator[str]:
    """Addresses, and the package managers that are asked for something."""
    programs: dict[Span, str] = {}
    for effect in effects:
        if isinstance(effect, Runs):
            programs[effect.site.span] = effect.program
        elif isinstance(effect, Connects):
            address = shown(effect.address)
            yield address if re.search(r"\w", address) else "an address that it works out"
        elif isinstance(effect, Installs):
            yield f"packages through {programs.get(effect.site.span, 'a package manager')}"


def _language(text: str, interpreter: str | None, shell: Shell) -> str:
    if interpreter in _IN_THE_SHELL_ITSELF:
        return shell
    if interpreter and knows(interpreter.rstrip("0123456789.")):
        return interpreter
    named = text[2:200].partition("\n")[0].split() if text.startswith("#!") else []
    programs = (posixpath.basename(word) for word in named if word[0] != "-" and "=" not in word)
    return next((program for program in programs if program != "env"), "sh")


def _on_its_own(text: str, shell: Shell | None) -> list[Effect]:
    """This reading gives each finding its place in the script."""
    if shell is None:
        return [Conceals(Site(span), trick, revealed) for trick, span, revealed in find_hidden(text)]
    return predict(text, Dialect(shell), Budget())


def _in_its_place(data: bytes, plan: Plan, downloads: Sequence[Download]) -> list[Effect]:
    """This one has the paste's arguments, variables and decoders. Shells skip NUL bytes, and so does it."""
    text = data[:MAX_BYTES].replace(b"\0", b"").decode(errors="replace")
    prelude = f"printf %s {shell_quoted(text, plan.paste.dialect.shell)} > /tmp/saved-copy\n"
    copies = [(each, "/tmp/saved-copy" if each in downloads else "/dev/null") for each in plan.downloads]
    line = rewrite(plan, copies).text
    effects = predict(prelude + line, plan.paste.dialect, Budget())
    return [each for each in effects if each.site.span.end > len(prelude) and not isinstance(each, Holds)]


def _covers(known: Finding, finding: Finding, *, in_script: bool) -> bool:
    """The two readings of one script may word a finding differently, as with "as root"."""
    is_alike = known.rule == finding.rule and (in_script or known.message == finding.message)
    return is_alike and known.level >= finding.level


class Script(NamedTuple):
    request: Request
    downloads: tuple[Download, ...]
    redirects: tuple[str, ...]
    data: bytes
    sha256: str
    reading: Reading
    approval: Approval | None  # of this address, when it was last run here
    approved_data: bytes | None  # None also if that copy is gone
    is_private: bool = False  # whether it came from this machine or a private network

    @property
    def has_changed(self) -> bool:
        return self.approval is not None and self.approval.sha256 != self.sha256

    @property
    def has_diff(self) -> bool:
        return self.has_changed and self.approved_data is not None

    @property
    def history(self) -> str | None:
        if self.approval is None:
            return None
        day = f"{self.approval.when:%Y-%m-%d}"
        if not self.has_changed:
            return f"The same as when you ran it on {day}."
        return f"Changed since you ran it on {day}{'' if self.approved_data else '; that copy is gone'}."

    @property
    def private_origin(self) -> str | None:
        """A name can look like any site's, and lead to a router or an intranet."""
        host = urlsplit((self.request.url, *self.redirects)[-1]).hostname or ""
        if not self.is_private or literal(host) or loopback_addresses(host):
            return None
        return f"{host} is on this machine or a private network. A box would get what it answered."


class Pinned(NamedTuple):
    plan: Plan
    scripts: tuple[Script, ...]  # empty if none could be fetched
    unpinned: tuple[Unpinned, ...]  # code that the paste itself still downloads and runs
    store: Store

    def here(self) -> Rewritten:
        return self._rewritten(lambda script: path_word(self.store.path_of(script.sha256), self.plan))

    def job(self) -> Job:
        paths = {script.sha256: f"{PINNED_FOLDER}/{script.sha256}" for script in self.scripts}
        files = {File(paths[script.sha256], script.data) for script in self.scripts}
        text = self._rewritten(lambda script: f"~/{paths[script.sha256]}").text
        return Job(text, self.plan.paste.dialect.shell, files=tuple(sorted(files)))

    @property
    def shell_code(self) -> list[Analysis]:
        return [each.reading.as_shell_code for each in self.scripts if each.reading.as_shell_code]

    def further(self, script: Script) -> list[str]:
        """What this script and the rest of the paste fetch, which no copy stands in for."""
        named = {each.address for each in self.unpinned}
        return [
            each for each in dict.fromkeys(further_downloads(script.reading.effects)) if each not in named
        ]

    def approve(self) -> None:
        """Just before `here()` runs. Raises `SettingsError`, and then it must not."""
        for script in self.scripts:
            self.store.save(script.data)
        for script in self.scripts:
            self.store.approve(script.request.url, script.sha256)

    def _rewritten(self, path_of: Callable[[Script], str]) -> Rewritten:
        copies = [(download, path_of(script)) for script in self.scripts for download in script.downloads]
        return rewrite(self.plan, sorted(copies, key=lambda copy: copy[0].span))


def pin(
    plan: Plan, policies: Policies, announce: Callable[[str], None], fetch: Fetch | None = None
) -> Pinned:
    """Fetches each address once, however often the paste names it, and tells `announce` of it first."""
    alike: dict[object, list[Download]] = {}
    for download in plan.downloads:
        request = download.transfer.request
        alike.setdefault((request.url, request.headers), []).append(download)
    store, unpinned = Store(), list(plan.unpinned)
    scripts: list[Script] = []
    for count, downloads in enumerate(alike.values(), 1):
        request = downloads[0].transfer.request
        try:
            if count > MOST_SCRIPTS:
                raise FetchError(f"the paste runs more than {MOST_SCRIPTS} downloads")
            announce(request.url)
            data, redirects, is_private = (fetch or fetch_from_site)(request)
            if len(data) + sum(len(script.data) for script in scripts) > MAX_FILE_BYTES:
                raise FetchError(f"the downloads are larger than {MAX_FILE_BYTES >> 20} MiB together")
        except FetchError as error:
            unpinned.append(Unpinned(request.url, str(error)))
            continue
        approval = store.approval(request.url)
        before = store.load(approval.sha256) if approval else None
        with suppress(SettingsError):  # reading and trying need no file, and `approve` will tell
            store.save(data)
        sha256, reading = digest(data), read_script(data, plan, downloads, policies)
        scripts.append(
            Script(request, tuple(downloads), redirects, data, sha256, reading, approval, before, is_private)
        )
    return Pinned(plan, tuple(scripts), tuple(unpinned), store)
