"""PyPI's packages in a box."""

import re
import shlex
from collections.abc import Iterator, Sequence
from urllib.parse import urlsplit

from shellguard.box.reports.evidence import Program
from shellguard.guard.packages.resolved import Resolved

TOOL, NEEDS = "pip", "Python 3 and pip"
OWN_MANAGERS = ("pip",)
LAUNCHER, LAUNCH = "pypi_launcher.py", ("python3", "-I", "launcher.py")

# The system's pip serves the environment: to install one into it would take longer than all the rest.
_ENVIRONMENT = "python3 -c 'import pip' && python3 -m venv --without-pip --system-site-packages .venv"
_OPTIONS = "--ignore-installed --no-compile --no-cache-dir --no-input --retries 0 --disable-pip-version-check"
_EXTRAS = re.compile(r"[\w.\s-]+(\[[\w,.\s-]*\])")
_RUNS_A_BUILD = re.compile(r"_in_process\.py$|\bsetup\.py\b")
_OWNER = re.compile(r".*/pip-install-[^/]+/([\w.-]{1,60})_[0-9a-f]{32}(?:/.*)?", re.ASCII)


def install(packages: Sequence[Resolved]) -> str:
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in settings(packages[0]) if value)
    built = [f"--no-binary={e.package.name}" for e in packages if e.release and e.release.builds_from_source]
    wanted = shlex.join([*built, *map(_requirement, packages)])
    return f"{_ENVIRONMENT} &&\n  {variables} .venv/bin/python -m pip install {_OPTIONS} {wanted}"


def settings(package: Resolved) -> Iterator[tuple[str, str]]:
    indexes = package.indexes
    yield "PIP_INDEX_URL", indexes[0]
    yield "PIP_EXTRA_INDEX_URL", " ".join(indexes[1:])
    yield "PIP_TRUSTED_HOST", " ".join(urlsplit(each).netloc for each in indexes if each.startswith("http:"))


def _requirement(package: Resolved) -> str:
    extras = _EXTRAS.match(package.package.install.package.text)
    wanted = package.wanted or ""
    # Poetry's `^1.2` and uv's `latest` mean nothing to pip.
    constraint = f"=={wanted}" if wanted[:1].isdigit() else wanted * wanted.startswith((*"<>=!", "~="))
    return f"{package.package.name}{extras[1] if extras else ''}{constraint}"


def is_the_install(program: Program) -> bool:
    return program.argv[1:4] == ("-m", "pip", "install")


def owner_of_script(program: Program) -> str | None:
    """A wheel is only unpacked. A source archive is built by code of its own choosing."""
    if not any(map(_RUNS_A_BUILD.search, program.argv[1:4])):
        return None
    owner = _OWNER.fullmatch(program.folder or "")
    return owner[1] if owner else ""


def imported(step: Program) -> str | None:
    if not step.argv[0].endswith("/python") or step.argv[1:2] != ("-c",):
        return None
    return step.argv[-1].removeprefix("pass").removeprefix("import ")
