"""A paste whose scripts have been fetched. From here on, a box and this machine get the same bytes."""

from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from shellguard.analysis.verdict import Shell
from shellguard.files import SettingsError
from shellguard.guard.scripts.fetch import Fetched, FetchError
from shellguard.guard.scripts.fetch import fetch as fetch_from_site
from shellguard.guard.scripts.plan import Download, Plan, Rewritten, Unpinned, path_word, rewrite
from shellguard.guard.scripts.reading import Reading, further_downloads, read_script, shell_of
from shellguard.guard.scripts.request import Request
from shellguard.guard.scripts.store import Approval, Store, digest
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


class Pinned(NamedTuple):
    plan: Plan
    scripts: tuple[Script, ...]  # empty if none could be fetched
    unpinned: tuple[Unpinned, ...]  # code that the paste itself still downloads and runs
    store: Store

    def here(self) -> Rewritten:
        shell = self.plan.dialect.shell
        return self._rewritten(lambda script: path_word(self.store.path_of(script.sha256), shell))

    def job(self) -> Job:
        paths = {script.sha256: f"{PINNED_FOLDER}/{script.sha256}" for script in self.scripts}
        files = {File(paths[script.sha256], script.data) for script in self.scripts}
        text = self._rewritten(lambda script: f"~/{paths[script.sha256]}").text
        return Job(text, self.plan.dialect.shell, files=tuple(sorted(files)))

    def shell_code(self) -> list[tuple[str, Shell]]:
        readings = [(script.reading.text, shell_of(script.reading.language)) for script in self.scripts]
        return [(text, shell) for text, shell in readings if text and shell]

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


def pin(plan: Plan, announce: Callable[[str], None], fetch: Fetch | None = None) -> Pinned:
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
        reading = read_script(data, plan, downloads)
        scripts.append(
            Script(
                request,
                tuple(downloads),
                redirects,
                data,
                digest(data),
                reading,
                approval,
                before,
                is_private,
            )
        )
    return Pinned(plan, tuple(scripts), tuple(unpinned), store)
