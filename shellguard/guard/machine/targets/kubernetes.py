"""The Kubernetes context, as kubectl's rules for kubeconfig files choose it."""

import os
from typing import Any

from shellguard.guard.machine.commands import Command, Unknown
from shellguard.guard.machine.targets.target import Target, is_call, operand_after, option, read_settings
from shellguard.wording import quoted

_DEEPEST = 32


def context(command: Command) -> Target | None:
    is_helm = "--kube-context" in command.invocation.spec.root["options"]  # helm, or what runs it
    name = option(command, "--context --kube-context")
    namespace = option(command, "--namespace")
    server = option(command, "--kube-apiserver --server")
    if is_helm:
        name = name or command.variable("HELM_KUBECONTEXT")
        namespace = namespace or command.variable("HELM_NAMESPACE")
        server = server or command.variable("HELM_KUBEAPISERVER")
    if server:
        server = server.rpartition("@")[2]  # without any password
        return Target(f"the Kubernetes server {quoted(server)}", (server, namespace))

    name = name or _switched_to(command)
    try:
        current, contexts = _merged(_files(command))
    except Unknown:
        if not name:
            raise
        current, contexts = "", {}
    if not (name := name or current):
        return None
    details = contexts.get(name, {})
    cluster = option(command, "--cluster") or str(details.get("cluster", ""))
    namespace = namespace or _switched_namespace(command) or str(details.get("namespace", ""))
    if command.invocation.has("--all-namespaces"):
        namespace = ""
    what = f"the Kubernetes context {quoted(name)}"
    what += f", cluster {quoted(cluster)}" if cluster not in name else ""
    what += f", namespace {quoted(namespace)}" if namespace else ""
    return Target(what, (name, cluster, namespace))


def _files(command: Command) -> list[str]:
    if named := option(command, "--kubeconfig"):
        return [command.path(named)]
    listed = [command.path(each) for each in command.variable("KUBECONFIG").split(os.pathsep) if each]
    return listed or [command.in_home(".kube/config")]


def _switched_to(command: Command) -> str:
    """The context that the paste has made current by now."""
    for earlier in command.earlier:
        if (name := _switch(earlier)) and _files(earlier) == _files(command):
            if name == "-":
                raise Unknown
            return name
    return ""


def _switch(command: Command) -> str:
    if is_call(command, "aws eks update-kubeconfig"):
        return option(command, "--alias") or option(command, "--name")
    if is_call(command, "az aks get-credentials"):
        return option(command, "--context") or option(command, "--name")
    if is_call(command, "kubectx") and not command.invocation.given:
        return operand_after(command, "kubectx")
    return operand_after(command, "kubectl|oc config use-context|use") or operand_after(
        command, "gcloud container clusters get-credentials"
    )


def _switched_namespace(command: Command) -> str:
    for earlier in command.earlier:
        if _switch(earlier):
            break
        if is_call(earlier, "kubectl|oc config set-context") and earlier.invocation.has("--current"):
            namespace = option(earlier, "--namespace")
        else:
            namespace = operand_after(earlier, "kubens") or operand_after(earlier, "oc project")
        if namespace:
            return namespace
    return ""


def _merged(files: list[str]) -> tuple[str, dict[str, dict[str, Any]]]:
    """The current context and all contexts. The first file to give a value wins."""
    current = ""
    contexts: dict[str, dict[str, Any]] = {}
    for path in files:
        try:
            settings = _parsed(read_settings(path)) or {}
            current = current or str(settings.get("current-context") or "")
            for entry in settings.get("contexts") or ():
                contexts.setdefault(str(entry["name"]), dict(entry["context"] or {}))
        except (AttributeError, KeyError, TypeError, ValueError):
            raise Unknown from None
    return current, contexts


def _parsed(text: str) -> Any:
    import yaml  # slow to load, and most cards have no use for it

    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    try:
        # The C loader overflows the stack on deep nesting, and aliases can make a value immense.
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST or isinstance(event, yaml.AliasEvent):
                raise Unknown
        return yaml.load(text, loader)
    except yaml.YAMLError:
        raise Unknown from None
