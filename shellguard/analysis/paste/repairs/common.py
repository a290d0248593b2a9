"""Telling the start of a command from that of a sentence or a line of output."""

from shellguard.analysis.programs.spec import common_names

COMMANDS = common_names()


def starts_like_a_command(line: str) -> bool:
    first_word = next(iter(line.split()), "")
    return first_word in COMMANDS or first_word.startswith("./")
