"""Which hosts an install needs. The pastes are only analysed, and no host is contacted."""

import json
import os

import pytest

from shellguard.box.project.registries import registries_for
from shellguard.guard.assess import assess
from shellguard.guard.packages.hosts import DEFAULT_HOSTS
from shellguard.supervisor.reach import listed_hosts

HOST = "packages.example.com"
URL = f"https://{HOST}/index"


@pytest.fixture
def registries(tmp_path, monkeypatch):
    def ask(text, files=None, start=""):
        top = tmp_path / "top"
        (top / start).mkdir(parents=True, exist_ok=True)
        for name, content in (files or {}).items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(content)
        monkeypatch.chdir(top / start)
        found = registries_for(assess(text, "bash").in_place.effects, str(top), start)
        assert not found.hosts or listed_hosts(",".join(found.hosts))
        return found

    return ask


@pytest.mark.parametrize(
    ("ecosystems", "texts"),
    [
        (
            "npm",
            "npm install; npm ci; npm i -g x; pnpm i; bun add x; npx cowsay; npm create vite; sudo npm up",
        ),
        ("npm yarn", "yarn; yarn add x"),
        (
            "pypi",
            "pip install x; python -m pip install -e .; uv sync; uvx ruff; uv run x; poetry install; tox",
        ),
        ("crates", "cargo build; cargo +nightly test; cargo install x"),
        ("go", "go test ./...; go mod tidy; go get example.com/x"),
        ("rubygems", "bundle; bundle install; gem install x"),
        ("packagist", "composer install; composer require a/b"),
        ("maven", "mvn test; ./mvnw verify"),
        ("gradle", "./gradlew build"),
        ("npm pypi", "npm ci && pip install x"),
        ("", "npm test; make; git pull; cargo fmt; yarn -v; npm i --help; bundle exec rake; brew install x"),
        ("", "cargo build --offline; ssh example.com npm ci; curl https://example.com"),
    ],
)
def test_the_defaults(registries, ecosystems, texts):
    wanted = tuple(host for each in ecosystems.split() for host in DEFAULT_HOSTS[each])
    assert {text: registries(text) for text in texts.split("; ")} == dict.fromkeys(
        texts.split("; "), (wanted, ())
    )


def test_an_install_inside_a_recipe_counts(registries):
    files = {"Makefile": "deps:\n\tcd web && npm ci\n", "web/.npmrc": f"registry={URL}"}
    assert registries("make deps", files).hosts == (HOST,)


POM = "<project xmlns='urn:x'><{0}><repository><id>{1}</id><url>{2}</url></repository></{0}></project>"


@pytest.mark.parametrize(
    ("text", "files"),
    [
        (f"npm i --registry {URL}", {}),
        (f"npm ci --registry={URL}", {}),
        (f"npm_config_registry={URL} npm ci", {}),
        ("npm ci", {".npmrc": f"\ufeffregistry = {URL}\r\n//{HOST}/:_authToken=x\r\n"}),
        ("npm --prefix web ci", {"web/.npmrc": f"registry={URL}"}),
        (
            "npm ci",
            {
                ".npmrc": f"registry={URL}",
                "package-lock.json": json.dumps({"resolved": f"https://{DEFAULT_HOSTS['npm'][0]}/x.tgz"}),
            },
        ),
        ("yarn", {".yarnrc.yml": f'npmRegistryServer: "{URL}"'}),
        ("yarn", {".yarnrc": f'registry "{URL}"'}),
        ("bun install", {"bunfig.toml": f'[install]\nregistry = "{URL}"'}),
        (f"pip install -i {URL} x", {}),
        (f"export PIP_INDEX_URL={URL}; pip install x", {}),
        ("pip install -r a/dev.txt", {"a/dev.txt": "-r base.txt", "a/base.txt": f"-r dev.txt\n-i {URL}\nx"}),
        ("pip install x", {"pip.conf": f"[global]\nindex-url = {URL}"}),
        ("uv sync", {"pyproject.toml": f'[[tool.uv.index]]\nurl = "{URL}"\ndefault = true'}),
        ("uv sync", {"uv.toml": f'index-url = "{URL}"'}),
        ("poetry install", {"pyproject.toml": f'[[tool.poetry.source]]\nname = "a"\nurl = "{URL}"'}),
        ("pipenv install", {"Pipfile": f'[[source]]\nurl = "{URL}"'}),
        (
            "cargo build",
            {".cargo/config.toml": f'[source]\ncrates-io.replace-with = "a"\na.registry = "sparse+{URL}"'},
        ),
        (f"GOPROXY={URL},direct go build", {}),
        ("bundle", {"Gemfile": f"source '{URL}'\ngem 'x', git: 'https://git.example.com/x'"}),
        (
            "composer install",
            {
                "composer.json": json.dumps(
                    {"repositories": [{"type": "composer", "url": URL}, {"packagist.org": False}]}
                )
            },
        ),
        ("mvn test", {"pom.xml": POM.format("repositories", "central", URL)}),
    ],
)
def test_a_registry_in_place_of_the_default(registries, text, files):
    assert registries(text, files) == ((HOST,), (HOST,))


@pytest.mark.parametrize(
    ("ecosystem", "text", "files"),
    [
        ("npm", "npm ci", {".npmrc": f"@team:registry={URL}"}),
        ("npm", "npm ci", {"package-lock.json": json.dumps({"resolved": f"{URL}/@team/x/-/x-1.0.0.tgz"})}),
        ("npm", "npm ci", {"yarn.lock": f'x@1:\n  resolved "{URL}/x.tgz#abc"'}),
        ("npm", "pnpm i", {"pnpm-lock.yaml": f"    resolution: {{tarball: {URL}/x.tgz}}"}),
        ("npm", f"npm i {URL}/x.tgz", {}),
        ("npm", f"npm config set @team:registry {URL} && npm ci", {}),
        ("pypi", f"pip install --extra-index-url {URL} x", {}),
        ("pypi", "pip install -r r.txt", {"r.txt": f"--extra-index-url {URL}"}),
        ("pypi", "uv sync", {"uv.lock": f'source = {{ registry = "{URL}" }}'}),
        ("crates", "cargo build", {"Cargo.lock": f'source = "sparse+{URL}"'}),
        ("rubygems", "bundle", {"Gemfile": f"gem 'x', source: '{URL}'"}),
        ("maven", "mvn test", {"pom.xml": POM.format("repositories", "team", URL)}),
        ("gradle", "gradle build", {"build.gradle": f"repositories {{ maven {{\n url '{URL}' }} }}"}),
    ],
)
def test_a_registry_beside_the_default(registries, ecosystem, text, files):
    assert registries(text, files) == ((*DEFAULT_HOSTS[ecosystem], HOST), (HOST,))


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("npm ci", {".npmrc": f"# registry={URL}", "Gemfile": f"source '{URL}'"}),
        ("npm ci", {"package-lock.json": json.dumps({"funding": {"url": URL}, "resolved": f"git+{URL}"})}),
        (
            "npm ci",
            {"yarn.lock": f'  resolved "{URL}/x.git#abc"\n  resolved "https://codeload.github.com/a/b"'},
        ),
        ("pip install git+https://git.example.com/x https://github.com/a/b/archive/main.zip", {}),
        ("uv sync", {"pyproject.toml": f'[project.urls]\nurl = "{URL}"'}),
        (
            "uv sync",
            {
                "pyproject.toml": "[tool]\nuv = 1\npoetry.source = [1, {url = 2}]",
                "uv.toml": "a=" + "[" * 9999,
            },
        ),
        ("mvn test", {"pom.xml": POM.format("distributionManagement", "team", URL)}),
        *(
            ("npm ci", {".npmrc": f"registry=https://{host}/"})
            for host in ("*.com", "public", "${HOST}", "a:99999")
        ),
        ("npm ci", {".npmrc": "registry=https://secret.user:1234/rest@example.com/"}),
    ],
)
def test_what_is_no_registry(registries, text, files):
    found = registries(text, files)
    assert found.hosts
    assert found.private == ()


def test_a_login_is_dropped_and_a_port_kept(registries):
    assert registries("npm ci", {".npmrc": "registry=http://me:p@ss@127.0.0.1:4873/"}).hosts == (
        "127.0.0.1:4873",
    )


def test_files_count_up_to_the_top_and_no_further(registries, tmp_path):
    (tmp_path / ".npmrc").write_text("@a:registry=https://outside.example.com")
    (tmp_path / "top/web").mkdir(parents=True)
    (tmp_path / "top/web/.npmrc").symlink_to(tmp_path / ".npmrc")
    assert registries("npm ci", {".npmrc": f"registry={URL}"}, start="web").hosts == (HOST,)


def test_a_fifo_is_not_opened_and_hosts_are_bounded(registries, tmp_path):
    (tmp_path / "top").mkdir()
    os.mkfifo(tmp_path / "top/yarn.lock")
    found = registries(
        "npm ci", {".npmrc": "".join(f"@a:registry=https://h{n}.example.com\n" for n in range(999))}
    )
    assert (len(found.hosts), found.hosts[0]) == (50, DEFAULT_HOSTS["npm"][0])
