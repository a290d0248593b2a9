"""A PDF spaces its letters evenly, and a reader takes the room around a hyphen for blanks."""

import re
from collections.abc import Iterator

from shellguard.analysis.paste.kinds import COMMANDS
from shellguard.analysis.paste.repairs.commands import (
    declares,
    installs_packages,
    is_english,
    is_program,
    may_take_a_lone_dash,
    spec_for,
    takes_a_value,
)
from shellguard.analysis.paste.repairs.draft import Draft, replace
from shellguard.analysis.text import Edit
from shellguard.lazy import regex

_GAP = r"(?<=[\w+./'\"])(?P<gap> - -? ?| -- | -|- )(?=(?P<right>\w[\w+]*)(?P<tail>[^\s;|&)]*))"
_SPLIT_NAME = regex(r"[a-z][a-z0-9]*(?: ?- ?[a-z][a-z0-9]*){1,3}")
_NAME_PARTS = regex(
    r"(?:ansible|update|dpkg|apt|grub|redis|systemd|xdg|nvidia|create|ssh)-[a-z-]{3,}|[a-z]+-(?:cli|config"
    r"|server|compose)"
)
# Others have too many uses for a lone `-`, or are not known well enough to say.
_PROGRAMS = COMMANDS | frozenset(
    "find ps df du uname head tail kill pkill ping gcc g++ clang javac keytool openssl ssh-keygen journalctl"
    " service usermod useradd dpkg rpm pacman apk snap ufw mysql mamba podman netstat ss lsof mount"
    " just".split()
)
_INTERPRETER_OPTION = regex(
    r"python[\d.]* [mcV]|node [ve]|(?:ba|z)?sh [cx]|ruby [ve]|php [vS]|ssh [ipLTv]"
    r"|grep [rinvElw]{1,3}|sed [inE]"
    r"|git checkout [bB]|git switch c|git rebase i|docker build [tf]"
)
_HALF_AN_OPTION = regex(r"--(?:no|dry|skip|ignore|enable|disable|with|without|allow|max|min)(?:-[a-z]+)*")
_VERBS = ("install", "i", "add", "remove", "purge", "uninstall")
_TAKES_A_FILE = regex(r"--[\w-]*(?:put|out|in|file|config|from|to|data|log|document|script|key)")


def spaced_hyphens(draft: Draft) -> Iterator[Edit]:
    if names := list(_in_names(draft)):  # the rest depends on which program it is
        yield from names
        return
    joined_up_to, command = -1, [""]
    for match in draft.find(_GAP):
        # In `a - b - c`, the second gap follows the word that the first has made.
        words = command if match.start() == joined_up_to else draft.command_at(match.start())
        if not _is_a_plain_command(draft, match, words):
            continue
        rest = re.split(r"[\n;|&]", draft.code_between(match.end(), min(match.end() + 200, len(draft.text))))[
            0
        ]
        if joint := _joint(match, words, rest, is_fed=_is_fed(draft, match.start(), rest)):
            yield replace(match, joint)
            word = match["right"] + match["tail"]
            joined_up_to, command = match.end() + len(word), (" ".join(words) + joint + word).split()


def _in_names(draft: Draft) -> Iterator[Edit]:
    for match in draft.find(r"(?<![^\s;|&(])[a-z][a-z0-9-]*+(?: -|(?<=-) )"):
        split = _SPLIT_NAME.match(draft.text, match.start())
        if not split or draft.command_at(match.start()) != [""] or _is_arithmetic(draft, match.start()):
            continue
        gaps = list(re.compile(r" ?- ?([a-z0-9]+)").finditer(draft.text, *split.span()))
        for count in range(len(gaps), 0, -1):
            name = draft.text[split.start() : gaps[count - 1].end()].replace(" ", "")
            is_spaced = all(gap[0].startswith((" - ", "-")) for gap in gaps[:count])
            is_a_name = is_program(name) or (is_spaced and _NAME_PARTS.fullmatch(name))
            if is_a_name and len(gaps[count - 1][1]) > 2 and name.count("-") == count:
                yield from (replace(gap, f"-{gap[1]}") for gap in gaps[:count] if " " in gap[0])
                break


def _is_arithmetic(draft: Draft, position: int) -> bool:
    before = draft.code_between(max(position - 200, 0), position)
    return before.rfind("((") > before.rfind("))") or before.rfind("$[") > before.rfind("]")


def _is_a_plain_command(draft: Draft, gap: re.Match[str], words: list[str]) -> bool:
    is_in_an_option = gap["gap"] == " - " and len(words) > 1 and _HALF_AN_OPTION.fullmatch(words[-1])
    is_known = words[0] in _PROGRAMS or installs_packages(words) or bool(is_in_an_option)
    return is_known and words[0] not in ("echo", "export") and not _is_arithmetic(draft, gap.start())


def _is_fed(draft: Draft, position: int, rest: str) -> bool:
    """Whether the command's standard input is a pipe or a file."""
    before = draft.code_between(max(position - 300, 0), position).replace("\\\n", " ")
    return "<" in rest or re.search(r"(?<!\|)\|\s*[^|;&\n]*$|<[^|;&\n]*$", before) is not None


def _joint(match: re.Match[str], words: list[str], rest: str, *, is_fed: bool) -> str | None:
    """What the gap was: a hyphen in a word, or the start of an option."""
    gap, left, right = match["gap"], words[-1], match["right"]
    is_a_package = installs_packages(words[:-1]) and re.fullmatch(r"@?[a-zA-Z][\w.+/-]*", left)
    if gap in (" -", "- "):
        return "-" if is_a_package and _is_part_of_a_package(words, gap, right, rest) else None
    if gap == " -- ":
        return " --" if _is_a_long_option(words, right + match["tail"], rest) else None
    if is_english(rest):
        return None
    if gap != " - ":
        is_meant = is_fed or (may_take_a_lone_dash(words) and not declares(words, f"--{right}"))
        return None if is_meant or len(right) == 1 or takes_a_value(words, left) else " --"
    is_whole = not match["tail"]
    if is_whole and not is_fed and _INTERPRETER_OPTION.fullmatch(" ".join([*words, right])):
        return " -"
    if re.fullmatch(r"--[a-z][\w-]*", left) and right.islower() and len(right) > 1:
        is_meant = bool(takes_a_value(words, left) or _TAKES_A_FILE.fullmatch(left) or is_fed)
        goes_on = re.match(r"\w+ - [a-z]{2}", rest)
        return "-" if declares(words, f"{left}-{right}") or goes_on or not is_meant else None
    if is_fed or (may_take_a_lone_dash(words) and not (words[0] == "cd" and len(words) > 1)):
        return None
    if is_whole and _is_an_option(words, right):
        return " -"
    if is_a_package or (words[0] in ("npx", "uvx") and len(words) == 2):
        return "-"
    # `make test - run tests` is a line from a list of commands.
    is_described = re.fullmatch(r"[a-z]+(?: [a-z]+)+\.? *", rest)
    is_a_name = len(words) > 1 and re.fullmatch(r"[a-z0-9][\w./:@=-]*", left) and not right[0].isupper()
    return "-" if is_a_name and not is_described else None


def _is_part_of_a_package(words: list[str], gap: str, right: str, rest: str) -> bool:
    """With a blank on one side only. `jq -yqq` has an option, and to apt `jq-` means remove."""
    if gap == "- ":
        return right in ("dev", "devel", "venv", "pip", "essential", "common", "learn")
    if right.isdigit():
        return rest.startswith(f"{right} -")
    is_an_option = (declares(words, f"--{right}") and right != "dev") or words[0] in (
        "npm",
        "pnpm",
        "yarn",
        "bun",
    )
    return (
        re.fullmatch(r"[a-z]{3,}", right) is not None
        and bool(re.search("[aeio]", right))
        and not is_an_option
    )


def _is_a_long_option(words: list[str], name: str, rest: str) -> bool:
    if name in ("version", "help"):
        return len(words) == 1 and rest.strip() == name
    name = name.partition("=")[0]
    is_declared = declares(words, f"--{name}") or declares(words, "--" + rest.replace(" - ", "-").split()[0])
    if installs_packages(words):
        return is_declared or name in ("upgrade", "user", "save", "global", "no")
    # After these, `--` ends the options and is followed by a file or a command.
    passes_on = {"checkout", "restore", "diff", "log", "add", "rm", "reset", "exec", "run", "test", "debug"}
    if words[0] == "docker":
        return is_declared and "exec" not in words
    is_sure = spec_for(words).has_subcommands and not passes_on & set(words) and not is_program(name)
    return is_declared and is_sure


def _is_an_option(words: list[str], letters: str) -> bool:
    if not letters.isalpha():
        return words[0] in ("kill", "head", "tail")
    if len(letters) == 1 or len(words) == 1 or words[-1] in _VERBS or words[-1].startswith("-"):
        return True
    if installs_packages(words):
        return re.fullmatch(r"[yq]+", letters) is not None
    spec = spec_for(words)
    if spec.single_dash:
        return declares(words, f"-{letters}") or words[0] in ("find", "keytool", "openssl")
    follows_a_subcommand = len(words) == 2 and spec.has_subcommands and "-" not in words[1]
    return follows_a_subcommand and len(letters) <= 3 and all(declares(words, f"-{each}") for each in letters)
