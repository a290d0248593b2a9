"""What shows that the user already has a package."""

import json
import os
import subprocess
import sys

import pytest

from shellguard.analysis.place import Place
from shellguard.guard.packages.ecosystems import ecosystem
from tests.support.installs import install_in, isolate, write

LOCKED, INSTALLED = "in this project's lock file", "installed here"
SITE = "lib/python3.12/site-packages"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)


def known(text):
    install = install_in(text)
    return ecosystem(install.ecosystem).known_here(install, Place.here())


@pytest.mark.parametrize("name", ["acme-x", "@corp/acme-x"])
@pytest.mark.parametrize(
    ("file", "text", "how"),
    [
        ("package-lock.json", '{"packages": {"node_modules/a/node_modules/NAME": {}}}', LOCKED),
        ("npm-shrinkwrap.json", '{"dependencies": {"NAME": {\n  "version": "1.0.0"}}}', LOCKED),
        ("yarn.lock", '# yarn lockfile v1\r\n\r\n"NAME@^1.0.0":\r\n  version "1.0.0"', LOCKED),
        ("yarn.lock", '__metadata:\n  version: 8\n\n"NAME@npm:^1.0.0":\n', LOCKED),
        ("pnpm-lock.yaml", "packages:\n\n  'NAME@1.0.0':\n", LOCKED),
        ("pnpm-lock.yaml", "packages:\n\n  /NAME/1.0.0:\n", LOCKED),
        ("bun.lock", '{"packages": {"NAME": ["NAME@1.0.0", "", {}]}}', LOCKED),
        (
            "package.json",
            '{"scripts": {"acme": "x"}, "devDependencies": {"NAME": "1"}}',
            "in this project's package.json",
        ),
        ("node_modules/NAME/package.json", "{}", INSTALLED),
        ("~/.npm/_npx/0a1b/node_modules/NAME/package.json", "{}", INSTALLED),
        ("~/.config/yarn/global/node_modules/NAME/package.json", "{}", INSTALLED),
    ],
)
def test_npm(name, file, text, how):
    write({file.replace("NAME", name): text.replace("NAME", name), "apps/web/package.json": "{}"})
    assert known(f"npx {name}@1") == known(f"cd apps/web && pnpm dlx {name}") == how
    others = {"acme", "x", "acme-xy", "acme-x", "@other/acme-x", "corp"} - {name}
    assert {known(f"pnpm dlx {each}") for each in others} == {None}


@pytest.mark.parametrize(
    ("file", "text", "how"),
    [
        ("uv.lock", '[[package]]\nname = "acme-x"\n', LOCKED),
        ("poetry.lock", '[[package]]\nname = "Acme.X"\n', LOCKED),
        ("Pipfile.lock", json.dumps({"default": {"acme-x": {}}}, indent=4), LOCKED),
        ("requirements/dev.txt", "acme_x[a]==1 \\\n", "in this project's requirements"),
        ("requirements.txt", "\ufeff# acme\r\nacme-x\r\n", "in this project's requirements"),
        (
            "pyproject.toml",
            '[project]\nkeywords = ["acme"]\ndependencies = ["acme-x>=1"]',
            "in this project's pyproject.toml",
        ),
        (
            "pyproject.toml",
            '[tool.poetry.group.dev.dependencies]\nacme-x = "^1"',
            "in this project's pyproject.toml",
        ),
        (f".venv/{SITE}/acme_x-1.0.dist-info/METADATA", "", INSTALLED),
        (f"~/.local/{SITE}/Acme_X-1.0.egg-info", "", INSTALLED),
        ("~/.local/share/pipx/venvs/acme-x/pyvenv.cfg", "", INSTALLED),
        ("~/.local/share/uv/tools/acme-x/pyvenv.cfg", "", INSTALLED),
        ("~/.cache/uv/wheels-v5/pypi/acme-x/1.0-py3-none-any", "", INSTALLED),
    ],
)
def test_pypi(file, text, how):
    write({file: text, "src/a.py": ""})
    assert known("uvx acme-x") == known("cd src; pipx run Acme_X") == how
    assert {known(f"uvx {each}") for each in ("acme", "x", "acme-xy")} == {None}


def test_a_global_install_under_the_users_prefix():
    write({"~/.npmrc": "prefix=~/global", "~/global/lib/node_modules/acme-x/package.json": "{}"})
    assert known("npm i -g acme-x") == INSTALLED


@pytest.mark.parametrize(
    ("program", "beside", "answers"),
    [
        ("opt/bin/acme-x", "opt/README", [None, None]),
        ("opt/node_modules/other/acme-x", f"opt/{SITE}/other-1.dist-info", [None, None]),
        ("opt/node_modules/acme-x/cli.js", "opt/README", [INSTALLED, None]),
        ("opt/bin/acme-x", f"opt/{SITE}/acme_x-1.dist-info", [None, INSTALLED]),
    ],
)
def test_a_program_on_path_counts_only_if_it_is_the_packages(tmp_path, monkeypatch, program, beside, answers):
    write({program: "", beside: "", "bin/other": ""})
    os.symlink(tmp_path / program, "bin/acme-x")
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:/usr/bin:/bin")
    assert [known("npx -y acme-x"), known("uvx acme-x")] == answers
    assert known("npm i acme-x") is known("npx printenv") is None


def test_the_users_own_scope_or_source(monkeypatch):
    source = '[[tool.poetry.source]]\nname = "corp"\nurl = "https://pypi.corp.example/simple"'
    write({"~/.npmrc": "@corp:registry=https://npm.corp.example", "pyproject.toml": source})
    assert known("poetry add --source corp acme-x") is None
    monkeypatch.setenv("POETRY_HTTP_BASIC_CORP_PASSWORD", "secret")
    assert known("npm i @corp/x") == known("poetry add --source corp acme-x") == "from your own registry"


def test_another_registry_or_repository_has_other_packages():
    write({"yarn.lock": "\nacme-x@^1:\n", "vendor/.git/HEAD": ""})
    assert known("yarn add acme-x") == LOCKED
    assert known("yarn add --registry https://npm.example acme-x") is None
    assert known("cd vendor && yarn add acme-x") is None


@pytest.mark.parametrize("text", ["npm i @corp/x", "yarn add @corp/x", "bun add @corp/x", "uv add acme-x"])
def test_odd_files_are_passed_over(text):
    for name in ("package-lock.json", "uv.lock", ".npmrc", "requirements.txt"):
        os.mkfifo(name)
    os.symlink("/dev/zero", "yarn.lock")
    os.mkdir("pnpm-lock.yaml")
    write(
        {"package.json": '"dependencies":{' * 20_000, ".yarnrc.yml": "a: [[[", "bunfig.toml": "install = 1"}
    )
    write({"pyproject.toml": 'tool.uv.sources.acme-x = 2\ntool.uv.index = [1, {url = {url = "a"}}]'})
    assert known(text) is None


def test_the_hint_loads_nothing_that_connects_or_parses():
    write({"package-lock.json": "{}", "uv.lock": "", "pyproject.toml": "[project]", "~/.npmrc": "a=b"})
    program = "import sys, shellguard.cli as c; c.main(); print(*sys.modules)"
    command = [sys.executable, "-c", program, "check", "npm i @corp/x; pip install acme-x"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = set(ran.stdout.split())
    assert "shellguard.guard.packages.ecosystems.npm" in loaded
    assert not loaded & {"socket", "ssl", "tomllib", "yaml", "packaging", "datetime", "configparser"}
