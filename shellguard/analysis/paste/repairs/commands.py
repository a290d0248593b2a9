"""What the words of a damaged command suggest, before it can be parsed."""

import re
from functools import cache

from shellguard.analysis.paste.kinds import COMMANDS
from shellguard.analysis.programs.spec import UNKNOWN, Spec, resolve, spec_of
from shellguard.lazy import regex

_KEYWORDS = frozenset("if for while until case function then else elif fi do done esac end".split())
_PROGRAM_NAME = regex(r"[a-z_][\w+.-]*|[\w.~$/-]*/[\w.-]+")
_ASSIGNMENT = regex(r"[A-Za-z_]\w*=")
_ENGLISH = regex(r"(?:^| )(?:the|an|is|are|was|were|has|have|this|that|your?|will|of|it|we)(?: |$)")
_INSTALLS = regex(
    r"(?:^|[ /])(?:apt(?:-get|itude)?|dnf|yum|zypper|apk|brew|port|snap|pip[\dx.]*|uv|poetry|pdm|pipenv"
    r"|conda|mamba|micromamba|npm|pnpm|yarn|bun|gem|cargo) (?:\S+ )*?(?:install|i|add|remove|purge"
    r"|uninstall) "
)
_NAMES_A_FILE = regex(r"-[A-Za-z]|-[A-Za-z]{1,4}[foO]|-in|-out|--[\w-]+")
# A `-` among their operands is standard input, the last folder, a minus sign or plain text.
_TAKE_A_LONE_DASH = regex(
    r"(?:cd|pushd|su|env|set|echo|printf|cat|diff|cmp|comm|join|paste|sort|tee|tr|cut|expr|grep|sed|awk|vim?"
    r"|nvim|code|less|gpg|ffmpeg|sox|convert|magick|pdftotext|nvm|(?:ba|z|da)?sh|python[\d.]*|node"
    r"|ruby|perl|php"
    r"|deno|bun|ssh|source|export)(?: .*)?"
    r"|git (?:.* )?(?:checkout|switch|merge|rebase|cherry-pick|revert|apply|am)"
    r"|(?:docker|podman) (?:.* )?(?:import|build|cp(?: \S+)?|create \S+)"
    r"|(?:aws s3|gsutil|gcloud storage|kubectl) cp(?: \S+)?"
    r"|(?:crontab|kubectx|kubens|kubectl (?:ctx|ns)|apt-key add|ssh-add|terraform workspace select)"
    r"|tar (?:.* )?-?[a-zA-Z]*f[a-zA-Z]*"
)


def spec_for(words: list[str]) -> Spec:
    return spec_of(resolve(words[0].rpartition("/")[2])[0])


def is_program(word: str) -> bool:
    """Whether it is a name that we know, as it would be typed."""
    return word in _KEYWORDS or (not word.istitle() and spec_of(resolve(word)[0]) is not UNKNOWN)


def is_english(text: str) -> bool:
    return _ENGLISH.search(re.sub(r"""(["']).*|#.*""", "", text)) is not None


def could_be_a_command(line: str) -> bool:
    """Also of a program that we do not know."""
    first, *rest = line.split() or [""]
    if first in COMMANDS or _ASSIGNMENT.match(first) or (first in ("$", "%", ">", "\u276f") and rest):
        return True
    if is_program(first):
        return True
    return bool(_PROGRAM_NAME.fullmatch(first) and (rest or "/" in first)) and not is_english(line)


def installs_packages(words: list[str]) -> bool:
    return _INSTALLS.search(" ".join(words) + " ") is not None


def takes_a_value(words: list[str], option: str) -> bool | None:
    """None if the program's spec does not say, or says both for different subcommands."""
    answers = _options(words[0]).get(option, ())
    return next(iter(answers)) if len(answers) == 1 else None


def declares(words: list[str], option: str) -> bool:
    return option in _options(words[0])


@cache
def _options(program: str) -> dict[str, set[bool]]:
    options: dict[str, set[bool]] = {}
    levels = [spec_for([program]).root]
    for level in levels:
        levels += level["subcommands"].values()
        for name, (_, takes) in (level["global_options"] | level["options"]).items():
            options.setdefault(name, set()).add(takes.startswith("=") and "?" not in takes)
    return options


def may_take_a_lone_dash(words: list[str]) -> bool:
    """Whether a `-` after these words can be meant as it stands."""
    last = words[-1]
    if last.startswith("-") and "=" not in last and not installs_packages(words):
        is_a_bundle = not last.startswith("--") and not spec_for(words).single_dash
        takes_one = takes_a_value(words, f"-{last[-1]}" if is_a_bundle else last)
        return _NAMES_A_FILE.fullmatch(last) is not None if takes_one is None else takes_one
    return _TAKE_A_LONE_DASH.fullmatch(" ".join(words)) is not None
