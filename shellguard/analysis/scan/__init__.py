"""What the hook would say of the shell code in a project's guides and scripts."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from shellguard.analysis.analyser import check
from shellguard.analysis.scan.files import Tracked, Unreadable, files_in, snippets_in
from shellguard.analysis.scan.findings import Assess, Remark, remarks_on


class Scan:
    def __init__(
        self, assessor_for: Callable[[Path], Assess] = lambda _: check, tracked_in: Tracked = lambda _: ()
    ) -> None:
        """`assessor_for` gives the judge of the files in a folder, which knows its policies."""
        self._assessor_for = assessor_for
        self._tracked_in = tracked_in
        self.files = 0
        self.snippets = 0
        self.stopped = 0  # snippets
        self.unreadable: list[Unreadable] = []

    def of(self, paths: Sequence[Path]) -> Iterator[Remark]:
        """A file that cannot be read is noted, and the rest go on."""
        for path, is_named in files_in(paths, self.unreadable.append, self._tracked_in):
            try:
                snippets = snippets_in(path, is_named=is_named)
            except Unreadable as error:
                self.unreadable.append(error)
                continue
            if snippets is not None:
                self.files += 1
                assess = self._assessor_for(path.parent)
                for snippet in sorted(snippets, key=lambda snippet: snippet.first_line):
                    remarks = remarks_on(snippet, path, assess)
                    self.snippets += 1
                    self.stopped += any(remark.stops for remark in remarks)
                    yield from remarks
