"""The container runner, on the real podman."""

import json
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from shellguard.box import pipe
from shellguard.box.runner import RunnerError
from shellguard.box.runners import container
from shellguard.supervisor.protocol import MIB, Job, Notice, Started
from tests.box.runners.support import failure, output_of, put_program, runner_from
from tests.box.support import children_of, eventually
from tests.support.root import podman_environment


def inspected(podman):
    return json.loads(podman("container", "inspect", podman.started()[-1]))[0]


def with_engine_settings(podman, tmp_path, settings):
    usual = Path(podman_environment()["CONTAINERS_CONF"])
    own = tmp_path / "containers.conf"
    own.write_text(usual.read_text().replace("[containers]\n", f"[containers]\n{settings}\n"))
    podman.program.write_text(podman.program.read_text().replace(str(usual), str(own)))


def test_the_container_has_the_limits_and_nothing_of_the_users(shellguard, podman, sleeper, tmp_path):
    with_engine_settings(podman, tmp_path, 'env = ["FROM_SETTINGS=hunter2"]\nenv_host = true\npidns = "host"')
    shellguard.env |= {"https_proxy": "http://me:hunter2@127.0.0.1:9", "API_TOKEN": "hunter2"}
    shellguard.use(
        podman.settings(), "[limits]\nmemory_mib = 300\ndisk_mib = 100\nprocesses = 50\nseconds = 200"
    )
    with shellguard.start("run", sleeper):
        sleeper.wait_until_running()
        details = inspected(podman)
    host = details["HostConfig"]
    assert "hunter2" not in json.dumps(details)
    assert str(sleeper) not in json.dumps(details)
    assert (details["Mounts"], host["NetworkMode"], host["PidMode"], host["Privileged"]) == (
        [],
        "none",
        "private",
        False,
    )
    assert (host["Memory"], host["PidsLimit"]) == ((300 + 100 + 256) * MIB, 50 + 512)
    assert details["Config"]["Timeout"] == 200 + pipe.SPARE_SECONDS
    assert not {"CAP_SYS_ADMIN", "CAP_NET_RAW", "CAP_SYS_PTRACE"} & {*details["EffectiveCaps"]}


@pytest.mark.parametrize(
    ("wanted", "allowed", "online"),
    [("public", "public", True), ("public", "none", False), ("none", "public", False)],
)
def test_it_has_a_network_only_if_the_run_may_use_one(shellguard, podman, sleeper, wanted, allowed, online):
    runner = runner_from(shellguard, podman.settings(), f'[network]\nreach = "{allowed}"')
    events = runner.run(Job(str(sleeper), network=wanted))
    next(event for event in events if isinstance(event, Started))
    devices = Path(f"/proc/{inspected(podman)['State']['Pid']}/net/dev").read_text().splitlines()[2:]
    events.close()
    assert any(device.split()[0] in ("eth0:", "tap0:") for device in devices) == online
    assert not podman.leftovers()


def test_a_folder_that_the_engine_would_mount_stops_the_run(shellguard, podman, tmp_path):
    shared = tmp_path / "shared"
    shared.mkdir()
    with_engine_settings(podman, tmp_path, f'volumes = ["{shared}:/shared"]')
    said = failure(shellguard.use(podman.settings()).run("touch /shared/marker"))
    assert f"mount {shared} in every container" in said
    assert not list(shared.iterdir())
    assert not podman.leftovers()


def test_killing_both_the_client_and_podman_leaves_nothing(shellguard, podman, sleeper):
    with shellguard.use(podman.settings()).start("run", "--timeout", 3000, sleeper) as process:
        sleeper.wait_until_running()
        for pid in (*children_of(process.pid), process.pid):
            os.kill(pid, signal.SIGKILL)
    sleeper.wait_until_gone()
    eventually(lambda: not podman.leftovers())


def test_a_container_that_is_removed_under_the_run_is_no_result(shellguard, podman, sleeper):
    with shellguard.use(podman.settings()).start("run", "--json", sleeper) as process:
        sleeper.wait_until_running()
        podman.remove(*podman.started())
        report, said = process.communicate()
    assert (process.returncode, json.loads(report)["status"]) == (125, "incomplete")
    assert "cut short" in said


def test_reaping_spares_a_live_box(shellguard, podman, sleeper):
    runner = runner_from(shellguard, podman.settings())
    events = runner.run(Job(str(sleeper)))
    next(event for event in events if isinstance(event, Started))
    runner.reap()
    assert "prune" in podman.arguments()
    assert podman.leftovers()
    events.close()


def test_gvisor_is_used_where_it_is_present(shellguard, podman):
    assert shutil.which("runsc"), "run tests/provision"
    status, report = shellguard.use(podman.settings(runtime=None)).report("uname -r; touch ~/marker; exit 4")
    assert status == 4, report
    assert "gVisor" in report["boundary"]
    assert report["output"].strip() not in ("", os.uname().release)
    assert "~/marker" in [file["path"] for file in report["files"]]
    assert not podman.leftovers()


def test_a_runtime_is_not_taken_at_its_name(shellguard, podman, tmp_path):
    impostor = put_program(tmp_path / "bin/kata-runtime", f'exec {shutil.which("runc")} "$@"')
    said = failure(shellguard.use(podman.settings(runtime=impostor)).run("echo ran"))
    assert "the container is not under Kata" in said
    assert not podman.leftovers()


@pytest.mark.skipif(not shutil.which("docker"), reason="docker's client is not installed")
def test_docker_on_podmans_socket_claims_only_what_the_box_shows(shellguard, podman, tmp_path):
    socket = tmp_path / "s"
    with subprocess.Popen([podman.program, "system", "service", "--time=200", f"unix://{socket}"]) as service:
        try:
            eventually(socket.exists)
            shellguard.env["DOCKER_HOST"] = f"unix://{socket}"
            shellguard.use(f'kind = "container"\nengine = "docker"\nimage = "{podman.image}"')
            result = shellguard.run("--json", "uname -r")
        finally:
            service.terminate()
    report = json.loads(result.stdout)
    assert report["output"] == f"{os.uname().release}\n", result.stderr
    assert "shares your kernel" in report["boundary"]
    assert not re.search("Kata|gVisor|bare", report["boundary"]), report["notices"]


def test_a_runtime_that_fails_is_not_replaced_by_a_weaker_one(shellguard, podman, tmp_path):
    broken = put_program(tmp_path / "bin/runsc", "echo no platform here >&2; exit 1")
    shellguard.env["PATH"] = f"{broken.parent}:{os.environ['PATH']}"
    said = failure(shellguard.use(podman.settings(runtime=None)).run("echo ran"))
    assert "no platform here" in said
    assert 'runtime = "runc"' in said
    assert not podman.leftovers()


def test_a_missing_image_is_not_pulled(shellguard, podman):
    said = failure(shellguard.use(podman.settings().replace(podman.image, "localhost/absent")).run("true"))
    assert "image not known" in said
    assert "podman pull localhost/absent" in said


@pytest.fixture
def recipe(podman, tmp_path, monkeypatch):
    """In place of deploy/Containerfile, which would download its base."""
    path = tmp_path / "Containerfile"
    monkeypatch.setattr(container, "containerfile", lambda: path)
    podman.program.write_text(podman.program.read_text().replace("exec env", "exec env BUILDAH_LAYERS=false"))
    yield lambda step: path.write_text(f"FROM {podman.image}\nLABEL test={tmp_path}\n{step}\n")
    if podman("images", "--quiet", f"--filter=reference={container.default_image()}"):
        podman("rmi", container.default_image())


def test_the_first_run_builds_the_image_and_the_next_does_not(shellguard, podman, recipe):
    recipe("RUN echo built >/usr/share/marker")
    runner = runner_from(shellguard, podman.settings().replace("image =", "# "))
    for builds in (True, False):
        events = list(runner.run(Job("cat /usr/share/marker")))
        assert output_of(events) == "built\n"
        assert any("building" in event.message for event in events if isinstance(event, Notice)) == builds


def test_a_build_that_fails_is_quoted(shellguard, podman, recipe):
    recipe("RUN expr 6 \\* 7000; false")
    runner = runner_from(shellguard, podman.settings().replace("image =", "# "))
    with pytest.raises(RunnerError, match=r"(?s)could not be built.*42000.*Nothing was run"):
        list(runner.run(Job("true")))


def test_the_recipe_is_found():
    assert "bubblewrap" in container.containerfile().read_text()
