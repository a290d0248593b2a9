"""The asking shell's environment. A worker learns only the variables that the verdict depends on."""

import _thread
from collections.abc import Callable, Iterator, Mapping


class ShellEnvironment(Mapping[str, str]):
    """`known` has None for a variable that is not exported. `fetch` asks the hook about any other."""

    def __init__(self, known: Mapping[str, str | None], fetch: Callable[[str], str | None] | None) -> None:
        self._known, self._fetch = dict(known), fetch
        self._asking = _thread.allocate_lock()
        self._is_complete = True

    def __getitem__(self, name: str) -> str:
        with self._asking:
            if name not in self._known:
                self._known[name] = self._ask(name)
        if (value := self._known[name]) is None:
            raise KeyError(name)
        return value

    def __iter__(self) -> Iterator[str]:
        self._is_complete = False
        return (name for name, value in self._known.items() if value is not None)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True

    def close(self) -> bool:
        """Whether each question had its true answer. A look that was left behind gets to ask no more."""
        with self._asking:
            self._fetch = None
            return self._is_complete

    def _ask(self, name: str) -> str | None:
        """A failure is not raised, since a look would swallow it and give another verdict."""
        if self._fetch and name.isascii() and name.isidentifier():
            try:
                return self._fetch(name)
            except (OSError, EOFError, ValueError):
                self._fetch = None
        self._is_complete = False
        return None
