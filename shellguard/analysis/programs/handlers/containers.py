"""Docker, Kubernetes and their kin."""

import re

from shellguard.analysis.effects.addresses import is_url
from shellguard.analysis.effects.paths import canonical
from shellguard.analysis.effects.values import HOLE, Value, shown
from shellguard.analysis.effects.vocabulary import Change, Installs
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.options import Options

_ENGINES = "docker podman nerdctl docker-compose podman-compose"
_ENGINE_VALUED = "-H --host -c --context --config -f --file -p --project-name --profile --env-file"
_RUN_VALUED = "-v -e -p -w -u -h -m -l -a -c"
_RUN_FLAGS = (
    "--rm --detach --interactive --tty --privileged --init --read-only --publish-all --quiet --help --no-deps"
    " --no-TTY --build --service-ports --remove-orphans --use-aliases --oom-kill-disable --no-healthcheck"
    " --sig-proxy --force --volumes --replace"
)
_KUBECTL_VALUED = (
    "-n --namespace --context --kubeconfig --cluster -c --container -f --filename -k -l --selector -o"
    " --image --as --as-group --user --server -s --token --request-timeout"
)
_HOST_PLACES = {
    "/": "this machine's whole file system",
    "/etc": "this machine's /etc",
    "~": "your home folder",
    "/home": "every home folder",
    "~/.ssh": "your SSH keys",
    "/var/run/docker.sock": "control of Docker, and so of this machine",
    "/run/docker.sock": "control of Docker, and so of this machine",
}


def engine(call: Call) -> Value | None:
    words = call.old_options(_ENGINE_VALUED, in_front=True).operands
    while words and words[0].text in ("container", "compose"):
        words = Options(words[1:], _ENGINE_VALUED, in_front=True).operands
    subcommand = words[0].text if words else ""
    options = Options(words[1:], _RUN_VALUED, in_front=True, flags=_RUN_FLAGS)
    if subcommand == "rm" and HOLE in options.words:
        call.changes(Change.DATA, "deletes a whole list of containers, with the files in them")
    if subcommand not in ("run", "create", "exec") or not options.operands:
        return None
    if access := _host_access(call, options):
        call.changes(Change.HOST_ACCESS, f"gives a container {access}")
    name, *command = options.operands
    where = f"in the container {name.shown}" if subcommand == "exec" else "in a new container"
    return _run_inside(call, where, [*options.values("--entrypoint"), *command])


def _run_inside(call: Call, where: str, command: list[Value]) -> Value | None:
    with call.walker.scope.subshell():
        call.walker.scope.set("PWD", Value("."))
        return call.elsewhere(where).run(command) if command else None


def _host_access(call: Call, options: Options) -> str | None:
    sources = [volume.with_text(volume.text.partition(":")[0]) for volume in options.values("-v --volume")]
    for mount in options.values("--mount"):
        sources += map(mount.with_text, re.findall(r"\b(?:source|src)=([^,]*)", mount.text))
    for source in sources:
        if place := _HOST_PLACES.get(canonical(call.path(source))):
            return place
    capabilities = {value.text.upper().removeprefix("CAP_") for value in options.values("--cap-add")}
    if options.has("--privileged") or capabilities & {"ALL", "SYS_ADMIN", "SYS_MODULE"}:
        return "root's powers over this machine"
    return (
        "this machine's processes" if any(value.text == "host" for value in options.values("--pid")) else None
    )


def kubectl(call: Call) -> Value | None:
    options = call.old_options(_KUBECTL_VALUED)
    subcommand, *rest = options.words or [""]
    if subcommand in ("exec", "run", "debug", "rsh") and rest:
        command = options.after_dashes if options.after_dashes is not None else options.operands[2:]
        return _run_inside(call, f"in the pod {shown(rest[0])}", command)
    if subcommand in ("apply", "create") and not options.has("--dry-run"):
        for name in options.values("-f --filename -k"):
            call.emit(
                Installs(
                    call.site, name if is_url(name.text) else name.with_origins(*call.read(name).origins)
                )
            )
    return None


def virtual_machine(call: Call) -> Value | None:
    options = call.old_options("-c --command")
    if options.words[:1] == ["ssh"] and (code := options.value("-c --command")):
        return call.elsewhere("in a virtual machine").run_shell(code)
    if options.words[:1] == ["exec"]:
        return _run_inside(call, "in a virtual machine", options.after_dashes or options.operands[2:])
    return None


_VOLUMES = "deletes Docker volumes and the data in them"
