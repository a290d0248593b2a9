"""What package managers install, and from where. Nothing is run."""

import pytest

from shellguard.analysis.effects.vocabulary import Installs
from tests.support.analysis import commands, effects, rules

REPOSITORY = "https://git.example.com/org/tool"
INDEX = "https://index.example.com/simple"


def installed(text):
    return [(each.name, each.version, each.source, each.location) for each in effects(text, Installs)]


@pytest.mark.parametrize(
    ("text", "ecosystem", "name", "version"),
    [
        ("npm i left-pad", "npm", "left-pad", None),
        ("npm i @scope/name@^1.2", "npm", "@scope/name", "^1.2"),
        ("npm i alias@npm:real@1", "npm", "real", "1"),
        ("npm i alias@npm:@scope/real", "npm", "@scope/real", None),
        ("npm i --tag next -w web react", "npm", "react", "next"),
        ("pnpm add -w chart.js", "npm", "chart.js", None),
        ("pnpm --filter web add zod@3", "npm", "zod", "3"),
        ("yarn global add serve", "npm", "serve", None),
        ("yarn workspace web add zod", "npm", "zod", None),
        ("bun add -d vitest", "npm", "vitest", None),
        ("npx -y cowsay@1.6 hello", "npm", "cowsay", "1.6"),
        ("npx -p typescript tsc", "npm", "typescript", None),
        ("npm create vite@latest app", "npm", "create-vite", "latest"),
        ("npm init @acme/app", "npm", "@acme/create-app", None),
        ("npm init @acme@2", "npm", "@acme/create", "2"),
        ("pip install 'name[extra]>=1.0'", "pypi", "name", ">=1.0"),
        ("pip install 'flask == 3.0; python_version > \"3\"'", "pypi", "flask", "3.0"),
        ("pip install --trusted-host h requests", "pypi", "requests", None),
        ("pip install --target-is-unknown=1 --prefix out requests", "pypi", "requests", None),
        ("python3 -m pip --isolated install -c pins.txt requests", "pypi", "requests", None),
        ("uv pip install -p 3.12 ruff==0.5.0", "pypi", "ruff", "0.5.0"),
        ("uvx ruff@0.5.0 check", "pypi", "ruff", "0.5.0"),
        ("uv tool run --from httpie http", "pypi", "httpie", None),
        ("uv run --with rich report.py", "pypi", "rich", None),
        ("pipx inject mkdocs mkdocs-material", "pypi", "mkdocs-material", None),
        ("poetry add -G dev pytest@^8", "pypi", "pytest", "^8"),
        ("conda install -n lab numpy=1.26", "conda", "numpy", "1.26"),
        ("cargo install ripgrep@14", "crates", "ripgrep", "14"),
        ("cargo +nightly install --version 14.1 ripgrep", "crates", "ripgrep", "14.1"),
        ("go install example.com/tool/cmd@v1.2.0", "go", "example.com/tool/cmd", "v1.2.0"),
        ("gem install rails -v 7.1", "rubygems", "rails", "7.1"),
        ("composer require acme/widget:^2", "packagist", "acme/widget", "^2"),
        ("apt-get -o Dpkg::Use-Pty=0 install nginx:amd64=1:1.22-9", "debian", "nginx", "1:1.22-9"),
        ("apt install golang/bookworm-backports", "debian", "golang", None),
        ("apk add -t .build curl=8.5.0-r0", "alpine", "curl", "8.5.0-r0"),
        ("brew install python@3.12", "homebrew", "python@3.12", None),
        ('npm i "$PACKAGE"', "npm", None, None),
    ],
)
def test_a_package_from_the_usual_registry(text, ecosystem, name, version):
    assert installed(text) == [(name, version, "registry", None)]
    assert effects(text, Installs)[0].ecosystem == ecosystem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("npm i github:user/repo#v2", (None, "v2", "git", "https://github.com/user/repo")),
        ("npm i user/repo", (None, None, "git", "https://github.com/user/repo")),
        ("npm i tool@gitlab:user/repo", ("tool", None, "git", "https://gitlab.com/user/repo")),
        (f"npm i git+{REPOSITORY}.git#main", (None, "main", "git", f"{REPOSITORY}.git")),
        ("npm i git@example.com:org/tool.git", (None, None, "git", "git@example.com:org/tool.git")),
        ("npm i https://dl.example.com/t.tgz", (None, None, "url", "https://dl.example.com/t.tgz")),
        ("npm i tool-1.0.0.tgz", (None, None, "path", "tool-1.0.0.tgz")),
        ("cd /srv && npm i ./tool", (None, None, "path", "/srv/tool")),
        ("npm i tool@file:../tool", ("tool", None, "path", "../tool")),
        (f"npm i --registry {INDEX} tool", ("tool", None, "registry", INDEX)),
        ("npm install", (None, None, "requirements", None)),
        ("poetry install --with dev", (None, None, "requirements", None)),
        (f"pip install 'tool[x] @ {REPOSITORY}.zip'", ("tool", None, "url", f"{REPOSITORY}.zip")),
        (f"pip install git+{REPOSITORY}@v1#egg=tool", ("tool", "v1", "git", REPOSITORY)),
        ("pip install git+ssh://git@example.com/tool", (None, None, "git", "ssh://git@example.com/tool")),
        ("pip install -e '.[dev]'", (None, None, "path", ".")),
        ("pip install dist/tool-1.0.whl", (None, None, "path", "dist/tool-1.0.whl")),
        ("uv pip install -r req.txt", (None, None, "requirements", "req.txt")),
        ("uv pip sync req.txt", (None, None, "requirements", "req.txt")),
        (f"pip install -i {INDEX} tool", ("tool", None, "registry", INDEX)),
        (f"cargo install --git {REPOSITORY} --tag v1 tool", ("tool", "v1", "git", REPOSITORY)),
        ("cargo install --path .", (None, None, "path", ".")),
        ("conda install conda-forge::numpy", ("numpy", None, "registry", "conda-forge")),
        ("brew install acme/tools/widget", ("widget", None, "registry", "acme/tools")),
        ("brew install --cask firefox", ("firefox", None, "registry", "homebrew/cask")),
        ("apt install ./widget.deb", (None, None, "path", "widget.deb")),
    ],
)
def test_a_package_from_elsewhere(text, expected):
    assert installed(text) == [expected]


def test_an_extra_index_does_not_replace_the_usual_one():
    (install,) = effects(f"uv add --index corp={INDEX} tool", Installs)
    assert (install.location, install.extra_registries) == (None, (INDEX,))


def test_a_requirements_file_that_the_paste_writes_is_read():
    lines = f"# tools\n-i {INDEX}\nflask==3.0 \\\n  --hash=sha256:00\n-e ./lib\n-r req.txt"
    assert installed(f"cat > req.txt <<'END'\n{lines}\nEND\npip install -r req.txt") == [
        (None, None, "requirements", "req.txt"),
        ("flask", "3.0", "registry", INDEX),
        (None, None, "path", "lib"),
        (None, None, "requirements", "req.txt"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "uv sync",
        "npm init -y",
        "npm i --dry-run x",
        "apt-get -s install x",
        "pacman -Ss x",
        "brew install -h",
    ],
)
def test_no_package_is_named(text):
    assert installed(text) == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("npm install", []),
        ("sudo npm install", ["installs-package"]),
        ("uv tool run ruff", ["runs-package"]),
        ("npm --loglevel warn exec cowsay", ["runs-package"]),
        (
            "pip install --index-u http://index.example.com flask",
            ["new-package-source", "unfamiliar-package"],
        ),
        ("pip install -r https://dl.example.com/req.txt", ["package-from-url"]),
        ("curl -O https://dl.example.com/req.txt; pip install -r req.txt", ["package-from-url"]),
        ("echo https://dl.example.com/t.whl > req.txt; pip install -r req.txt", ["package-from-url"]),
        ("uv run --with https://dl.example.com/t.whl report.py", ["package-from-url"]),
        ("npm i --https-proxy http://proxy.example.com:3128 left-pad", []),
    ],
)
def test_verdicts(text, expected):
    assert rules(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("npx prisma@5 migrate reset", ["prisma", "migrate", "reset"]),
        ("yarn prisma migrate reset --force", ["prisma", "migrate", "reset", "--force"]),
        ("uvx 'httpie[socks]==3.2' -v", ["httpie", "-v"]),
        ("uv --directory app run --no-group docs rm -r build", ["rm", "-r", "build"]),
        ("python -Wignore::pip -umpip list", ["pip", "list"]),
        ("uv run -m pip list", ["pip", "list"]),
        ("poetry -C app run rm -r build", ["rm", "-r", "build"]),
        ("pnpm -C app exec rm -r build", ["rm", "-r", "build"]),
        ("apt-get update -o 'APT::Update::Pre-Invoke::=rm -r build'", ["rm", "-r", "build"]),
    ],
)
def test_the_command_that_is_run(text, expected):
    assert commands(text)[-1] == expected
