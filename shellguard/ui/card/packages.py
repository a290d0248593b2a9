"""A paste's packages on the card: what `i` and `s` do with them, and which versions `r` then installs."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeVar

from shellguard.analysis.verdict import Finding
from shellguard.guard.packages.pasted import Key, Package, distinct, does_nothing_else, packages_in
from shellguard.guard.packages.resolved import Resolved, hosts_for, located, looked_up
from shellguard.guard.subject import Subject
from shellguard.ui.card.ask import ask, tell
from shellguard.ui.card.probes import ProbeOffer
from shellguard.ui.card.question import BACK_TO_CARD, Offer, Question
from shellguard.ui.terminal.keyboard import Keyboard
from shellguard.ui.terminal.prose import some_of

if TYPE_CHECKING:
    from shellguard.box.reports.probe import Probe
    from shellguard.guard.packages.pins import Pinned
    from shellguard.guard.packages.profile import Privacy, Profile

_ASK_ANYWAY = Offer("more", "o", "send the names that may be private to OSV too", "")

Outcome = TypeVar("Outcome")


class Packages:
    def __init__(self, subject: Subject, named: Sequence[Package], keyboard: Keyboard) -> None:
        self._guard, self._paste, self._settled = subject.guard, subject.paste, len(subject.settled)
        self._named, self._keyboard = named, keyboard
        self._effects = (subject.as_pasted.in_place or subject.paste).effects
        self._resolved = [located(each, self._guard.place) for each in distinct(named)]
        self._profiles: list[Profile] = []
        self._probe: Probe | None = None
        self._tried: dict[Key, str] = {}  # the versions that a box has had

    @classmethod
    def of(cls, subject: Subject, keyboard: Keyboard) -> "Packages | None":
        effects = (subject.as_pasted.in_place or subject.paste).effects
        named = packages_in(effects, subject.as_pasted.analysis.all_effects)
        return cls(subject, named, keyboard) if named else None

    @property
    def resolved(self) -> Sequence[Resolved]:
        return self._resolved

    @property
    def _names(self) -> str:
        return some_of(list(dict.fromkeys(each.name for each in self._named)))

    @property
    def probe_offer(self) -> ProbeOffer | None:
        """Only if each one's registry can be told: another's package of that name would prove nothing."""
        if any(each.registry.doubt for each in self._resolved):
            return None
        spans = [each.install.site.span for each in self._named]
        does = f"installs and starts {self._names}"
        return ProbeOffer("the packages", does, hosts_for(self._resolved), spans, self._make_probe)

    def inspect_offer(self, *, has_scripts: bool) -> Offer:
        key, label = ("u", "look up") if has_scripts else ("i", "inspect")
        return Offer("look-up", key, label, "asks the registry, and OSV (a third party)")

    @property
    def malware(self) -> Finding | None:
        return next(filter(None, (each.finding for each in self._profiles)), None)

    def inspect(self) -> bool:
        """False if the user stopped the wait."""
        from shellguard.guard.packages.profile import profile_of
        from shellguard.ui.card.package_view import PackagesView

        if not self.settle():
            return False
        kept = {each.resolved.package.key: each for each in self._profiles if each.malware}
        self._profiles = [
            kept.get(each.package.key) or profile_of(each, self._guard.policies) for each in self._resolved
        ]
        privacy: Privacy = "public"
        while self._ask_osv(privacy):
            has_doubtful = any(each.privacy == "doubtful" for each in self._profiles)
            question = Question((*[_ASK_ANYWAY] * has_doubtful, BACK_TO_CARD), BACK_TO_CARD)
            if ask(PackagesView(self._profiles), question, self._keyboard).choice == "back":
                return True
            privacy = "doubtful"
        return False

    def _ask_osv(self, privacy: "Privacy") -> bool:
        from shellguard.guard.packages.profile import with_advisories

        if all(each.privacy != privacy for each in self._profiles):
            return True
        profiles = self._waiting_for("OSV", lambda: with_advisories(self._profiles, privacy))
        self._profiles = profiles or self._profiles
        return profiles is not None

    def settle(self) -> bool:
        """Asks which version each name stands for, once. False if the user stopped the wait."""
        resolved = self._waiting_for("the registry", lambda: looked_up(self._resolved, self._guard.place))
        self._resolved = resolved or self._resolved
        return resolved is not None

    def for_a_box(self, text: str) -> str:
        """With the versions that are settled."""
        return self._pin(text, self._versions, settled=0).line.text

    def note_probed(self, probe: "Probe | None") -> None:
        if probe and probe is self._probe:
            self._tried |= self._versions
        elif probe:  # another kind, which runs the paste as `for_a_box` made it
            self.note_sent(self._paste.text)

    def note_sent(self, text: str) -> None:
        """A box has run this `text`, as `for_a_box` made it."""
        counts = self._pin(text, self._versions, settled=0).counts
        self._tried |= {key: version for key, version in self._versions.items() if counts[key]}

    def pinned(self, subject: Subject) -> tuple[Subject, str]:
        """With the line that `r` runs, and what to say under `r`."""
        from shellguard.guard.packages.pins import not_pinned

        pinned = self._pin(subject.line, self._tried, settled=self._settled)
        loose = not_pinned(self._named, pinned)
        told = []
        if len(loose) < len(self._resolved):
            saves = any(
                each.is_saved and each.install.version != self._tried.get(each.key) for each in self._named
            )
            told.append("the tried version; dependencies are not pinned")
            told += ["the project may save that in place of a range"] * saves
        if loose:
            told.append(
                f"not pinned, so it may be newer than what was tried: {some_of([e.name for e in loose])}"
            )
        return subject.with_line(pinned.line), "\n".join(told)

    @property
    def _versions(self) -> dict[Key, str]:
        return {
            each.package.key: each.version
            for each in self._resolved
            if each.version and not each.is_left_to_the_tool
        }

    def _pin(self, text: str, versions: dict[Key, str], *, settled: int) -> "Pinned":
        from shellguard.guard.packages.pins import pin_versions

        return pin_versions(text, self._paste.dialect, versions, settled=settled)

    def _make_probe(self) -> "Probe | None":
        from shellguard.box.packages.probe import PackageProbe

        if not self.settle():
            return None
        is_whole = does_nothing_else(self._effects)
        self._probe = PackageProbe(self._resolved, is_the_whole_paste=is_whole)
        return self._probe

    def _waiting_for(self, whom: str, ask_them: Callable[[], Outcome]) -> Outcome | None:
        """None after Ctrl-C."""
        from shellguard.ui.card.inspect import say_in_passing

        outcome = None
        with suppress(KeyboardInterrupt), self._keyboard.interruptible():
            say_in_passing(f"asking {whom} (Ctrl-C stops)")
            outcome = ask_them()
        say_in_passing("")
        if outcome is None:
            tell("interrupted\n")
        return outcome
