"""The look-up asks the registries that the real tool asks, with the same credentials.

The installers that are not on PATH are skipped. Each has only loopback registries, and a proxy that is down.
"""

import os
import shutil
import subprocess
import sys
from base64 import b64encode
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from shellguard.analysis.place import Place
from shellguard.guard.packages.ecosystems import ecosystem
from shellguard.guard.packages.hosts import DEFAULT_HOSTS
from shellguard.guard.packages.lookup import NoAnswer, NotFound, look_up
from tests.support.installs import install_in, isolate, write
from tests.support.registry import NpmRegistry, PypiRegistry
from tests.support.sites import Authority, Response, Site

PACKAGE_JSON = {"package.json": '{"name": "app", "version": "1.0.0"}'}
PYPROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\n'
USERS = {"~/.npmrc": "registry=<a>\n"}
SECRET = b64encode(b"secret").decode()
LOGIN = "Basic " + b64encode(b"user:secret").decode()

# Each has its files and the command, where TOOL stands for each installer, and then who is asked, and how.
NPMRC = {
    "the user's file": (USERS, "TOOL acme-x", {"a": None}),
    "the project's file": ({**USERS, ".npmrc": 'registry = "<b>"\n'}, "TOOL acme-x", {"b": None}),
    "an option": ({**USERS, ".npmrc": "registry=<b>"}, "TOOL --registry <c> acme-x", {"c": None}),
    "a scope beats the option": (
        {"~/.npmrc": "registry=<a>\n@acme:registry=<b>\n//<b.host>/:_authToken=t-1\n"},
        "TOOL --registry <c> @acme/x",
        {"b": "Bearer t-1"},
    ),
    "a token from a variable": (
        {"~/.npmrc": "registry=<a>\n@acme:registry=<b>\n//<b.host>/:_authToken=${TOKEN}\n"},
        "TOOL @acme/x",
        {"b": "Bearer from-a-variable"},
    ),
    "a password": (
        {"~/.npmrc": f"registry=<a>\n//<a.host>/:username=user\n//<a.host>/:_password={SECRET}\n"},
        "TOOL @acme/x",
        {"a": LOGIN},
    ),
    "a token for another registry": (
        {"~/.npmrc": "registry=<a>\n//<a.host>/:_authToken=t-1\n", ".npmrc": "registry=<b>"},
        "TOOL @acme/x",
        {"b": None},
    ),
    "another folder": (
        {**USERS, "web/package.json": "{}", "web/.npmrc": "registry=<b>"},
        "cd web && TOOL acme-x",
        {"b": None},
    ),
}
STRANGERS = {**USERS, ".npmrc": "registry=<b>\n//<b.host>/:_authToken=${TOKEN}\n"}
BERRY = 'unsafeHttpWhitelist: ["127.0.0.1"]\nenableTelemetry: false\nnpmRegistryServer: "<a>"\n'
JAVASCRIPT = {
    **{
        f"{tool}: {title}": (files, command.replace("TOOL", f"{tool} add"), asked)
        for tool in ("npm", "pnpm", "yarn", "bun")
        for title, (files, command, asked) in NPMRC.items()
    },
    "npm: a variable": ({".npmrc": "registry=<b>"}, "NPM_CONFIG_REGISTRY=<c> npm i acme-x", {"c": None}),
    "npm: --userconfig": ({**USERS, "rc": "registry=<b>"}, "npm i --userconfig rc acme-x", {"b": None}),
    "npm: -g": (
        {"~/.npmrc": "registry=<a>\nprefix=~/g", ".npmrc": "registry=<b>"},
        "npm i -g acme-x",
        {"a": None},
    ),
    "npm: a project's token": (STRANGERS, "npm i acme-x", {"b": "Bearer from-a-variable"}),
    "npm: a workspace": (
        {
            **USERS,
            "package.json": '{"workspaces": ["apps/*"]}',
            ".npmrc": "registry=<b>",
            "apps/web/package.json": '{"name": "web"}',
            "apps/web/.npmrc": "registry=<c>",
        },
        "cd apps/web && npm i acme-x",
        {"b": None},
    ),
    "pnpm: a project's token": (STRANGERS, "pnpm add acme-x", {"b": None}),
    "pnpm: its workspace file": (
        {**USERS, "pnpm-workspace.yaml": "registries:\n  default: <b>\n"},
        "pnpm add acme-x",
        {"b": None},
    ),
    "pnpm: a variable": (USERS, "pnpm_config_registry=<b> pnpm add acme-x", {"b": None}),
    "yarn: .yarnrc": ({".yarnrc": 'registry "<b>"\n'}, "yarn add acme-x", {"b": None}),
    "yarn: both files": ({**USERS, ".yarnrc": 'registry "<b>"\n'}, "yarn add acme-x", {"a": None}),
    "yarn: a variable": (USERS, "YARN_REGISTRY=<b> yarn add acme-x", {"b": None}),
    "berry: no .npmrc": ({".npmrc": "registry=<b>", ".yarnrc.yml": BERRY}, "yarn add acme-x", {"a": None}),
    "berry: a scope": (
        {
            ".yarnrc.yml": BERRY
            + 'npmScopes:\n  acme:\n    npmRegistryServer: "<b>"\n    npmAuthToken: "${TOKEN}"'
        },
        "yarn add @acme/x",
        {"b": "Bearer from-a-variable"},
    ),
    "berry: a token": ({".yarnrc.yml": BERRY + "npmAuthToken: t-1"}, "yarn add acme-x", {"a": None}),
    "bun: bunfig.toml": (
        {"bunfig.toml": '[install]\nregistry = "<a>"\nscopes.acme = { url = "<b>", token = "$TOKEN" }'},
        "bun add @acme/x",
        {"b": "Bearer from-a-variable"},
    ),
    "bun: both files": (
        {".npmrc": "registry=<a>", "bunfig.toml": 'install.registry = "<b>"'},
        "bun add acme-x",
        {"b": None},
    ),
}

PIP_CONF = {"~/.config/pip/pip.conf": "[global]\nindex-url = <a>\n"}
UV_TOML = {"~/.config/uv/uv.toml": 'index-url = "<a>"\n'}
PIP, UV_PIP = "pip install --target out", "uv pip install --target out"
UV_SOURCE = '[tool.uv.sources]\nacme-x.index = "corp"'
UV_INDEX = '[[tool.uv.index]]\nname = "corp"\nurl = "<b>"\n'
POETRY = (
    PYPROJECT + '[tool.poetry]\npackage-mode = false\n[[tool.poetry.source]]\nname = "main"\nurl = "<a>"\n'
)
POETRY += '[[tool.poetry.source]]\nname = "corp"\nurl = "<b>"\npriority = "supplemental"\n'
PYTHON = {
    "pip: the user's file": (PIP_CONF, f"{PIP} acme-x", {"a": None}),
    "pip: [install]": (
        {**PIP_CONF, "~/.pip/pip.conf": "[install]\nindex_url = <b>"},
        f"{PIP} acme-x",
        {"b": None},
    ),
    "pip: a variable": (PIP_CONF, f"export PIP_INDEX_URL=<b>; {PIP} acme-x", {"b": None}),
    "pip: extra indexes": (
        PIP_CONF,
        f"PIP_EXTRA_INDEX_URL=<b> {PIP} --extra-index-url <c> acme-x",
        {"a": None, "b": None, "c": None},
    ),
    "pip: a login in the URL": (
        PIP_CONF,
        f"{PIP} -i http://user:secret@<b.host>/simple acme-x",
        {"b": LOGIN},
    ),
    "pip: netrc": (
        {**PIP_CONF, "~/.netrc": "machine 127.0.0.1\n  login user\n  password secret\n"},
        f"{PIP} acme-x",
        {"a": LOGIN},
    ),
    "uv: not pip's file": (
        {"~/.config/pip/pip.conf": "[global]\nindex-url=<b>", **UV_TOML},
        f"{UV_PIP} acme-x",
        {"a": None},
    ),
    "uv: the first that has it": (UV_TOML, f"{UV_PIP} --extra-index-url <b> acme-x", {"b": None}),
    "uv: [pip]": ({**UV_TOML, "uv.toml": '[pip]\nindex-url = "<b>"'}, f"{UV_PIP} acme-x", {"b": None}),
    "uv: a named index": (
        {**UV_TOML, "pyproject.toml": PYPROJECT + UV_INDEX},
        "UV_INDEX_CORP_USERNAME=user UV_INDEX_CORP_PASSWORD=secret uv add acme-x",
        {"b": LOGIN},
    ),
    "uv: an explicit index": (
        {**UV_TOML, "pyproject.toml": f"{PYPROJECT}{UV_INDEX}explicit = true"},
        "uv add acme-x",
        {"a": None},
    ),
    "uv: a source": (
        {
            **UV_TOML,
            "pyproject.toml": f"{PYPROJECT}{UV_INDEX}explicit = true\n{UV_SOURCE}",
        },
        "uv add acme-x",
        {"b": None},
    ),
    "uv: a tool ignores the project": (
        {**UV_TOML, "uv.toml": 'index-url = "<b>"'},
        "uvx acme-x",
        {"a": None},
    ),
    "pipx: either back end": (
        {**PIP_CONF, "~/.config/uv/uv.toml": 'index-url = "<b>"'},
        "pipx install acme-x",
        {"b": None},
    ),
    "poetry: a primary source": ({"pyproject.toml": POETRY}, "poetry add --lock acme-x", {"a": None}),
    "poetry: --source": (
        {
            "pyproject.toml": POETRY,
            "~/.config/pypoetry/auth.toml": '[http-basic.corp]\nusername = "user"\npassword = "secret"',
        },
        "poetry add --lock --source corp acme-x",
        {"b": LOGIN},
    ),
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    monkeypatch.setenv("TOKEN", "from-a-variable")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")


class Case:
    def __init__(self, title, stack):
        files, command, self.expected = (JAVASCRIPT | PYTHON)[title]
        is_npm = title in JAVASCRIPT
        self.registries = {
            name: stack.enter_context((NpmRegistry if is_npm else PypiRegistry)()) for name in "abc"
        }
        for registry in self.registries.values():
            if is_npm:
                registry.publish("acme-x")
                registry.publish("@acme/x")
            else:
                registry.publish("acme-x", entry_points={"acme-x": "os:getpid"})
        write({name: self._filled(text) for name, text in (PACKAGE_JSON | files).items()})
        self.command = self._filled(command)

    def _filled(self, text):
        for name, registry in self.registries.items():
            text = text.replace(f"<{name}>", registry.index).replace(f"<{name}.host>", registry.host)
        return text

    @property
    def asked(self):
        """With the last credentials that each was given for the package."""
        return {
            name: request.headers["Authorization"]
            for name, registry in self.registries.items()
            for request in registry.requests
            if request.path.rstrip("/").endswith(("acme-x", "%2fx", "%2Fx"))
        }


# The tool sends the user's login to a host that only the project names. The look-up does not.
WITHHELD = ("npm: a project's token", "berry: a scope", "bun: bunfig.toml", "poetry: --source")


@pytest.mark.parametrize("title", JAVASCRIPT | PYTHON)
def test_who_is_asked(title):
    with ExitStack() as stack:
        case = Case(title, stack)
        assert look_up(install_in(case.command), Place.here(), 20).version == "1.0.0"
        assert case.asked == (dict.fromkeys(case.expected) if title in WITHHELD else case.expected)


@pytest.mark.slow
@pytest.mark.parametrize("title", JAVASCRIPT | PYTHON)
def test_the_real_tool_asks_the_same(title):
    tool = title.partition(":")[0]
    program = shutil.which("yarn" if tool == "berry" else tool) or pytest.skip(f"{tool} is not installed")
    if tool in ("yarn", "berry"):
        version = subprocess.run([program, "--version"], capture_output=True, text=True, check=True).stdout
        if version.startswith("1.") != (tool == "yarn"):
            pytest.skip("another Yarn is installed")
    down = dict.fromkeys(("https_proxy", "HTTPS_PROXY"), "http://127.0.0.1:9") | {"no_proxy": "127.0.0.1"}
    quiet = dict.fromkeys(("npm_config_audit", "npm_config_update_notifier"), "false")
    quiet |= {
        "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        "UV_PYTHON": sys.executable,
        "POETRY_KEYRING_ENABLED": "false",
    }
    with ExitStack() as stack:
        case = Case(title, stack)
        environment = {**os.environ, **down, **quiet}
        ran = subprocess.run(
            ["sh", "-c", case.command], env=environment, capture_output=True, timeout=120, check=False
        )
        assert case.asked == case.expected, ran


def registry_for(text):
    install = install_in(text)
    return ecosystem(install.ecosystem).registry_for(install, Place.here())


@pytest.mark.parametrize(
    ("text", "kind"), [("npm i acme-x", "npm"), ("yarn add acme-x", "yarn"), ("uvx acme-x", "pypi")]
)
def test_with_no_settings_it_is_the_public_one(text, kind):
    registry = registry_for(text)
    assert (registry.hosts, registry.is_public, registry.is_private) == (DEFAULT_HOSTS[kind], True, False)


SCOPE = "@acme:registry=https://npm.corp.example/\n"


@pytest.mark.parametrize(
    ("files", "text", "is_private"),
    [
        ({"~/.npmrc": SCOPE}, "npm i @acme/x", True),
        ({"~/.npmrc": SCOPE}, "npm i @other/x", False),
        ({".npmrc": SCOPE}, "npm i @acme/x", False),
        ({".npmrc": SCOPE, "~/.npmrc": "//npm.corp.example/:_authToken=t"}, "npm i @acme/x", True),
        ({".npmrc": SCOPE.replace("corp", "evil"), "~/.npmrc": SCOPE}, "npm i @acme/x", False),
        ({"rc": SCOPE}, "npm i --userconfig rc @acme/x", False),
        ({}, "npm i --@acme:registry=https://npm.corp.example/ @acme/x", False),
        ({"~/.npmrc": "registry=https://npm.corp.example/"}, "npm i @acme/x", False),
    ],
)
def test_only_the_users_settings_make_a_scope_private(files, text, is_private):
    write(PACKAGE_JSON | files)
    assert registry_for(text).is_private is is_private


@pytest.mark.parametrize(
    "text",
    [
        'npm i --registry "$(cat url)" acme-x',
        'cd "$(cat folder)" && npm i acme-x',
        "pip install -i file:///x acme-x",
    ],
)
def test_a_registry_that_cannot_be_told_is_not_guessed(text):
    assert registry_for(text).doubt
    with pytest.raises(NoAnswer):
        look_up(install_in(text), Place.here(), 20)


def test_credentials_stay_behind_at_a_redirect():
    with NpmRegistry() as first, NpmRegistry() as second:
        second.publish("acme-x")
        first.fault = Response("", 302, (("Location", f"{second.url}/acme-x"),))
        write({"~/.npmrc": f"registry={first.index}\n//{first.host}/:_authToken=t-1"})
        assert look_up(install_in("npm i acme-x"), Place.here(), 20).version == "1.0.0"
        sent = [each.requests[0].headers["Authorization"] for each in (first, second)]
        assert sent == ["Bearer t-1", None]


def test_netrcs_default_goes_nowhere():
    write({"~/.netrc": "machine a.example login a password a\ndefault login 127.0.0.1 password secret"})
    assert registry_for("pip install -i http://127.0.0.1:9/simple acme-x").credentials is None


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        (NpmRegistry, "npm i --registry {} --cafile {} acme-x"),
        (PypiRegistry, "pip install -i {} --cert {} acme-x"),
    ],
)
def test_the_users_authority_is_trusted_and_no_other(kind, text, tmp_path):
    authority = Authority(tmp_path)
    with kind(authority=authority) as registry:
        registry.publish("acme-x")
        with pytest.raises(NoAnswer, match="not trusted"):
            look_up(install_in(text.format(registry.index, "missing.pem")), Place.here(), 20)
        assert look_up(install_in(text.format(registry.index, authority.file)), Place.here(), 20).version


def test_the_users_proxy_is_used_unless_it_is_ruled_out(monkeypatch):
    with Site() as proxy, NpmRegistry() as registry:
        write({"~/.npmrc": f"registry={registry.index}\nproxy=http://user:secret@{proxy.host}"})
        for no_proxy in ("", "127.0.0.1"):
            monkeypatch.setenv("no_proxy", no_proxy)
            with suppress(NotFound):
                look_up(install_in("npm i acme-x"), Place.here(), 20)
        assert (proxy.paths, registry.paths) == ([f"{registry.url}/acme-x"], ["/acme-x"])
        assert proxy.requests[0].headers["Proxy-Authorization"] == LOGIN
