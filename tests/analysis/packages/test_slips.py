"""Names of packages, by the text alone."""

import pytest

from benchmarks.package_names import caught
from shellguard.analysis.analyser import check
from shellguard.analysis.packages.names import ECOSYSTEMS, most_used
from shellguard.analysis.packages.slips import meant_by
from shellguard.analysis.text import Span
from shellguard.analysis.verdict import Level
from shellguard.ui.hint import hint
from tests.support.analysis import rules


@pytest.mark.parametrize("ecosystem", ECOSYSTEMS)
def test_nine_in_ten_slips_of_the_most_used_names_are_stopped_and_put_right(ecosystem):
    tried, fixed = caught(ecosystem, most_used(ecosystem)[:400], seed=1)
    assert tried.total() > 1900
    assert fixed.total() >= 0.9 * tried.total()


@pytest.mark.parametrize(
    ("ecosystem", "name"),
    [
        *(("npm", name) for name in "preact vuex mysql color colors sv base62 qz wx xyz".split()),
        *(("npm", name) for name in "parse @koa/bodyparser @types/p5 @lwc/types".split()),
        *(("pypi", name) for name in "boto psycopg pyaml attr h3 ux httpx2 nvidia-cudnn-cu14".split()),
    ],
)
def test_a_neighbour_that_is_known_or_short_or_numbered_or_in_a_known_scope_is_no_slip(ecosystem, name):
    assert meant_by(ecosystem, name) is None


@pytest.mark.parametrize(
    ("text", "fixed"),
    [
        ("npm install expresss", "npm install express"),
        ("pnpm add react lodahs@4 -D @types/nod", "pnpm add react lodash@4 -D @types/node"),
        ("yarn add Express", "yarn add express"),
        ("bun add types-node", "bun add @types/node"),
        ("npm i babel/core", "npm i @babel/core"),
        ("npm i crossenv", "npm i cross-env"),
        ("npm i web@npm:expresss@4", "npm i web@npm:express@4"),
        ("npx -p typescirpt tsc", "npx -p typescript tsc"),
        ("npm create vitte@latest", "npm create vite@latest"),
        ("python3 -m pip install 'Reqeusts[socks]==2.0'", "python3 -m pip install 'requests[socks]==2.0'"),
        ("pip install python_dateutill", "pip install python-dateutil"),
        ("uv run --with 'rich[a,b]>1,<20,nupmy' a.py", "uv run --with 'rich[a,b]>1,<20,numpy' a.py"),
        ("uv tool install blakc", "uv tool install black"),
        ("pipx run blakc .", "pipx run black ."),
        ("poetry add djnago@^4", "poetry add django@^4"),
        ("ssh web 'npm i expresss'", "ssh web 'npm i express'"),
        ("mkdir nupmy && pip install nupmy # nupmy", "mkdir nupmy && pip install numpy # nupmy"),
        ("$ pip install \u2014upgrade reqeusts>=2", "pip install --upgrade 'requests>=2'"),
        ("name=nupmy; pip install $name", None),
    ],
)
def test_a_slip_is_a_caution_with_a_fix(text, fixed):
    verdict = check(text)
    assert (verdict.level, verdict.findings[0].rule) == (Level.CAUTION, "misspelt-package")
    assert verdict.repaired == fixed
    assert fixed is None or not check(fixed).stop


def test_the_edits_of_both_repairs_are_in_the_paste():
    repair = check("$ npm i expresss").repair
    assert [edit.span for edit in repair.edits] == [Span(0, 2), Span(8, 16)]
    assert len(repair.damage) == 2 and not repair.only_fixes


def test_the_hint_says_it_once():
    said = hint(check("npx pretier ."), 120, styled=False)
    assert said == "caution  runs pretier (did you mean prettier?). Enter shows your choices."


@pytest.mark.parametrize(
    "text",
    [
        *(f"{run} acme-wizard" for run in ("npx -y", "bunx", "pnpm dlx", "yarn dlx", "npm exec", "bun x")),
        *(f"{run} acme-wizard" for run in ("npm create", "yarn create", "uvx", "uv tool run", "pipx run")),
        "npx -p acme-wizard tsc",
        "npx ng@latest new",
        "pnpm dlx biome check",
        "npx prettier@npm:acme-wizard",
        "npx prettier@github:someone/prettier",
        "uvx --from git+https://github.com/someone/ruff ruff",
        "uvx --index https://pypi.example.net ruff",
        "npm_config_registry=https://npm.example.net npx prettier",
        "export UV_DEFAULT_INDEX=https://pypi.example.net; uvx ruff",
    ],
)
def test_running_an_unfamiliar_package_is_a_caution(text):
    assert rules(text)[0] == "runs-unfamiliar-package" and "runs-package" not in rules(text)


@pytest.mark.parametrize(
    "text",
    [
        *(f"npx {name}" for name in "tsc prisma playwright create-next-app@latest nest sv cdk".split()),
        *(f"npm create {name}" for name in "vite vue@latest t3-app @eslint/config @angular".split()),
        "uvx ruff@0.5.0",
        "npx --registry https://registry.npmjs.org prettier",
        "PIP_INDEX_URL=https://pypi.example.net uvx ruff",
        "npx ./tools/cli",
        'npx "$TOOL"',
    ],
)
def test_running_a_usual_tool_stops_nobody(text):
    assert not check(text).stop


@pytest.mark.parametrize(
    "text",
    [
        "npm install express @types/node",
        "pip install -U Flask 'requests[socks]'",
        "npx --no-install acme-wizard",
        "npm exec --no -- acme-wizard",
        "uvx python@3.12 -V",
        "pip install --dry-run reqeusts",
        "pip install --no-index -f wheels acme-wizard",
        "pnpm add acme-wizard@workspace:^",
        "cargo install expresss",
    ],
)
def test_nothing_is_said_of_a_widely_used_package_or_where_none_is_fetched(text):
    assert rules(text) == []
