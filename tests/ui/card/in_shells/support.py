import re

from tests.hooks.shell.session import CARD, SETTINGS

READER = "back to the card"
NETWORK_QUESTION = re.compile("send with network.*send nothing", re.DOTALL)


def configure(home, settings):
    (home / SETTINGS).parent.mkdir(parents=True, exist_ok=True)
    (home / SETTINGS).write_text(f"version = 1\n{settings}\n")


def card_after(shell, words):
    """Wait until the card stands below `words`, a pattern."""
    shell.wait_for(re.compile(f"{words}.*{CARD.pattern}", re.MULTILINE | re.DOTALL))


def inspect(shell, text):
    shell.open_card(text)
    shell.send("i")
    shell.wait_for(READER)


def pin(shell, text):
    inspect(shell, text)
    shell.send("q")
    card_after(shell, "from the saved copy")


def prose(shell):
    """The screen, however it was wrapped."""
    return " ".join(shell.text.split())
