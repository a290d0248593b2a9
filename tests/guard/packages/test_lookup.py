"""What is made of a registry's answer, however odd."""

import gzip
import itertools
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time

import pexpect
import pytest
from packaging.tags import platform_tags

from shellguard.analysis.place import Place
from shellguard.guard.packages import LOOPBACK_VARIABLE, cache, client, semver
from shellguard.guard.packages.ecosystems import ecosystem
from shellguard.guard.packages.lookup import NoAnswer, NotFound, Release, look_up
from tests.support.installs import install_in, isolate, write
from tests.support.registry import SIMPLE_JSON, NpmRegistry, PypiRegistry, as_json
from tests.support.sites import Response


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)


@pytest.fixture
def npm(project, monkeypatch):
    with NpmRegistry() as registry:
        monkeypatch.setenv("npm_config_registry", registry.index)
        yield registry


@pytest.fixture
def pypi(project, monkeypatch):
    with PypiRegistry() as registry:
        for name, value in registry.variables.items():
            monkeypatch.setenv(name, value)
        yield registry


@pytest.fixture(params=["npm", "pypi"])
def either(request):
    """A registry that has acme-x, and a command that installs it."""
    registry = request.getfixturevalue(request.param)
    registry.publish("acme-x")
    return registry, "npm i acme-x" if request.param == "npm" else "pip install acme-x"


def release(text, seconds=20):
    return look_up(install_in(text), Place.here(), seconds)


def test_all_that_it_tells(either):
    registry, text = either
    registry.compresses = True
    found = release(text)
    assert (found.version, found.withdrawn, found.install_scripts) == ("1.0.0", "", {})
    assert (found.publisher, found.registry) == ("test-publisher", registry.index)
    assert "code.example/acme-x" in found.repository and found.created == found.published is not None


@pytest.mark.parametrize(
    ("wanted", "version"),
    [
        ("", "2.0.0"),
        ("@latest", "2.0.0"),
        ("@next", "3.0.0-beta.1"),
        ("@1", "1.2.0"),
        ("@~1.0", "1.0.0"),
        ("@>=1", "2.0.0"),
        ("@>2.0.0", "2.1.0"),
        ("@v1.3.0", "1.3.0"),
        ("@^3.0.0-beta.0", "3.0.0-beta.1"),
    ],
)
def test_the_version_that_npm_would_take(npm, wanted, version):
    for each in ("1.0.0", "1.2.0", "2.0.0"):
        npm.publish("acme-x", each)
    npm.publish("acme-x", "1.3.0", tag="old", deprecated="use 1.2")
    npm.publish("acme-x", "2.1.0", tag="edge")
    npm.publish("acme-x", "3.0.0-beta.1", tag="next")
    assert release(f"npm i 'acme-x{wanted}'").version == version


@pytest.mark.slow
def test_ranges_are_read_as_node_semver_reads_them():
    program = shutil.which("npm") or pytest.skip("npm is not installed")
    versions = (
        "0.0.1 0.0.2 0.1.0 0.1.5 1.0.0-0 1.0.0 1.2.3-a.2 1.2.3-a.10 1.2.3 1.2.9 1.3.0-a 1.3.0 2.0.0".split()
    )
    partials = "* x 0 0.0 0.0.1 0.1 0.x 1 1.x 1.2 1.2.x 1.2.3 v1.2.3 1.2.3-a.3 1.2.3+b".split()
    ranges = [
        "".join(each) for each in itertools.product(["", "=", *"^ ~ ~> > >= < <=".split(), ">= "], partials)
    ]
    ranges += [f"{low} - {high}" for low, high in itertools.product(partials[2:12], repeat=2)]
    ranges += ["", ">=1 <2", "0.1 || ^2", ">1.2.3-a.2 <1.3"]
    script = """
        const semver = require('module').createRequire(process.argv[1])('semver')
        const [ranges, versions] = JSON.parse(process.argv[2])
        console.log(JSON.stringify(ranges.map(r => versions.filter(v => semver.satisfies(v, r)))))"""
    command = ["node", "-e", script, os.path.realpath(program), json.dumps([ranges, versions])]
    theirs = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    ours = [[each for each in versions if semver.parse(each) in semver.Range(text)] for text in ranges]
    assert dict(zip(ranges, ours, strict=True)) == dict(zip(ranges, theirs, strict=True))


@pytest.mark.parametrize("speaks_json", [True, False])
@pytest.mark.parametrize(
    ("text", "version", "withdrawn", "builds"),
    [
        ("pip install --python-version 3.11 Acme.X", "2.0", "", False),
        ("pip install --python-version 3.11 --pre acme-x", "4.0b1", "", False),
        ("pip install 'acme-x<2'", "1.5", "", True),
        ("pip install --only-binary :all: 'acme-x<2'", "1.0", "", False),
        ("pip install acme-x==1.1", "1.1", "", True),
        ("pip install acme-x==2.1", "2.1", "yanked: it is broken", False),
        ("uvx acme-x@1.0", "1.0", "", False),
        ("uvx acme-x@latest", "3.0", "", False),
    ],
)
def test_the_release_that_pip_would_take(pypi, speaks_json, text, version, withdrawn, builds):
    pypi.speaks_json = speaks_json
    pypi.publish("acme-x", "1.0")
    pypi.publish("acme-x", "1.1", tag="cp311-cp311-win_amd64")
    for each in ("1.1", "1.5", "2.0"):
        pypi.publish("acme-x", each, build_code="")
    pypi.publish("acme-x", "2.0")
    pypi.publish("acme-x", "2.1", yanked="it is broken")
    pypi.publish("acme-x", "3.0", requires_python=">=3.12")
    pypi.publish("acme-x", "4.0b1")
    found = release(text)
    assert (found.version, found.withdrawn, bool(found.install_scripts)) == (version, withdrawn, builds)
    assert (found.created is not None) is speaks_json


@pytest.mark.parametrize(("wanted", "version"), [("^1.0", "1.5"), ("~1.0", "1.0"), ("^0.1", "0.1.2")])
def test_poetrys_ranges(pypi, wanted, version):
    write({"pyproject.toml": f'[[tool.poetry.source]]\nname = "own"\nurl = "{pypi.index}"'})
    for each in ("0.1.2", "0.2", "1.0", "1.5", "2.0"):
        pypi.publish("acme-x", each)
    assert release(f"poetry add 'acme-x@{wanted}'").version == version


@pytest.mark.parametrize(
    ("node", "text", "version", "has_scripts"),
    [
        (20, "npm i acme-x", "1.0.0", True),
        (20, "npx acme-x", "1.0.0", True),
        (20, "npm i acme-x@latest", "2.0.0", False),
        (20, "pnpm add acme-x", "2.0.0", False),
        (24, "npm i acme-x", "2.0.0", False),
        (None, "npm i acme-x", "2.0.0", True),
    ],
)
def test_npm_falls_back_to_a_version_for_this_node(
    npm, tmp_path, monkeypatch, node, text, version, has_scripts
):
    parts = {"MAJOR": node, "MINOR": 1, "PATCH": 0} if node else {}
    header = "".join(f"#define NODE_{part}_VERSION {number}\n" for part, number in parts.items())
    write({"n/bin/node": "", "n/include/node/node_version.h": header})
    monkeypatch.setenv("PATH", f"{tmp_path}/n/bin")
    npm.publish("acme-x", "1.0.0", scripts={"postinstall": "true"})
    npm.publish("acme-x", "2.0.0", engines={"node": ">=22"})
    found = release(text)
    assert (found.version, bool(found.install_scripts)) == (version, has_scripts)


@pytest.mark.parametrize(
    ("tag", "files", "text", "builds"),
    [
        (f"py3-none-musllinux_9_9_{os.uname().machine}", {}, "", True),
        (f"py3-none-manylinux_2_999_{os.uname().machine}", {}, "", True),
        ("py2-none-any", {}, "", True),
        ("cp399-abi3-any", {}, "", True),
        ("py2.py3-none-any", {}, "", False),
        (f"cp38-abi3-{next(platform_tags())}", {}, "", False),
        ("py3-none-any", {}, "PIP_NO_BINARY=:all:", True),
        ("py3-none-any", {}, "PIP_NO_BINARY=other", False),
        ("py3-none-any", {"~/.config/pip/pip.conf": "[install]\nno-binary = a,Acme_X"}, "", True),
    ],
)
def test_a_wheel_that_is_not_taken_leaves_the_source(pypi, tag, files, text, builds):
    write(files)
    pypi.publish("acme-x", tag=tag)
    pypi.publish("acme-x", build_code="")
    assert release(f"{text} pip install acme-x").builds_from_source is builds


@pytest.mark.parametrize(("tag", "is_new"), [("1-py3-none-any", True), ("py3-none-win32", False)])
def test_a_new_wheel_on_an_old_release_is_new(pypi, tag, is_new):
    pypi.publish("acme-x")
    pypi.publish("acme-x", tag=tag, days_old=0.1)
    found = release("pip install acme-x")
    assert (found.is_new_version, found.is_new_package) == (is_new, False)


def test_a_full_look_up_reads_the_tarball_of_a_new_package(npm):
    npm.omit = {"scripts"}
    npm.publish("acme-x", days_old=1, scripts={"postinstall": "true"})
    assert release("npm i acme-x").install_scripts == {"postinstall": "true"}


def test_pip_takes_the_highest_version_from_any_index(pypi):
    pypi.publish("acme-x", "1.0")
    with PypiRegistry() as other:
        other.publish("acme-x", "99", days_old=1)
        found = release(f"pip install --extra-index-url {other.index} acme-x")
    assert (found.version, found.registry, found.is_new_package) == ("99", other.index, True)


def test_ways_to_be_withdrawn(npm, pypi):
    for name in ("acme-gone", "acme-part", "acme-held"):
        npm.publish(name, "1.0.0")
        npm.publish(name, "2.0.0")
    npm.unpublish("acme-gone")
    npm.unpublish("acme-part", "2.0.0")
    npm.hold("acme-held")
    pypi.publish("acme-x")
    pypi.statuses["acme-x"] = "quarantined"
    assert release("npm i acme-gone").withdrawn == release("npm i acme-part@2.0.0").withdrawn == "unpublished"
    assert release("npm i acme-part").withdrawn == ""
    assert all("holding" in release(f"npm i acme-held{each}").withdrawn for each in ("", "@2.0.0"))
    assert release("pip install acme-x").withdrawn == "quarantined"


def test_a_missing_name_or_version(either):
    _, text = either
    with pytest.raises(NotFound, match="has no package acme-xyz"):
        release(f"{text}yz")
    with pytest.raises(NotFound, match="version"):
        release(text + ("@7" if "npm" in text else "==7"))


def test_times_that_are_left_out_are_unknown(either):
    registry, text = either
    registry.omit = {"time", "upload-time"}
    assert release(text)[2:4] == (None, None)


@pytest.mark.parametrize(
    ("published", "scripts"),
    [
        ({"scripts": {"postinstall": "true", "test": "x"}}, {"postinstall": "true"}),
        ({"files": {"binding.gyp": "{}"}}, {"install": "node-gyp rebuild"}),
        ({}, {}),
    ],
)
def test_scripts_that_a_mirror_leaves_out_are_read_from_the_tarball_or_unknown(npm, published, scripts):
    npm.omit = {"scripts"}
    npm.publish("acme-x", **published)
    pages, npm.pages = npm.pages, {}
    assert release("npm i acme-x").install_scripts is None
    npm.pages = pages
    assert release("npm i acme-x").install_scripts == scripts


def test_pages_are_followed_on_the_same_host_only(pypi):
    pypi.publish("acme-x", "1.0")
    pypi.publish("acme-x", "2.0", days_old=10)
    old, new = ({"meta": {}, "files": [each]} for each in pypi.projects["acme-x"])
    pypi.pages["/more"] = as_json(old, SIMPLE_JSON)
    pypi.pages["/simple/acme-x/"] = Response(json.dumps(new), headers=(("Link", '</more>; rel="next"'),))
    assert not release("pip install acme-x").is_new_package
    for link in ("/simple/acme-x/", "http://localhost:9/more"):
        pypi.pages["/simple/acme-x/"] = Response(json.dumps(new), headers=(("Link", f"<{link}>; rel=next"),))
        with pytest.raises(NoAnswer, match="only some"):
            release("pip install acme-x==2.0")


FAULTS = {
    "empty": Response(""),
    "cut short": Response('{"versions": {'),
    "a list": Response("[]"),
    "an empty table": Response("{}"),
    "deep": Response("[" * 100_000),
    "wrong types": Response('{"versions": 1, "files": [1, {"filename": []}], "time": [], "dist-tags": 2}'),
    "a login page": Response('<html><a href="/login">Sign in</a></html>'),
    "an endless tag": Response("<a " * 100_000),
    "not text": Response(b"\xff\xfe\x00"),
    "not gzip": Response("{}", headers=(("Content-Encoding", "gzip"),)),
    "a bomb": Response(gzip.compress(bytes(client.MOST_BYTES + 9)), headers=(("Content-Encoding", "gzip"),)),
    "a redirect loop": Response("", 302, (("Location", "/again"),)),
    "a redirect to a file": Response("", 302, (("Location", "file:///etc/hostname"),)),
    "refused": Response("", 401),
    "down": Response("", 503),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_bad_reply_is_no_answer(either, fault):
    registry, text = either
    registry.fault = FAULTS[fault]
    with pytest.raises(NoAnswer, match=registry.host):
        release(text)


def test_fields_of_the_wrong_type_are_unknown(npm):
    manifest = {"scripts": None, "_npmUser": [], "repository": 1, "dist": 2}
    npm.fault = as_json(
        {"versions": {"1.0.0": manifest}, "time": {"created": 1, "1.0.0": "0001-01-01T00:00:00Z"}}
    )
    assert release("npm i acme-x") == Release("acme-x", "1.0.0", withdrawn="", registry=npm.index)


def test_a_reply_that_drips_is_given_up():
    given_up = threading.Event()

    def drip(listener):
        with listener.accept()[0] as connection:
            connection.sendall(b"HTTP/1.1 200 OK\r\nX: ")
            while not given_up.wait(0.02):
                connection.sendall(b"x")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=[listener], daemon=True).start()
        with pytest.raises(NoAnswer, match="in time"):
            release(f"npm i --registry http://127.0.0.1:{listener.getsockname()[1]} acme-x", 0.5)
        given_up.set()


def test_a_name_server_that_hangs_is_given_up(monkeypatch):
    given_up = threading.Event()
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: [] if given_up.wait() else None)
    with pytest.raises(NoAnswer, match="in time"):
        release("npm i --registry http://localhost:9 acme-x", 0.2)
    given_up.set()


def test_an_answer_is_cached_privately_and_for_a_while(npm, home, monkeypatch):
    npm.publish("acme-x", scripts={"install": "true"})
    first, now = release("npm i acme-x"), time.time()
    assert (release("npm i acme-x"), len(npm.paths)) == (first, 1)
    (file,) = (home / ".cache/shellguard/packages").iterdir()
    assert (file.stat().st_mode & 0o777, file.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    for damage in ("", "[]", file.read_text().replace('"1.0.0"', "[1]")):
        file.write_text(damage)
        assert release("npm i acme-x") == first
    monkeypatch.setattr(time, "time", lambda: now + 2 * cache.MOVING_SECONDS)
    assert (release("npm i acme-x"), len(npm.paths)) == (first, 5)


def test_the_cache_is_bounded_and_holds_no_missing_name(npm, home, monkeypatch):
    monkeypatch.setattr(cache, "MOST_FILES", 3)
    for name in "abcde":
        with pytest.raises(NotFound):
            release(f"npm i acme-{name}")
        npm.publish(f"acme-{name}")
        assert release(f"npm i acme-{name}").version
    assert len(os.listdir(home / ".cache/shellguard/packages")) == 3


def test_no_test_can_ask_a_host_that_is_not_loopback(monkeypatch):
    looked_up = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda host, *_, **__: looked_up.append(host) or [])
    with pytest.raises(NoAnswer, match=LOOPBACK_VARIABLE):
        release("npm i --registry https://npm.corp.example acme-x")
    assert not looked_up
    printenv = shutil.which("printenv")
    assert subprocess.run([printenv, LOOPBACK_VARIABLE], env={}, capture_output=True, check=False).stdout
    assert pexpect.run(f"{printenv} {LOOPBACK_VARIABLE}", env={"A": "b"}).strip() == b"1"


def test_an_ecosystem_is_a_module():
    assert [ecosystem(each) and ecosystem(each).osv_name for each in ("npm", "pypi", "go", None)] == [
        "npm",
        "PyPI",
        None,
        None,
    ]


def test_a_look_up_loads_no_heavy_library(npm):
    npm.publish("acme-x")
    program = "import sys, shellguard.cli as c; c.main(); print(*sys.modules)"
    command = [sys.executable, "-c", program, "check", "--online", "npm i acme-x"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = set(ran.stdout.split())
    assert "http.client" in loaded and not loaded & {"requests", "urllib3", "prompt_toolkit", "yaml"}
