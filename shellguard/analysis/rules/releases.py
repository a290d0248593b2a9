"""What a registry says of an unfamiliar package, when it is asked at Enter"""

from shellguard.analysis.effects.vocabulary import Released
from shellguard.analysis.rules.rule import Hit, Tag, rule
from shellguard.analysis.verdict import Level
from shellguard.wording import count, listed

NEW_PACKAGE_DAYS = 30
NEW_VERSION_DAYS = 2

_TRY_IT = "Read about it with `i`, or try it in a box first."
_QUIET = ["npm install acme-settled", "pip install acme-settled"]


def _age(days: float) -> str:
    """Not for a message: a remembered yes holds only while the messages stay the same."""
    if days * 24 < 1:
        return "less than an hour"
    return count(int(days * 24), "hour") if days < 2 else count(int(days), "day")


@rule(
    "withdrawn-package",
    Level.CAUTION,
    online=True,
    tags=[Tag.NEVER_REMEMBERED],
    consequence="A release is withdrawn when it is broken or malicious.",
    advice="Find out why before you install it, and distrust the page that recommends it.",
    fires=["npm install acme-unpublished", "npm install acme-held", "pip install acme-yanked==1.0.0"],
    quiet=[*_QUIET, "npm install acme-deprecated"],
)
def withdrawn_package(effect: Released) -> str | None:
    """The package or its version has been unpublished, yanked, quarantined, or replaced by npm's security
    holding package. A deprecation does not count.
    """
    return (
        f"installs {effect.pinned}, which has been withdrawn ({effect.withdrawn})"
        if effect.withdrawn
        else None
    )


@rule(
    "new-package",
    Level.CAUTION,
    online=True,
    consequence="Malicious packages are mostly found and removed in their first weeks.",
    advice=_TRY_IT,
    fires=["npm install acme-new", "pip install acme-new"],
    quiet=_QUIET,
)
def new_package(effect: Released) -> Hit | None:
    """An unfamiliar package was first published less than 30 days ago."""
    if effect.package_days is None or effect.package_days >= NEW_PACKAGE_DAYS or effect.withdrawn:
        return None
    return Hit(
        f"installs {effect.name}, a new package (under {NEW_PACKAGE_DAYS} days old)",
        facts=(f"It was first published {_age(effect.package_days)} ago.",),
    )


@rule(
    "new-version",
    Level.CAUTION,
    online=True,
    consequence="A release from a stolen account is mostly found and removed within days.",
    advice="Name an earlier version, or wait for two days.",
    fires=["npm install acme-updated", "pip install acme-updated"],
    quiet=["npm install acme-updated@1", "pip install 'acme-updated<2'"],
)
def new_version(effect: Released) -> Hit | None:
    """The version of an unfamiliar package that would be installed is less than 2 days old."""
    if effect.version_days is None or effect.version_days >= NEW_VERSION_DAYS:
        return None
    if new_package(effect) or effect.withdrawn:
        return None
    return Hit(
        f"installs {effect.pinned}, a new version (under {NEW_VERSION_DAYS} days old)",
        facts=(f"This version was published {_age(effect.version_days)} ago.",),
    )


@rule(
    "install-scripts",
    Level.CAUTION,
    online=True,
    consequence="Its author's code runs during the install, with your files and keys in reach.",
    advice=_TRY_IT,
    fires=["npm install acme-scripted", "pip install acme-scripted"],
    quiet=[*_QUIET, "npm install --ignore-scripts acme-scripted"],
)
def install_scripts(effect: Released) -> str | None:
    """An unfamiliar package has a `preinstall`, `install` or `postinstall` script. On PyPI, that is a release
    with no wheel for this machine, since building one runs the package's code.
    """
    if not effect.scripts:
        return None
    if effect.builds_from_source:
        return f"installs {effect.pinned}, which has no wheel and so runs install scripts to build one"
    return f"installs {effect.pinned}, which runs install scripts ({listed(effect.scripts)})"
