"""Which cluster the settings mean, found without the client, a credential plugin or a connection."""

import os
import re
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from shellguard.box.is_local import is_this_machine
from shellguard.box.runner import RunnerError
from shellguard.guard.settings.runners import RunnerSettings

# Never the context's own namespace: a kubeconfig that points at production must not get a box there.
DEFAULT_NAMESPACE = "shellguard-boxes"

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")
_DESKTOP_CONTEXTS = ("minikube", "docker-desktop", "rancher-desktop", "colima", "orbstack", "microk8s")


class Target(NamedTuple):
    namespace: str
    kubeconfigs: tuple[Path, ...] = ()  # none for the cluster that this process runs in
    context: str | None = None
    on_this_machine: bool = False  # or possibly behind a tunnel


def find_target(entry: RunnerSettings) -> Target:
    """As kubectl chooses. A kubeconfig or a context that is named and missing has no substitute."""
    namespace = entry.namespace or DEFAULT_NAMESPACE
    if not _NAMESPACE.fullmatch(namespace):
        raise RunnerError(f"{namespace!r} cannot be a namespace: use lower-case letters, digits and hyphens")
    listed = os.environ.get("KUBECONFIG", "").split(os.pathsep)
    named = [entry.kubeconfig] if entry.kubeconfig else [Path(path) for path in listed if path]
    wanted = named or [Path.home() / ".kube/config"]
    if files := tuple(filter(os.path.exists, wanted)):
        context, host = _context_and_host(files, entry.context)
        return Target(namespace, files, context, context in _DESKTOP_CONTEXTS or is_this_machine(host))
    if not named and not entry.context and os.environ.get("KUBERNETES_SERVICE_HOST"):
        return Target(namespace)
    raise RunnerError(
        f"there is no kubeconfig at {_listed(wanted)}. Name one with KUBECONFIG, or with the runner's "
        "`kubeconfig` setting."
    )


def _context_and_host(files: tuple[Path, ...], context: str | None) -> tuple[str, str]:
    """The first file to give a value wins."""
    kubeconfigs = [_read(file) for file in reversed(files)]
    try:
        contexts = {
            each["name"]: each["context"] for one in kubeconfigs for each in one.get("contexts") or ()
        }
        clusters = {
            each["name"]: each["cluster"] for one in kubeconfigs for each in one.get("clusters") or ()
        }
        currents = (one.get("current-context") for one in reversed(kubeconfigs))
        context = context or next(filter(None, currents), None)
        if context not in contexts:
            lacking = f'context "{context}"' if context else "current context"
            raise RunnerError(
                f"there is no {lacking} in {_listed(files)}. The runner's `context` setting can name one of: "
                + (", ".join(sorted(contexts)) or "(it has none)")
            )
        assert context
        return context, urlsplit(clusters[contexts[context]["cluster"]]["server"]).hostname or ""
    except (AttributeError, KeyError, TypeError, ValueError):
        raise RunnerError(f"{_listed(files)} is not a kubeconfig with a context and its server") from None


def _read(file: Path) -> Any:
    import yaml  # slow to load, and in a cluster there is nothing to read

    try:
        return yaml.safe_load(file.read_bytes()) or {}
    except OSError as error:
        raise RunnerError(f"cannot read the kubeconfig {file}: {error.strerror}") from None
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        # Not the parser's message, which quotes the line, and that can be a credential.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise RunnerError(f"the kubeconfig {file} is not valid YAML{where}") from None


def _listed(files: list[Path] | tuple[Path, ...]) -> str:
    return " or ".join(map(str, files))
