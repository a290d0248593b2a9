"""What is asked before a paste goes to a box: whether its secrets may go, and whether it gets a network."""

from collections.abc import Iterator, Sequence

from shellguard.analysis.effects import predict
from shellguard.analysis.effects.addresses import ANYONE, parse_address
from shellguard.analysis.effects.values import shown
from shellguard.analysis.effects.vocabulary import Connects, Installs, Sends
from shellguard.analysis.limits import MAX_BYTES, Budget
from shellguard.analysis.paste.secrets import Secret, find_secrets
from shellguard.analysis.syntax.source import Dialect
from shellguard.analysis.verdict import Finding, Level, Shell, Span, Verdict
from shellguard.box.network import default_network
from shellguard.box.runner import Runner
from shellguard.supervisor.protocol import Job
from shellguard.supervisor.reach import NONE, PUBLIC
from shellguard.ui.card.ask import ask
from shellguard.ui.card.layout import CardView, Prompt
from shellguard.ui.card.question import Choice, Question, what_of_network, what_of_secrets
from shellguard.ui.card.topics import Topic
from shellguard.ui.terminal.keyboard import Keyboard
from shellguard.ui.terminal.prose import some_of

Code = tuple[str, Shell]  # the paste, or a saved script that it runs


def consent_to_secrets(job: Job, shell: Shell, keyboard: Keyboard) -> Choice:
    """One of send, send-secrets and back. A saved script goes as it is or not at all."""
    for file in job.files:
        text = file.data.decode(errors="surrogateescape")
        if secrets := find_secrets(text):
            text, secrets = _near_the_first(text, secrets)
            view = secrets_view(text, shell, secrets)
            if ask(view, what_of_secrets(can_redact=False), keyboard).choice == "back":
                return "back"
    if secrets := find_secrets(job.text):
        return ask(secrets_view(job.text, shell, secrets), what_of_secrets(), keyboard).choice
    return "send"


def _near_the_first(text: str, secrets: list[Secret]) -> tuple[str, list[Secret]]:
    """A saved script can be larger than a card shows."""
    start = 0 if secrets[0].span.end <= MAX_BYTES else secrets[0].span.start
    moved = (Secret(kind, Span(span.start - start, span.end - start)) for kind, span in secrets)
    return text[start : start + MAX_BYTES], [each for each in moved if each.span.end <= MAX_BYTES]


def secrets_view(text: str, shell: Shell, secrets: list[Secret]) -> CardView:
    findings = [
        Finding("secret", Level.CAUTION, f"would take {secret.kind} to the runner", "", "", (secret.span,))
        for secret in secrets
    ]
    return CardView(text, shell, Verdict(tuple(findings)), {})


def consent_to_network(
    runner: Runner, code: Sequence[Code], refused: Sequence[str], keyboard: Keyboard
) -> str | None:
    """The job's reach, or None to send nothing. `refused` are the hosts that an earlier run did not get."""
    reasons = list(dict.fromkeys(filter(None, (default_network(runner, *each).why_none for each in code))))
    if not reasons:
        return PUBLIC
    wanted = list(dict.fromkeys(need for each in code for need in _needs(*each)))
    if not wanted and not refused:
        return NONE
    choice = ask(*network_question(runner, reasons, wanted, refused), keyboard).choice
    return None if choice == "back" else PUBLIC if choice == "send-with-network" else NONE


def network_question(
    runner: Runner, reasons: Sequence[str], wanted: Sequence[str], refused: Sequence[str]
) -> tuple[Prompt, Question]:
    need = f"the last run was refused {some_of(refused)}" if refused else f"it asks for {some_of(wanted)}"
    why = f"The box has no network unless you say so, because {', and '.join(reasons)}."
    seen = "this machine's address" if runner.on_this_machine else "the runner's address"
    exposed = f"sites see {seen}, and what it sends or changes there is real"
    return Prompt(Topic("network", need, "", why)), what_of_network(exposed)


def _needs(text: str, shell: Shell) -> Iterator[str]:
    """A box has a loopback of its own, so that takes no network."""
    for effect in predict(text, Dialect(shell), Budget()):
        if isinstance(effect, Installs):
            yield "packages"
        elif isinstance(effect, Connects | Sends) and effect.address != ANYONE:
            address = parse_address(effect.address)
            if not address.is_loopback:
                yield shown(address.host) if address.host.isprintable() else "a host that it works out"
