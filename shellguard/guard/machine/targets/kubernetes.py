"""The Kubernetes context, as kubectl's rules for kubeconfig files choose it."""

import os
from typing import Any

from shellguard.guard.machine.commands import Command, Unknown
from shellguard.guard.machine.targets.target import Target, is_call, operand_after, read_settings
from shellguard.wording import quoted

_VALUED = (
    "--kubeconfig --context --cluster --user -n --namespace --region --zone --location --project --profile"
)
_SHORT_VALUED = "-c -f -k -l -n -o -p -s"  # so that `-ojson` is not read as `-s on`
_HELMS = ("helm", "helmfile")
_DEEPEST = 32


def context(command: Command) -> Target | None:
    is_helm = command.program in _HELMS
    name = command.option("--context --kube-context")
    namespace = command.option("-n --namespace", _SHORT_VALUED)
    server = command.option("--kube-apiserver" if is_helm else "-s --server", _SHORT_VALUED)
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
    cluster = command.option("--cluster") or str(details.get("cluster", ""))
    namespace = namespace or _switched_namespace(command) or str(details.get("namespace", ""))
    if command.options().has("-A --all-namespaces"):
        namespace = ""
    what = f"the Kubernetes context {quoted(name)}"
    what += f", cluster {quoted(cluster)}" if cluster not in name else ""
    what += f", namespace {quoted(namespace)}" if namespace else ""
    return Target(what, (name, cluster, namespace))


def _files(command: Command) -> list[str]:
    if named := command.option("--kubeconfig"):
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
    if is_call(command, "aws eks update-kubeconfig", _VALUED):
        return command.option("--alias") or command.option("--name")
    if is_call(command, "az aks get-credentials"):
        return command.option("--context") or command.option("-n --name")
    if is_call(command, "kubectx") and not command.options().given:
        return operand_after(command, "kubectx")
    return operand_after(command, "kubectl|oc|k config use-context|use", _VALUED) or operand_after(
        command, "gcloud container clusters get-credentials", _VALUED
    )


def _switched_namespace(command: Command) -> str:
    for earlier in command.earlier:
        if _switch(earlier):
            break
        if is_call(earlier, "kubectl|oc|k config set-context", _VALUED) and earlier.options().has(
            "--current"
        ):
            namespace = earlier.option("--namespace")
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
