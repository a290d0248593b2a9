"""npm's packages in a box."""

import re
import shlex
from collections.abc import Sequence

from shellguard.box.reports.evidence import Program
from shellguard.box.reports.programs import name_of
from shellguard.guard.packages.resolved import Resolved

TOOL, NEEDS = "npm", "Node.js and npm"
OWN_MANAGERS = ("npm", "npx")
LAUNCHER, LAUNCH = "npm_launcher.cjs", ("node", "launcher.cjs")

# Into the home, as the paste would install in a box.
_OPTIONS = (
    "--prefix ~ --no-audit --no-fund --no-update-notifier --fetch-retries=0"
    " --ignore-scripts=false --foreground-scripts --loglevel=error"
)
_OWNER = re.compile(r".*/node_modules/((?:@[\w.~-]{1,60}/)?[\w.~-]{1,60})", re.ASCII)
_IMPORT = re.compile(r'(?:require\(|import )"(.*?)/?"\)?')


def install(packages: Sequence[Resolved]) -> str:
    """A scope's own registry has only that scope, so the rest comes from the usual one."""
    first = packages[0]
    scope = first.package.name.partition("/")[0]
    scoped = [f"--{scope}:registry={first.registry.url}"] * (first.registry.url != first.usual.url)
    wanted = [f"{each.package.name}@{each.wanted}" if each.wanted else each.package.name for each in packages]
    registry = shlex.quote(first.usual.url)
    return f"npm_config_registry={registry} npm install {_OPTIONS} {shlex.join([*scoped, *wanted])}"


def is_the_install(program: Program) -> bool:
    return name_of(program) == "npm" and "install" in program.argv[1:3]


def owner_of_script(program: Program) -> str | None:
    """npm gives each script to a shell, in its package's folder."""
    if program.argv[1:2] != ("-c",):
        return None
    owner = _OWNER.fullmatch(program.folder or "")
    return owner[1] if owner else ""


def imported(step: Program) -> str | None:
    found = step.argv[0] == "node" and _IMPORT.fullmatch(step.argv[-1])
    return found[1] if found else None
