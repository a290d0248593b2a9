"""The names of npm and PyPI packages"""

from collections.abc import Sequence

from shellguard.analysis.effects.addresses import is_url, parse_address
from shellguard.analysis.effects.vocabulary import Installs
from shellguard.analysis.rules.hosts import name_of
from shellguard.analysis.rules.rule import RULES, Hit, Tag, rule
from shellguard.analysis.rules.sources import bare_source
from shellguard.analysis.verdict import Finding, Level

ECOSYSTEMS = ("npm", "pypi")  # those with a list, which is loaded only for one of their packages
_OWNERS_OF_PUBLIC_REGISTRIES = ("npmjs.org", "npmjs.com", "yarnpkg.com", "pypi.org")
_NOT_WIDELY_USED = "It is not widely used, and its code runs at once with your files and keys in reach."


def other_registry(effect: Installs) -> str | None:
    """The host of one that the paste itself names. There, a well-known name can be anyone's package."""
    named = (effect.location or "", *effect.extra_registries) if effect.source == "registry" else ()
    for address in map(parse_address, filter(is_url, named)):
        # On TestPyPI, the same names have other owners.
        is_public = address.is_under(*_OWNERS_OF_PUBLIC_REGISTRIES) and not address.host.startswith("test.")
        if not (address.is_loopback or is_public):
            return name_of(address)
    return None


def is_unfamiliar(effect: Installs) -> bool:
    """Whether it is a package from a registry that neither the lists nor the place vouch for."""
    if effect.ecosystem not in ECOSYSTEMS or effect.source != "registry" or not effect.name:
        return False
    from shellguard.analysis.packages.names import is_a_name, is_widely_used

    if not is_a_name(effect.ecosystem, effect.name):
        return False
    if other_registry(effect):
        return True
    if effect.is_known or is_widely_used(effect.ecosystem, effect.name):
        return False
    return effect.is_known is False or not provider(effect)


def provider(effect: Installs) -> str | None:
    """In `npx ng`, the word is a command of @angular/cli, which the project is likely to have."""
    if effect.is_a_command and effect.name:
        from shellguard.analysis.packages.names import provider_of

        return provider_of(effect.name)
    return None


def slip_in(effect: Installs) -> tuple[str, str] | None:
    """The name as written, and the one that was likely meant."""
    if effect.ecosystem not in ECOSYSTEMS or effect.is_known or provider(effect):
        return None
    written = effect.name if effect.source == "registry" else None
    if effect.ecosystem == "npm" and effect.source in ("git", "path") and "@" not in effect.package.text[2:]:
        written = effect.package.text  # without its `@`, a scoped name is a repository on GitHub
    from shellguard.analysis.packages.names import is_widely_used

    if not written or is_widely_used(effect.ecosystem, written):
        return None
    from shellguard.analysis.packages.slips import meant_by

    meant = meant_by(effect.ecosystem, written)
    return (written, meant) if meant else None


def without_repeats(findings: Sequence[Finding]) -> list[Finding]:
    """A note that a package is run adds nothing to a caution about that package."""
    about = [each for each in findings if each.rule in RULES and Tag.ABOUT_A_PACKAGE in RULES[each.rule].tags]
    stopped = {id(effect) for each in about if each.level >= Level.CAUTION for effect in each.effects}
    repeats = [each for each in about if each.level < Level.CAUTION and stopped >= set(map(id, each.effects))]
    return [each for each in findings if each not in repeats]


@rule(
    "misspelt-package",
    Level.CAUTION,
    tags=[Tag.ABOUT_A_PACKAGE, Tag.FIXES_A_NAME],
    consequence="Strangers publish packages under such names, and their code would run with your rights.",
    advice="Correct the name, or compare it with the one on the project's own site.",
    fires=[
        "npm install expresss",
        "pip install reqeusts",
        "npm i -D types/node",
        "npx pretier --check .",
        "corepack pnpm add expresss",
        "py -m pip install reqeusts",
    ],
    quiet=[
        "npm install express",
        "npm install preact",
        "pip install Typing_Extensions",
        "pip install vpython",
    ],
)
def misspelt_package(effect: Installs) -> str | None:
    """A package's name is one key, or only its separators, away from a widely used one."""
    if not (slip := slip_in(effect)):
        return None
    return f"{'runs' if effect.runs_now else 'installs'} {slip[0]} (did you mean {slip[1]}?)"


@rule(
    "runs-unfamiliar-package",
    Level.CAUTION,
    tags=[Tag.ABOUT_A_PACKAGE, Tag.MAY_RUN_NETWORK_CODE],
    consequence="Its author's code runs at once, with your files and keys in reach.",
    advice="Look at who publishes it, or try it in a box first.",
    fires=[
        "npx -y acme-setup-wizard",
        "uvx acme-setup-wizard",
        "npx github:someone/tool",
        "npx --registry https://npm.example.net prettier .",
        "npx --@playwright:registry=https://npm.example.net @playwright/mcp",
    ],
    quiet=[
        "npx tsc --noEmit",
        "npm create astro@latest",
        "npx changeset",
        "uvx ruff check",
        "npm i -D acme-wizard && npx acme-wizard init",
    ],
)
def runs_unfamiliar_package(effect: Installs) -> Hit | str | None:
    """A package is fetched and run in one step, and is neither widely used, nor in this project, on this
    machine or your team's own.
    """
    if not effect.runs_now or effect.ecosystem not in ECOSYSTEMS or bare_source(effect) or slip_in(effect):
        return None
    if effect.source == "git":
        return f"fetches and runs the repository {effect.package.shown.removeprefix('git+')}"
    if not is_unfamiliar(effect):
        return None
    if host := other_registry(effect):
        return f"fetches and runs the package {effect.name} from {host}"
    if package := provider(effect):
        return Hit(
            f"fetches and runs the unfamiliar package {effect.name}",
            facts=(f"{package} has a command of that name, but is not installed here.",),
            advice=f"Install {package} first, or name it with `--package {package}`.",
        )
    return Hit(f"fetches and runs the unfamiliar package {effect.name}", _NOT_WIDELY_USED)


@rule(
    "unfamiliar-package",
    Level.NOTE,
    tags=[Tag.ABOUT_A_PACKAGE],
    consequence="Its author's code can run as it installs, and will run when you use it.",
    advice="Compare its name with the one on the project's own site.",
    fires=["npm install acme-date-picker", "pip install acme-report-tools"],
    quiet=["npm install express", "pip install 'requests[socks]>=2'", "npm install"],
)
def unfamiliar_package(effect: Installs) -> str | None:
    """A package is installed that is neither widely used, nor in this project, on this machine or your
    team's own.
    """
    if effect.runs_now or not is_unfamiliar(effect) or slip_in(effect):
        return None
    if host := other_registry(effect):
        return f"installs {effect.name} from {host}"
    return f"installs the unfamiliar package {effect.name}"
