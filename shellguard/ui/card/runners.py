"""Which runner the card's `s` uses."""

from collections.abc import Iterator, Sequence
from itertools import islice

from shellguard.analysis.paste.secrets import redact
from shellguard.box.choose import choose_runner, each_runner_name, runner_settings
from shellguard.box.runner import Runner, RunnerError
from shellguard.guard.settings import Settings
from shellguard.ui.card.ask import ask
from shellguard.ui.card.layout import Prompt
from shellguard.ui.card.question import Offer, Question
from shellguard.ui.card.topics import Topic
from shellguard.ui.terminal.keyboard import Keyboard, terminal_columns
from shellguard.ui.terminal.prose import some_of

_RUNNERS_ON_A_PAGE, _RUNNERS_ON_A_NARROW_PAGE = 5, 3
_NARROW = 70
_NONE_ELSEWHERE = "you have none on another machine. Add one: shellguard runners add NAME ssh://HOST"

RUNNER_PROMPT = Topic("runner", "Where should it be tried?", "")


class Runners:
    """Those on offer, and the one that `s` uses. One that cannot be used is its error, and is not skipped."""

    def __init__(self, *, remote_only: bool = False, only: Runner | RunnerError | None = None) -> None:
        """With `remote_only`, none on this machine is on offer. `only` stands in for all of them."""
        self._known = {} if only is None else {"": only}
        self._unseen = _on_offer(remote_only) if only is None else iter(())
        self._known.update(islice(self._unseen, 2))  # enough for the first card
        self.chosen = next(iter(self._known.values()), RunnerError(_NONE_ELSEWHERE))

    @property
    def offers(self) -> list[Offer]:
        return [Offer("other-runner", "o", "other runner", "")] if len(self._known) > 1 else []

    def pick(self, keyboard: Keyboard) -> None:
        size = _RUNNERS_ON_A_NARROW_PAGE if terminal_columns() < _NARROW else _RUNNERS_ON_A_PAGE
        self._known.update(self._unseen)
        runners, start = list(self._known.items()), 0
        while True:
            question = which_runner(dict(runners[start : start + size]), has_more=len(runners) > size)
            answer = ask(Prompt(RUNNER_PROMPT), question, keyboard)
            if answer.choice != "more":
                self.chosen = self._known.get(answer.subject, self.chosen)
                return
            start = start + size if start + size < len(runners) else 0


def send_offer(runner: Runner | RunnerError, definitions: Sequence[str] = ()) -> Offer:
    """`definitions` are the names of the user's aliases and functions that would go with the paste."""
    if isinstance(runner, RunnerError):
        return Offer("send", "s", "send to a runner", f"not possible: {runner}")
    goes_too = f"with your definition of {some_of(list(definitions))}. " if definitions else ""
    return Offer("send", "s", f'send to "{runner.name}"', goes_too + runner.boundary)


def project_offer(runner: Runner | RunnerError, *, is_needed: bool) -> Offer | None:
    """For a paste that does not need the folder, it is a minor offer."""
    if isinstance(runner, RunnerError):
        return None
    meaning = f'a throwaway copy in "{runner.name}"; your files change only if you apply the diff'
    return Offer("try-project", "p", "try on the project", meaning * is_needed)


def which_runner(runners: dict[str, Runner | RunnerError], *, has_more: bool) -> Question:
    offers = [
        Offer("pick", str(number), redact(name), send_offer(runner).meaning, subject=name)
        for number, (name, runner) in enumerate(runners.items(), 1)
    ]
    back = Offer("back", "b", "back", "")
    return Question((*offers, *[Offer("more", "m", "more runners", "")] * has_more, back), back)


def _on_offer(remote_only: bool) -> Iterator[tuple[str, Runner | RunnerError]]:
    try:
        settings = runner_settings()
        for name in each_runner_name(settings):
            runner = _runner(name, settings)
            if isinstance(runner, RunnerError) or not (remote_only and runner.on_this_machine):
                yield name, runner
    except RunnerError as error:  # the card's other choices must still work
        yield "", error


def _runner(name: str, settings: Settings) -> Runner | RunnerError:
    try:
        return choose_runner(name, settings=settings)
    except RunnerError as error:
        return error
