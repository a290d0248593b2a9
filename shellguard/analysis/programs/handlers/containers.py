"""What goes into a container, a pod or a virtual machine: a command, a part of this machine, a manifest."""

import re

from shellguard.analysis.effects.addresses import is_url
from shellguard.analysis.effects.paths import canonical
from shellguard.analysis.effects.values import HOLE, HOME, Value, has_hole
from shellguard.analysis.effects.vocabulary import Change, Installs
from shellguard.analysis.programs.call import Call
from shellguard.analysis.programs.run import mentions_deleting
from shellguard.analysis.programs.spec import UNKNOWN, resolve, spec_of

_DOCKER = "control of Docker, and so of this machine"
# As `canonical` spells them. WSL and Docker Desktop have names of their own for the host's folders.
_HOST_PLACES = {
    "/": "this machine's whole file system",
    "/etc": "this machine's /etc",
    "~": "your home folder",
    "~/.ssh": "your SSH keys",
    **dict.fromkeys(
        "/home /users /var/home /usr/home /export/home /mnt/c/users /c/users /host_mnt/users".split(),
        "every home folder",
    ),
    **dict.fromkeys(("/var/run/docker.sock", "/run/docker.sock", "/var/run", "/run"), _DOCKER),
}
_ARCHIVES = (".tgz", ".tar.gz")
_ROOT_CAPABILITIES = {"ALL", "SYS_ADMIN", "SYS_MODULE"}


def create(call: Call) -> Value | None:
    return _start(call, "in a new container")


def execute(call: Call) -> Value | None:
    return _start(call, f"in the container {call.rest[0].shown}") if call.rest else None


def remove(call: Call) -> None:
    if any(name.text == HOLE for name in call.rest) and not call.options.only_looks:
        call.changes(Change.DATA, "deletes a whole list of containers, with the files in them")


def in_pod(call: Call) -> Value | None:
    return _run_inside(call, f"in the pod {call.rest[0].shown}", _command(call)) if call.rest else None


def in_virtual_machine(call: Call) -> Value | None:
    return _run_inside(call, "in a virtual machine", _command(call))


def apply_manifests(call: Call) -> None:
    if call.options.only_looks:
        return
    for name in call.options.values("--filename --kustomize"):
        call.emit(
            _at_location(call, name if is_url(name.text) else name.with_origins(*call.read(name).origins))
        )


def install_chart(call: Call) -> None:
    """The chart is the last operand: a URL, a folder, an archive, or a name in a repository."""
    if not call.rest or call.options.only_looks:
        return
    chart, version = call.rest[-1], call.options.value("--version")
    if chart.text.startswith("oci://"):
        registry, _, name = chart.text.rpartition("/")
        chart = chart.with_text(chart.text.removeprefix("oci://"))
    elif is_url(chart.text) or chart.text.startswith((".", "/", HOME)) or chart.text.endswith(_ARCHIVES):
        call.emit(_at_location(call, _with_download(call, chart)))
        return
    else:
        repository = call.options.value("--repo")
        registry, name = repository.text if repository else "", chart.text
    call.emit(
        Installs(
            call.site,
            chart,
            ecosystem=call.options.spec.ecosystem,
            name=name,
            version=version.text if version else None,
            location=registry or None,
        )
    )


def install_plugin(call: Call) -> None:
    for plugin in () if call.options.only_looks else call.rest:
        installs = _at_location(call, _with_download(call, plugin))
        is_repository = is_url(plugin.text) and not plugin.text.endswith(_ARCHIVES)
        call.emit(installs._replace(source="git") if is_repository else installs)


def _with_download(call: Call, name: Value) -> Value:
    """A file that the paste has written brings along where it came from."""
    written = None if is_url(name.text) else call.walker.files.written(call.path(name))
    return name._replace(origins=written.origins if written else ())


def _at_location(call: Call, package: Value) -> Installs:
    return Installs(
        call.site,
        package,
        ecosystem=call.options.spec.ecosystem,
        source="url" if is_url(package.text) else "path",
        location=package.text,
    )


def _command(call: Call) -> list[Value]:
    """What follows `--`, or else the name of the place to run it in."""
    after_dashes = call.options.after_dashes
    return call.rest[1:] if after_dashes is None else after_dashes


def _start(call: Call, where: str) -> Value | None:
    if call.options.only_looks:
        return None
    if access := _host_access(call):
        call.changes(Change.HOST_ACCESS, f"gives a container {access}")
    if not call.rest:  # an option that we do not know has taken the image for its value
        return None
    entrypoint = call.options.value("--entrypoint")
    command = [entrypoint, *call.rest[1:]] if entrypoint else _with_images_program(*call.rest)
    return _run_inside(call, where, [each for at, each in enumerate(command) if at or each.text])


def _with_images_program(image: Value, *words: Value) -> list[Value]:
    """A tool's own image starts that tool: `restic/restic forget`, `amazon/aws-cli s3 ls`."""
    program = re.split("[:@]", image.text.rpartition("/")[2])[0].removesuffix("-cli")
    first = words[0].text if words else program
    spec, is_program = spec_of(resolve(program)[0]), spec_of(resolve(first)[0]) is not UNKNOWN
    if first == program or is_program or "/" in first or has_hole(first + program):
        return list(words)
    is_subcommand = first.startswith("-") or mentions_deleting([each.text for each in words[:2]])
    is_tool = spec.has_subcommands or (spec.guess_deletes and is_subcommand and "/" in image.text)
    return [Value(program), *words] if is_tool else list(words)


def _run_inside(call: Call, where: str, command: list[Value]) -> Value | None:
    if not command or call.options.is_dry_run:
        return None
    with call.walker.scope.subshell():
        call.walker.scope.set("PWD", Value("."))
        return call.elsewhere(where).run(command)


def _host_access(call: Call) -> str | None:
    options = call.options
    for source in _mounted(call):
        if place := _HOST_PLACES.get(canonical(call.path(source))):
            return place
    if options.has("--use-api-socket"):
        return _DOCKER
    added = ",".join(each.text for each in options.values("--cap-add")).upper().split(",")
    if options.has("--privileged") or any(each.removeprefix("CAP_") in _ROOT_CAPABILITIES for each in added):
        return "root's powers over this machine"
    namespace = options.value("--pid")
    return "this machine's processes" if namespace and namespace.text == "host" else None


def _mounted(call: Call) -> list[Value]:
    """This machine's paths. `-v /data` and `-v data:/data` make volumes, and share nothing."""
    volumes = [each for each in call.options.values("--volume") if ":" in each.text]
    sources = [each.with_text(each.text.partition(":")[0]) for each in volumes]
    for mount in call.options.values("--mount"):
        sources += map(mount.with_text, re.findall(r"\b(?:source|src)=([^,]*)", mount.text))
    return [each for each in sources if not each.text[:1].isalnum()]
