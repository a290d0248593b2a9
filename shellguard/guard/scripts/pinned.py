"""A paste whose scripts have been fetched and analysed. From here on, a box and this machine get the same
bytes.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from shellguard.analysis.verdict import Analysis
from shellguard.files import SettingsError
from shellguard.guard.scripts.fetch import Fetched, FetchError
from shellguard.guard.scripts.fetch import fetch as fetch_from_site
from shellguard.guard.scripts.footprint import further_downloads
from shellguard.guard.scripts.plan import Download, Plan, Rewritten, Unpinned, path_word, rewrite
from shellguard.guard.scripts.reading import Reading, read_script
from shellguard.guard.scripts.request import Request
from shellguard.guard.scripts.store import Approval, Store, digest
from shellguard.guard.team.in_force import Policies
from shellguard.supervisor.network.access import literal, loopback_addresses
from shellguard.supervisor.protocol import MAX_FILE_BYTES, PINNED_FOLDER, File, Job

MOST_SCRIPTS = 8

Fetch = Callable[[Request], Fetched]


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
        return [each for each in further_downloads(script.reading.effects) if each not in named]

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
