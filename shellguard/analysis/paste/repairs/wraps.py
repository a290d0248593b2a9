"""Line ends that a terminal or a page put into a command that was too long for it."""

import re
from collections.abc import Iterator
from itertools import pairwise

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
from shellguard.analysis.paste.repairs.draft import DOCUMENT, QUOTED, Draft, replace
from shellguard.analysis.paste.repairs.lines import nesting_change
from shellguard.analysis.text import Edit, Span
from shellguard.lazy import NamedTuple, regex

_WRAP_COLUMN = 64
_TERMINAL_WIDTH = 80
_STARTS_A_COMMAND = regex(r"\s*[a-z./~][\w./~-]*(?: |$)|\s*\w+=")
_LEAVES_OPEN = regex(r"[|&;:#{]$|(?<!\S)(?:then|do|else)$")
# A line that cannot be a command. In a help text an option has a description after a wide gap.
_DANGLING = regex(r"(?:--?[A-Za-z](?!.*\S  +\S)|-- \S|(?:\|\|?|&&) (?!.*\|[ \t]*$))(?!\S*(?:\)|: )).*")
_ADDRESS = regex(r"(?:[a-z][a-z0-9+]*://|git@)[^\s)]+(?<!:)(?: |$)")
_WANTS_AN_ADDRESS = regex(r"(?:curl|wget|https?|xh|git (?:clone|remote \S+ \S+)|helm repo add)\b(?!.*://).*")
# No program is named like these.
_OPERAND = regex(
    r"""["'][^$]|[\w.-]+[:@][^\s:]|@\w|\.\.?(?:$| [-&|])|\S+/(?: |$)|[^\s=]*\*|2>&1"""
    r"|\d+[a-zA-Z]?(?<!7z)(?: |$)|\d[\d.]+(?:[ :/]|$)|[\w-]+\.(?:io|com|org|net|dev)/|[\w.-]+==\d"
    r"|[^\s=]+\.(?:[ct]sv|jsonl?|ya?ml|toml|ini|conf|cfg|env|txt|md|log|xml|html|sql|db|pem|crt|key|pub|tar"
    r"|t?gz|xz|zip|jar|whl|deb|rpm|pdf|png|jpe?g|svg|mp[34]|parquet|xlsx|tfvars|[ch]|cpp|go|rs|java|tsx?)"
    r"(?: |$)"
)
_NAMES_A_VALUE = regex(
    r"--?(?!no-|skip-|with)(?:[a-z]+-)*(?:in|out|input|output|file|dir|path|name|namespace|region|zone"
    r"|project|profile|config|format|type|table|bucket|host|user|id|key|tag|image|target|source|group|model"
    r"|env|url|query|from|to|preset|[av]?codec|alias|mode|level|branch|cluster|context|database|location)"
)
_NAMES_A_FLAG = regex(
    r"--(?:(?:no|skip|with|enable|disable|allow|ignore|dry)[a-z-]*|verbose|quiet|silent|force|yes|all|debug"
    r"|watch|release|json|check|fix|build|recursive|detach|global|prod|production|dev|wait|strict|[a-z-]+ed)"
)
_RUNS_FROM = regex(
    r"(?:^|/)(?:s?bin|scripts?|tools|hack|build|target|out|opt|init\.d)/|/(?:install|configure|setup)$"
    r"|^(?!tests?/).*\.(?:sh|py|rb|pl)$|\+="
)
# Commands that do nothing without another word.
_UNFINISHED = regex(
    r"(?:sudo|xargs|grep|tee|sed|awk|mkdir|chmod|chown|source|git|npm|npx|pip3?|uv|go|cargo|docker"
    r"|kubectl|helm"
    r"|brew|apt|apt-get|systemctl|terraform|(?:npm|uv|poetry) run|docker compose|git (?:clone|checkout|add)"
    r"|(?:pip3?|apt|apt-get|dnf|brew) install|kubectl (?:get|describe|logs)"
    r"|systemctl (?:(?:re)?start|stop|enable))"
    r"(?: -[a-zA-Z]{1,3})*"
)
_PACKAGE = regex(r"lib\w\S*|python3?-\S+|\S+-(?:dev|devel|common|utils|tools|plugin|cli|certificates)")
_ENDS_IN_A_HYPHEN = regex(
    r"(?:cut|split|csplit|mktemp|grep|rg|echo|printf|tr|(?:kubectl|oc|k) (?:.* )?(?:label|taint"
    r"|annotate|env)) .*"
    r"|.* -[A-Za-z]*[\d,oOfd]+-|.* --[\w-]*(?:prefix|range)[= ]\S+"
)
_SUBCOMMANDS = ("install", "uninstall", "update", "upgrade", "checkout", "commit", "compose", "remove")


class _Break(NamedTuple):
    """A line end in a command, and what is around it."""

    words: list[str]  # of the command so far
    width: int  # of the line before it
    rest: str  # the line after it, without its indent
    is_indented: bool
    hangs: bool  # that line is indented further than the command's first
    is_piped: bool  # the command reads a pipe

    @property
    def next_word(self) -> str:
        return self.rest.split()[0]

    @property
    def is_at_the_edge(self) -> bool:
        """Whether the next word would have made the line too long."""
        return self.width + 1 + len(self.next_word) >= max(_WRAP_COLUMN, len(self.rest))


def wrapped(draft: Draft) -> Iterator[Edit]:
    text = draft.text
    depth, line_start, in_a_command, margin, joined_indent = 0, 0, False, 0, ""
    for match in draft.find(r"\n([ \t]*)"):
        if text.endswith("\\", 0, match.start()) or draft.layout.startswith(DOCUMENT, match.start() + 1):
            continue
        line = draft.code_between(line_start, match.start())
        rest = text[match.end() : match.end() + 500].partition("\n")[0].rstrip()
        if not in_a_command:
            in_a_command, margin = _STARTS_A_COMMAND.match(line) is not None, len(line) - len(line.lstrip())
        depth = max(depth + nesting_change(line), 0)
        is_open = depth or _LEAVES_OPEN.search(line.rstrip()[-6:])
        end, joint = line_start + len(line.rstrip()), None
        if in_a_command and not is_open and rest and not rest.startswith("#"):
            width = end - text.rfind("\n", 0, end) - 1
            hangs, is_piped = len(match[1]) > margin, "|" in line.replace("||", "")
            here = _Break(draft.command_at(end), width, rest, bool(match[1]), hangs, is_piped)
            # Lines indented like one that plainly belongs to the command belong to it too.
            is_alike = match[1] == joined_indent != "" and here.next_word not in COMMANDS
            joint = _joint(here) or ((0, " ") if is_alike else None)
        if joint:
            yield Edit(Span(end - joint[0], match.end()), joint[1])
            joined_indent = match[1] if here.hangs and _DANGLING.fullmatch(rest) else joined_indent
        else:
            in_a_command, joined_indent = False, ""
        line_start = match.start() + 1


def _joint(here: _Break) -> tuple[int, str] | None:
    """How many characters go from the line's end, and what joins it to the next. None if it is meant."""
    if _is_hyphenated(here):
        return 1, ""
    if _splits_an_option(here) or _splits_a_word(here) or _splits_an_address(here):
        return 0, ""
    return (0, " ") if _continues(here) else None


def _is_hyphenated(here: _Break) -> bool:
    """A typesetter's hyphen is no part of the word."""
    last, ending = here.words[-1], here.next_word.partition("=")[0]
    if not re.search(r"[a-z]-$", last) or declares(here.words, last + ending):
        return False
    return declares(here.words, last[:-1] + ending) or last[:-1] + ending in _SUBCOMMANDS


def _splits_an_option(here: _Break) -> bool:
    *before, dashes = here.words
    name = re.fullmatch(r"(-?[A-Za-z][\w-]*)(?:=.*)?", here.next_word)
    if dashes not in ("-", "--") or not before or not name or name[1] == before[0]:
        return False
    is_declared, is_a_command = declares(before, dashes + name[1]), name[1] in COMMANDS
    if dashes == "--":
        if (
            name[1].startswith("-")
            or before[0] in ("set", "cd", "echo")
            or _starts_a_command(before, name[1])
        ):
            return is_declared and not is_a_command
        return is_declared or not is_a_command
    if len(name[1]) == 1 and name[1] not in "kzjRw":  # no program has that name
        return before[0] not in ("cd", "su")
    if _NAMES_A_VALUE.fullmatch(f"-{name[1]}") and " " in here.rest and not is_program(name[1]):
        return True
    if may_take_a_lone_dash(before) or (here.is_piped and not is_declared):
        return False
    return is_declared or (not is_a_command and (is_program(before[0]) or not is_program(name[1])))


def _starts_a_command(words: list[str], name: str) -> bool:
    """Whether the name after `--` is a program for this one to run."""
    runs_one = "exec" in words or (is_program(name) and ("run" in words or "debug" in words))
    return len(words) > 2 and spec_for(words).double_dash and runs_one


def _splits_a_word(here: _Break) -> bool:
    last = here.words[-1]
    if not re.search(r"[^\W_]-$", last) or not here.next_word[0].isalnum():
        return False
    if re.fullmatch(r"--[\w-]+", last) or is_program(last + here.next_word):
        return True
    if _ENDS_IN_A_HYPHEN.fullmatch(" ".join(here.words)) or here.next_word == here.words[0]:
        return False
    if installs_packages(here.words):
        return here.next_word not in COMMANDS or last.startswith(("python", "docker", "lib"))
    return here.next_word not in COMMANDS or (" " not in here.rest and here.is_at_the_edge)


def _splits_an_address(here: _Break) -> bool:
    last, word = here.words[-1], here.next_word
    if "://" not in last or not here.is_at_the_edge or is_program(word) or _ADDRESS.match(here.rest):
        return False
    if not re.match(r"[\w%]", word) or re.match(r"[A-Z_]+=", word):
        return False
    is_whole = re.search(r"://.*/.*\.[a-z]\w{1,3}$", last)
    takes_one = here.words[0] in ("curl", "wget") or word.endswith(".git")
    is_a_tail = re.search(r"[/.=]", word) and not re.match(r"(?:bin|scripts?)/", word)
    return last.endswith(("?", "=", "%")) or bool(takes_one and is_a_tail and not is_whole)


def _continues(here: _Break) -> bool:
    last, word = here.words[-1], here.next_word
    if _DANGLING.fullmatch(here.rest) or re.fullmatch(r"\d?>>?|<", last):
        return True
    if last == "--" and len(here.words) > 2:
        is_a_path = _is_operand(here) or re.fullmatch(r"\w\S*\.\w+", word)
        return bool(is_a_path) or (_starts_a_command(here.words[:-1], word) and word != here.words[0])
    if _ADDRESS.match(here.rest):
        wants_one = _WANTS_AN_ADDRESS.fullmatch(" ".join(here.words)) or _lacks_a_value(here)
        return here.hangs or bool(wants_one) or (here.is_at_the_edge and "://" not in last)
    if _lacks_a_value(here):
        return True
    if not here.is_at_the_edge:
        return False
    if re.match(r"\d?>", word):  # alone, it empties a file
        return here.hangs or word == "2>&1" or (here.is_indented and word.startswith("2>"))
    if _is_operand(here) or _lacks_an_image(here):
        return True
    if _UNFINISHED.fullmatch(" ".join(here.words)):
        return word not in COMMANDS or here.words[-1] in ("sudo", "xargs")
    if is_program(word) or is_english(here.rest) or re.match(r"\w+=|[\"$(){}\[]|\./|\w+\(\)", word):
        return False
    if installs_packages(here.words):
        return here.hangs or _PACKAGE.fullmatch(word) is not None or _lacks_a_package(here.words)
    if _RUNS_FROM.search(word) or word.istitle():
        return False
    if _lacks_a_destination(here) or (here.is_indented and "/" in word):
        return True
    # Where the selection left out the first line's margin, the next command hangs too.
    if not re.fullmatch(r"[a-z_][a-z_.-]*\d?", word):
        return here.hangs or (here.is_indented and _may_be_a_value(here))
    is_last_word = re.fullmatch(r"\w[\w-]*", last) and here.width + len(word) >= _TERMINAL_WIDTH - 4
    is_alone = here.rest == word and bool(here.hangs or is_last_word)
    return here.is_indented and (is_alone or _may_be_a_value(here))


def _operands(words: list[str]) -> list[str]:
    pairs = pairwise(words)
    return [word for before, word in pairs if not word.startswith("-") and not takes_a_value(words, before)]


def _lacks_a_package(words: list[str]) -> bool:
    """A project's own package manager needs none."""
    needs_one = words[0] in ("pip", "pip3", "apt", "apt-get", "dnf", "yum", "brew")
    return needs_one and len(_operands(words)) == 1 and not {"-r", "-e", "--requirement"} & set(words)


def _lacks_a_destination(here: _Break) -> bool:
    copies = here.words[0] in ("cp", "mv", "scp", "rsync")
    return copies and len(_operands(here.words)) < 2 and " " not in here.rest


def _lacks_an_image(here: _Break) -> bool:
    words = here.words
    if words[:2] not in (["docker", "run"], ["podman", "run"]) or here.next_word in (words[0], "sudo"):
        return False
    for before, word in pairwise(words[1:]):
        may_be_a_value = before.startswith("--") and "=" not in before and not declares(words, before)
        if not (word.startswith("-") or takes_a_value(words, before) or may_be_a_value):
            return False
    return True


def _is_operand(here: _Break) -> bool:
    is_an_assignment = re.match(r"\w+=(?!=)", here.rest)
    return _OPERAND.match(here.rest) is not None and not is_an_assignment and not is_english(here.rest)


def _may_be_a_value(here: _Break) -> bool:
    """Of the word after an option that we do not know. A program would have a subcommand or an operand."""
    option = here.words[-1]
    is_open = re.fullmatch(r"--[a-z-]+", option) and not _NAMES_A_FLAG.fullmatch(option)
    is_alone = re.fullmatch(r"\S+(?: --(?!help|version).*)?", here.rest)
    return bool(is_open and is_alone) and takes_a_value(here.words, option) is not False


def _lacks_a_value(here: _Break) -> bool:
    option, word = here.words[-1], here.next_word
    takes_one = takes_a_value(here.words, option)
    if not option.startswith("-") or takes_one is False or word in (*COMMANDS, here.words[0]):
        return False
    if takes_one is None and not _NAMES_A_VALUE.fullmatch(option):
        return declares(here.words, option) and _is_operand(here)
    # A spec lists the options that matter, and the same letter may take no value in another subcommand.
    is_sure = takes_one and option.startswith("--") and not is_program(word)
    return bool(is_sure) or here.is_at_the_edge or _is_operand(here)


def wrapped_headers(draft: Draft) -> Iterator[Edit]:
    """Quoted text may have several lines, but an HTTP header may not."""
    if "curl" in draft.text:
        for match in draft.find(r"""(?:-H|--header) (["'])[\w-]+:[^"'\n]*?( *\n *)[^"'\n]+\1"""):
            if draft.layout[match.start(2)] == QUOTED and not draft.text.endswith("\\", 0, match.start(2)):
                yield replace(match, " ", 2)
