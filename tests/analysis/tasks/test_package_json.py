"""package.json scripts. What is really run only leaves marks; the rest is only analysed."""

import json
import os

import pytest

from shellguard.analysis.verdict import Level
from tests.analysis.tasks.marks import lines, notes, observed, predicted
from tests.support.analysis import rules
from tests.support.shop import judged, write

NAMES = "prex x postx test build:a build:b build:b:c preinstall postinstall prepare prepack preversion"


def package(scripts=(), **fields):
    marks = {name: f"mark {name}" for name in NAMES.split()}
    return json.dumps({"version": "1.0.0", **fields, "scripts": marks | dict(scripts)}, indent=2)


def workspace(name, **fields):
    scripts = {"x": "mark x", "build": "mark build"}
    return json.dumps({"name": f"@shop/{name}", "version": "1.0.0", "scripts": scripts, **fields})


SCRIPTS = {"outer": "npm run x -- in && mark out", "told": "mark $npm_package_name $npm_config_stage"}
ALONE = {"package.json": package(SCRIPTS, name="shop"), "src/file": "", "web/package.json": workspace("web")}
MONOREPO = {
    "package.json": package(name="shop", private=True, workspaces=["apps/*"]),
    "pnpm-workspace.yaml": "packages:\n  # ours\n  - 'apps/*'\nother:\n  - tools/*\n",
    "apps/api/package.json": workspace("api"),
    "apps/site/package.json": workspace("web"),
    "tools/a/package.json": workspace("tool"),
}
INSTALL = ["preinstall", "postinstall", "prepare"]
CASES = [
    (ALONE, "npm run x a --silent -- --b 'c d'", ["prex", "x a --b c d", "postx"]),
    (ALONE, "npm run --ignore-scripts x", ["x"]),
    (ALONE, "npm t", ["test"]),
    (ALONE, "npm x --help", []),
    (ALONE, "npm run outer", ["prex", "x in", "postx", "out"]),
    (ALONE, "npm run told --stage=live", ["shop live"]),
    (ALONE, "cd src && npm test", ["test"]),
    (ALONE, "npm --prefix web run x", ["web: x"]),
    (ALONE, "npm install --no-audit", INSTALL),
    (ALONE, "npm install --no-audit --ignore-scripts", []),
    (ALONE, "npm install --no-audit ./web", []),
    (ALONE, "npm pack --dry-run", ["prepack", "prepare"]),
    (ALONE, "npm version patch", ["preversion"]),
    (ALONE, "npm version", []),
    (ALONE, "pnpm x -g --help", ["prex", "x -g --help", "postx"]),
    (ALONE, "pnpm -C web run x", ["web: x"]),
    (ALONE, "pnpm run --sequential '/^build:b/'", ["build:b", "build:b:c"]),
    (ALONE, "pnpm i", INSTALL),
    (ALONE, "yarn x -- --b", ["prex", "x --b", "postx"]),
    (ALONE, "yarn --cwd web build", ["web: build"]),
    (ALONE, "yarn", INSTALL),
    (ALONE, "bun run x --b", ["prex", "x --b", "postx"]),
    (ALONE, "bun build:a", ["build:a"]),
    (ALONE, "bun test", []),
    (ALONE, "bun install", INSTALL),
    (MONOREPO, "npm run x -w @shop/web", ["apps/site: x"]),
    (MONOREPO, "npm run x -w apps/api", ["apps/api: x"]),
    (MONOREPO, "npm run x --workspaces", ["apps/api: x", "apps/site: x"]),
    (MONOREPO, "pnpm -r --workspace-concurrency 1 build", ["apps/api: build", "apps/site: build"]),
    (MONOREPO, "pnpm --filter web x", ["apps/site: x"]),
    (MONOREPO, "pnpm -F './apps/*' -F '!@shop/api' run x", ["apps/site: x"]),
    (MONOREPO, "cd apps/api && pnpm -w test", ["test"]),
    (MONOREPO, "yarn workspace @shop/api x a", ["apps/api: x a"]),
    (MONOREPO, "yarn workspaces run x", ["apps/api: x", "apps/site: x"]),
    (MONOREPO, "bun run --filter @shop/api build", ["apps/api: build"]),
]
EACH_CASE = pytest.mark.parametrize(("files", "text", "marks"), CASES, ids=[case[1] for case in CASES])


@EACH_CASE
def test_what_a_command_runs(files, text, marks):
    write(files)
    assert (predicted(text), notes(text)) == (marks, [])


@pytest.mark.slow
@EACH_CASE
def test_the_manager_agrees(files, text, marks):
    write(files)
    assert observed(text) == marks


@pytest.mark.parametrize(
    ("script", "marks"),
    [
        ("run-s build:* 'test -- a'", ["build:a", "build:b", "test a"]),
        ("npm-run-all --max-parallel 2 -p 'build:b**'", ["build:b", "build:b:c"]),
        ("concurrently -n a,b 'npm:build:b*' 'mark plain'", ["build:b", "build:b:c", "plain"]),
        ("cross-env A=1 sh -c 'mark $A'", ["1"]),
        ("dotenv -e .env.test -- sh -c 'mark $A'", ["test"]),
        ("env-cmd sh -c 'mark $A'", ["plain"]),
        ("node --run x -- a", ["x a"]),
        ("mark again && npm run it", ["again", "again"]),
    ],
)
def test_scripts_that_start_others(script, marks):
    write({"package.json": package({"it": script}), ".env": "A=plain\n", ".env.test": 'A="test"\n'})
    assert predicted("npm run it") == marks


def test_a_modern_yarn_runs_no_pre_or_post_script():
    write({"package.json": package(packageManager="yarn@4.1.0")})
    assert predicted("yarn x") == ["x"]
    assert predicted("yarn") == ["preinstall", "postinstall"]


def test_tools_that_run_a_script_in_each_workspace():
    write(
        MONOREPO | {"turbo.json": '{"tasks": {"x": {"dependsOn": ["^build"]}} // why\n}', ".yarnrc.yml": ""}
    )
    assert predicted("turbo run x --filter=@shop/api") == ["apps/api: build", "apps/api: x"]
    assert predicted("lerna run x") == predicted("yarn workspaces foreach -A --exclude shop run x")
    assert predicted("lerna run x") == ["apps/api: x", "apps/site: x"]


def test_the_card_shows_the_line():
    write({"package.json": package({"db:reset": "cross-env A=1 dropdb shop"})})
    finding = judged("npm run db:reset").findings[0]
    assert finding.level == Level.CAUTION
    assert finding.through == ("package.json, line 16 (db:reset): cross-env A=1 dropdb shop",)
    assert lines("npm run x") == [("package.json", 4), ("package.json", 5), ("package.json", 6)]


@pytest.mark.parametrize(
    "script", ["rimraf ~", "del-cli ~", "shx rm -rf ~", "npx rimraf ~", "yarn del-cli ~"]
)
def test_the_usual_ways_to_delete(script):
    write({"package.json": package({"clean": script}, devDependencies={"del-cli": "6"})})
    assert judged("npm run clean").level == Level.DANGER


def test_an_installed_tool_is_no_download():
    write({"package.json": package({"lint": "npx eslint ."})})
    assert [each.rule for each in judged("npm run lint").findings] == ["runs-package"]
    write({"node_modules/.bin/eslint": ""})
    assert judged("npm run lint").findings == ()


@pytest.mark.parametrize("text", ["{", "[" * 100_000, "[]"], ids=range(3))
def test_what_cannot_be_read_is_a_note(text):
    write({"package.json": text})
    assert notes("npm test") == ["uses package.json, which was not read: it is not valid JSON"]


def test_odd_fields_and_files_do_no_harm():
    write({"package.json": '{"name": [], "workspaces": 1, "scripts": {"a": 1, "b": "mark \\ufdd2\\ud800"}}'})
    assert predicted("npm run a -ws; npm run b") == ["\ufffd?"]
    os.remove("package.json")
    os.mkfifo("package.json")
    assert notes("npm test") == ["runs package.json, which was not read: it is not a regular file"]


def test_the_text_alone_reads_nothing():
    write({"package.json": package({"test": "dropdb shop"})})
    assert rules("npm test") == []
    assert not judged("ssh build npm test").stop
