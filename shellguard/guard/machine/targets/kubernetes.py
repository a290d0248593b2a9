"""The Kubernetes context, as kubectl's rules for kubeconfig files choose it."""

import os

from shellguard.analysis.effects.values import HOLE
from shellguard.guard.machine.commands import Unknown
from shellguard.guard.machine.targets.client import Client
from shellguard.guard.machine.targets.connections import parse_connection
from shellguard.guard.machine.targets.kubeconfig import Kubeconfig, parse_kubeconfig
from shellguard.guard.machine.targets.target import Target, label


def context(client: Client) -> Target | None:
    name = client.option("--context --kube-context")
    namespace = client.option("--namespace")
    server = client.option("--kube-apiserver --server")
    if client.invocation.program in ("helm", "helmfile"):
        name = name or client.variable("HELM_KUBECONTEXT")
        namespace = namespace or client.variable("HELM_NAMESPACE")
        server = server or client.variable("HELM_KUBEAPISERVER")
    if server := _host(server):
        return Target(label("the Kubernetes server", server), (server, namespace))

    unknown = ""
    try:
        name = name or _switched_to(client)
        config = _merged(client)
    except Unknown:
        config, unknown = Kubeconfig("", {}, {}), HOLE
    if not (name := name or config.current):
        # With no context, a namespace is still worth naming.
        what = label("the Kubernetes namespace", namespace)
        return Target(what, (namespace, unknown)) if namespace or unknown else None
    details = config.contexts.get(name, {})
    cluster = client.option("--cluster") or details.get("cluster", "")
    server = _host(config.clusters.get(cluster, {}).get("server", ""))
    namespace = namespace or _switched_namespace(client) or details.get("namespace", "")
    if client.invocation.has("--all-namespaces"):
        namespace = ""
    what = label("the Kubernetes context", name)
    what += label(", cluster", "" if cluster in name else cluster) + label(", namespace", namespace)
    return Target(what, (name, cluster, namespace, server, unknown))


def _host(server: str) -> str:
    return (parse_connection(server) or {}).get("host", server)


def _files(client: Client) -> list[str]:
    if named := client.option("--kubeconfig"):
        return [client.path(named)]
    # In an assignment, the shell expands a tilde after each colon too.
    paths = filter(None, client.variable("KUBECONFIG").split(os.pathsep))
    listed = [client.in_home(each[2:]) if each.startswith("~/") else client.path(each) for each in paths]
    return listed or [client.in_home(".kube/config")]


def _merged(client: Client) -> Kubeconfig:
    """The first file to give a value wins."""
    merged = Kubeconfig("", {}, {})
    for path in _files(client):
        each = client.files.parsed(path, parse_kubeconfig)
        merged = Kubeconfig(
            merged.current or each.current, each.contexts | merged.contexts, each.clusters | merged.clusters
        )
    return merged


def _switched_to(client: Client) -> str:
    """The context that the paste has made current by now."""
    for earlier in client.earlier:
        if (name := _switch(earlier)) and _files(earlier) == _files(client):
            if name == "-":
                raise Unknown
            return name
    return ""


def _switch(client: Client) -> str:
    if client.is_call("aws eks update-kubeconfig"):
        return client.option("--alias") or client.option("--name")
    if client.is_call("az aks get-credentials"):
        return client.option("--context") or client.option("--name")
    if client.is_call("eksctl utils write-kubeconfig"):
        return client.option("--cluster")
    if any(map(client.is_call, ("minikube start", "kind create cluster", "k3d cluster create"))):
        return "" if client.invocation.has("--keep-context") else client.invocation.program
    if client.is_call("oc login"):
        return _host(client.option("--server") or client.operand_after("oc login"))
    if cluster := client.operand_after("gcloud container clusters get-credentials"):
        return "_".join(filter(None, (client.option("--project"), cluster)))
    return client.operand_after("kubectx") or client.operand_after("kubectl|oc config use-context|use")


def _switched_namespace(client: Client) -> str:
    for earlier in client.earlier:
        if _switch(earlier):
            break
        if earlier.is_call("kubectl|oc config set-context") and earlier.invocation.has("--current"):
            namespace = earlier.option("--namespace")
        else:
            namespace = earlier.operand_after("kubens") or earlier.operand_after("oc project")
        if namespace:
            return namespace
    return ""
