"""What the paranoid threat model keeps off this machine."""

import re
from collections.abc import Sequence

from shellguard.analysis.effects.addresses import is_url
from shellguard.analysis.effects.vocabulary import Effect, Installs, Runs
from shellguard.analysis.rules import Tag, any_tagged, judge

# These are too usual for a rule, and still run what they fetch. Each is matched against a whole command.
_FETCHES_AND_RUNS = (
    r"ansible-pull\b|helm plugin (?:install|update)\b|gh ext(?:ensions?)? (?:install|upgrade)\b"
    r"|npm init (?:-\S+ )*[^-\s]"
    r"|(?:npm|pnpm|yarn|bun) (?:\S+ ){0,8}?(?:i|install|add) "
    r"(?:\S+ ){0,40}?(?:github:)?\w[\w.-]*/[\w.-]+(?:[ #]|$)"
)
_CLONES = r"(?:git (?:\S+ ){0,8}?|(?:gh|glab) repo )clone\b"
# After a clone, any other program may be what runs its hooks, build file or install script.
_RUNS_NONE_OF_IT = frozenset(
    "cd pushd popd pwd ls tree cat less head tail grep echo printf git gh glab cp mv rm ln mkdir"
    " chmod chown touch export set test [ true sudo".split()
)


def may_run_network_code(effects: Sequence[Effect]) -> bool:
    """By the built-in rules, so that no level in a policy has a say. A package that is installed by
    name from a registry does not count, or nothing could ever be installed.
    """
    return (
        any_tagged(judge(effects), Tag.MAY_RUN_NETWORK_CODE)
        or any(isinstance(effect, Installs) and is_url(effect.package.text) for effect in effects)
        or _runs_what_it_fetches([effect for effect in effects if isinstance(effect, Runs)])
    )


def _runs_what_it_fetches(commands: list[Runs]) -> bool:
    cloned_at = None
    for runs in commands:
        words = " ".join([runs.program, *(argument.text for argument in runs.arguments)])
        # The repaired text's effects follow the paste's, and start again from the top.
        is_after_clone = cloned_at is not None and runs.site.span.start >= cloned_at
        if re.match(_FETCHES_AND_RUNS, words) or (is_after_clone and runs.program not in _RUNS_NONE_OF_IT):
            return True
        if cloned_at is None and re.match(_CLONES, words):
            cloned_at = runs.site.span.start
    return False
