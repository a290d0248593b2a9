"""Engines that cannot run here, as scripts that answer as their documentation says and start nothing."""

import json
import re
import sys

import pytest

from shellguard.box.runner import RunnerError
from shellguard.box.runners import container
from shellguard.guard.settings.runners import RunnerSettings
from shellguard.supervisor.protocol import Job, Policy
from tests.box.runners.support import put_program

# From Docker's reference for `docker container run`: those that take a value, and those that do not.
DOCKER_OPTIONS = {
    *"cap-add cap-drop entrypoint env hostname ipc label log-driver memory memory-swap name network".split(),
    *"pids-limit pull runtime security-opt user".split(),
}
DOCKER_SWITCHES = {"interactive", "no-healthcheck", "rm"}


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """All that is on the PATH."""
    monkeypatch.setenv("PATH", str(tmp_path))
    for name in ("DOCKER_HOST", "DOCKER_CONTEXT", "CONTAINER_HOST", "CONTAINER_CONNECTION"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


def put_engine(folder, kind, endpoint="unix:///var/run/docker.sock", runtimes=(), server="Engine", **info):
    info = json.dumps({"Runtimes": {name: {} for name in ("runc", *runtimes)}, **info})
    connections = json.dumps(
        [{"Name": "other", "URI": "ssh://other.test/s"}, {"URI": endpoint, "Default": True}]
    )
    script = f"""
        [ "$1" != --remote=false ] || shift
        case $1 in
        version) echo '[{{"Name": "{server}"}}]' ;;
        images) echo "$STORED_FOR" ;;
        image) echo "$STORED_FOR" ;;
        context) echo '{endpoint}' ;;
        system) echo '{connections}' ;;
        info) echo '{info}' ;;
        rm) echo "$@" >{folder}/removed ;;
        *) printf '%s\\n' "$@" >{folder}/arguments; echo "$DOCKER_DEFAULT_PLATFORM" >{folder}/platform
           echo the engine is a script >&2; exit 125 ;;
        esac
    """
    put_program(folder / kind, script)


def create(**settings):
    return container.create(None, RunnerSettings(kind="container", **{"image": "box", **settings}), Policy())


def arguments_of_a_run(folder, runner, network="none"):
    with pytest.raises(RunnerError, match="the engine is a script"):
        list(runner.run(Job("true", network=network)))
    arguments = (folder / "arguments").read_text().splitlines()
    return arguments[: arguments.index("box")]


@pytest.mark.parametrize(("reach", "network"), [("none", "none"), ("public", "bridge")])
def test_docker_is_given_only_options_that_it_documents(programs, reach, network):
    put_engine(programs, "docker", runtimes=["runsc"])
    command, *options = arguments_of_a_run(programs, create(), reach)
    assert command == "run"
    for option in options:
        name, has_value, _ = option.removeprefix("--").partition("=")
        assert name in (DOCKER_OPTIONS if has_value else DOCKER_SWITCHES)
    assert {f"--network={network}", "--runtime=runsc", "--rm", "--env=HTTPS_PROXY=", "--env=all_proxy="} <= {
        *options
    }
    assert f"--name={(programs / 'removed').read_text().split()[-1]}" in options


def test_podman_on_macos_is_given_no_option_that_its_client_lacks(programs, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    put_engine(programs, "podman", "ssh://core@127.0.0.1:50000/run/podman.sock")
    put_program(programs / "runsc", "")
    arguments = arguments_of_a_run(programs, create())
    assert arguments[0] == "run"
    assert not [each for each in arguments if each.startswith(("--runtime", "--env-host"))]


@pytest.mark.parametrize(
    ("kind", "platform", "engine", "env", "words", "here", "remote"),
    [
        ("docker", "linux", {}, {}, "docker container on this machine.*shares your kernel", True, False),
        (
            "docker",
            "linux",
            {"runtimes": ["runsc"]},
            {},
            "docker container on this.*may share your kernel.*bare",
            True,
            False,
        ),
        (
            "docker",
            "linux",
            {"runtimes": ["kata-qemu"]},
            {},
            "docker container.*may share your kernel$",
            True,
            False,
        ),
        (
            "docker",
            "linux",
            {"OperatingSystem": "Docker Desktop"},
            {},
            "docker's VM.*home folder",
            True,
            False,
        ),
        ("docker", "darwin", {}, {}, "docker's VM", True, False),
        (
            "docker",
            "darwin",
            {},
            {"DOCKER_HOST": "ssh://me@lab.test"},
            "on lab.test.*sees the text",
            False,
            True,
        ),
        (
            "docker",
            "linux",
            {"endpoint": "tcp://lab.test:2376"},
            {},
            "on lab.test.*host's kernel",
            False,
            True,
        ),
        ("docker", "linux", {}, {"DOCKER_HOST": "lab.test:2376"}, "on lab.test", False, True),
        ("docker", "linux", {}, {"DOCKER_HOST": "tcp://127.0.0.1:2375"}, "shares your kernel", True, True),
        ("podman", "linux", {}, {}, "podman container on this machine.*shares your kernel", True, False),
        ("podman", "darwin", {"endpoint": "ssh://core@127.0.0.1:50000/s"}, {}, "podman's VM", True, False),
        ("podman", "darwin", {}, {"CONTAINER_CONNECTION": "other"}, "on other.test", False, True),
        ("podman", "linux", {}, {"CONTAINER_HOST": "ssh://me@lab.test/s"}, "on lab.test", False, True),
    ],
)
def test_the_boundary_says_where_and_in_what(
    programs, monkeypatch, kind, platform, engine, env, words, here, remote
):
    monkeypatch.setattr(sys, "platform", platform)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    put_engine(programs, kind, **engine)
    runner = create()
    assert re.search(words, runner.boundary), runner.boundary
    assert (runner.on_this_machine, runner.remote) == (here, remote)


def test_a_runtime_that_is_named_wins_and_the_boundary_follows(programs):
    put_engine(programs, "docker", runtimes=["runsc"])
    assert create(runtime="runc").boundary.endswith("shares your kernel")
    assert create().boundary.endswith("given a network, it can reach private ones too")


@pytest.mark.parametrize("server", ["Engine", "Podman Engine"])
def test_no_kernel_is_claimed_on_the_engines_word(programs, server):
    put_engine(programs, "docker", runtimes=["kata", "runsc"], server=server)
    assert not re.search("(?i)kata|gvisor|hides.*kernel,", create().boundary)
    assert ("--runtime=kata" in arguments_of_a_run(programs, create())) == (server == "Engine")


@pytest.mark.parametrize(
    ("kind", "info", "cause"),
    [
        ("podman", {"host": {"security": {"selinuxEnabled": True, "rootless": True}}}, "SELinux"),
        ("podman", {"host": {"security": {"apparmorEnabled": True, "rootless": False}}}, "AppArmor"),
        ("podman", {"host": {"security": {"apparmorEnabled": True, "rootless": True}}}, None),
        ("docker", {"SecurityOptions": ["name=seccomp,profile=builtin", "name=selinux"]}, "SELinux"),
        ("docker", {"SecurityOptions": ["name=apparmor"]}, None),
    ],
)
def test_a_box_that_will_be_bare_is_said_to_be(programs, monkeypatch, kind, info, cause):
    monkeypatch.setattr(sys, "platform", "darwin")
    put_engine(programs, kind, **info)
    assert re.findall(r"under (\w+), the box is bare", create().boundary) == [cause] * bool(cause)


def test_dockers_default_platform_is_not_inherited(programs, monkeypatch):
    monkeypatch.setenv("DOCKER_DEFAULT_PLATFORM", "linux/amd64")
    put_engine(programs, "docker")
    arguments_of_a_run(programs, create())
    assert (programs / "platform").read_text() == "\n"


@pytest.mark.parametrize(("stored_for", "command"), [("", "build"), ("amd64", "build"), ("arm64", "run")])
def test_the_image_is_built_for_the_engines_own_processor(programs, monkeypatch, stored_for, command):
    monkeypatch.setenv("DOCKER_DEFAULT_PLATFORM", "linux/amd64")
    monkeypatch.setenv("STORED_FOR", stored_for)
    put_engine(programs, "docker", Architecture="aarch64")
    with pytest.raises(RunnerError, match="the engine is a script"):
        list(create(image=None).run(Job("true")))
    arguments = (programs / "arguments").read_text().splitlines()
    assert (arguments[0], "--platform=linux/arm64" in arguments) == (command, command == "build")
    assert (programs / "platform").read_text() == "\n"


def test_a_daemon_that_is_down_is_quoted(programs):
    put_engine(programs, "docker", ServerErrors=["Cannot connect to the Docker daemon"])
    assert "cannot start now: Cannot connect" in create().boundary
    with pytest.raises(RunnerError, match="Cannot connect to the Docker daemon"):
        list(create().run(Job("true")))


@pytest.mark.parametrize(
    ("platform", "fix"), [("linux", "apt-get install podman"), ("darwin", "brew install podman")]
)
def test_without_an_engine_the_error_says_how_to_get_one(monkeypatch, platform, fix):
    monkeypatch.setattr(sys, "platform", platform)
    with pytest.raises(RunnerError, match=fix):
        list(create().run(Job("true")))


@pytest.mark.parametrize("image", ["--privileged", "a b", ""])
def test_an_image_cannot_be_an_option(image):
    with pytest.raises(RunnerError, match="not the name of an image"):
        create(image=image)
