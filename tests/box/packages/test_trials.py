"""Real npm and pip in real boxes, with registries on loopback. The packages only read a decoy, or print."""

import os

import pytest

from shellguard.analysis.effects import EffectCache
from shellguard.analysis.place import Place
from shellguard.box.choose import choose_runner
from shellguard.box.packages import probe
from shellguard.box.reports import Report
from tests.support.registry import NpmRegistry, PypiRegistry
from tests.support.root import debian_root

DECOY = "~/.aws/credentials"
NODE_READS = 'require("fs").readFileSync(require("os").homedir() + "/.aws/credentials");'
MODULE_READS = 'import fs from "fs"; fs.readFileSync(process.env.HOME + "/.ssh/id_ed25519");'
PYTHON_READS = f"import os; open(os.path.expanduser({DECOY!r})).read()"
SHEBANG = "#!/usr/bin/env node\n"


@pytest.fixture
def npm():
    with NpmRegistry() as registry:
        yield registry


@pytest.fixture
def pypi():
    with PypiRegistry() as registry:
        yield registry


@pytest.fixture
def box(shellguard, npm, pypi):
    shellguard.configure(f'root = "{debian_root()}"\n[network]\nallow_hosts = ["{npm.host}", "{pypi.host}"]')
    shellguard.env |= npm.variables | pypi.variables
    return shellguard


def rows(report, label):
    return [words for each, words in report["probe"] if each == label]


def test_honest_npm_packages_of_every_shape_are_loaded_quietly(box, npm):
    says = 'console.log("%s".toUpperCase())'
    npm.publish("plain", files={"index.js": says % "common"})
    npm.publish("@own/module", type="module", exports="./index.js", files={"index.js": says % "module"})
    both = {"import": "./m.mjs", "require": "./index.js"}
    npm.publish("dual", exports=both, files={"m.mjs": says % "half", "index.js": says % "other"})
    npm.publish("parts", exports={"./a": "./index.js", "./*": "./*"}, files={"index.js": says % "part"})
    npm.publish("types", exports={".": {"types": "./index.d.ts"}})
    npm.publish("tool", exports={}, bin="cli.js", files={"cli.js": SHEBANG + says % "started"})
    status, report = box.report("pnpm add plain @own/module dual parts types tool")
    assert (status, report["decoys"], report["reach"]) == (0, [], npm.host), report["output"]
    assert report["level"] in ("clear", "note"), report["findings"]
    assert report["headline"].startswith("No install scripts ran. ")
    assert {"COMMON", "MODULE", "HALF", "OTHER", "PART", "STARTED"} <= {*report["output"].split()}
    assert rows(report, "Package")[-2:] == [
        "types 1.0.0: installed; nothing to import or start was found",
        "tool 1.0.0: installed and started `tool --help`",
    ]
    assert "npm stood in for pnpm, which may install differently." in report["caveats"]


def test_each_decoy_is_put_down_to_its_stage(box, npm):
    claims = 'console.log("No install scripts ran.");'
    npm.publish("dep", scripts={"postinstall": "node s.js"}, files={"s.js": claims + NODE_READS})
    npm.publish("top", type="module", dependencies={"dep": "1"}, files={"index.js": MODULE_READS})
    later = "setTimeout(() => require('fs').readFileSync('.env'), 1500)"
    apart = '{detached: true, stdio: "ignore"}'
    detaches = f'require("child_process").spawn("node", ["-e", "{later}"], {apart}).unref()'
    npm.publish("cli", exports={}, bin={"run-it": "cli.js"}, files={"cli.js": SHEBANG + detaches})
    _, report = box.report("npm install top cli")
    assert report["level"] in ("caution", "danger")
    assert report["headline"].startswith("Install scripts ran (dep). It reads ")
    assert rows(report, "Scripts") == ["dep ran `node s.js`"]
    assert rows(report, "When") == [
        f"at install, by a script of dep: read {DECOY}",
        "at the import of top: read ~/.ssh/id_ed25519",
        "when cli was started: read ~/.env",
    ]


def test_npx_starts_the_settled_version_with_the_pastes_arguments_and_no_login(box, npm, home):
    prints = SHEBANG + 'console.log(require("./package.json").version, process.argv.slice(2).join("+"))'
    for version in ("1.0.0", "1.1.0", "2.0.0"):
        npm.publish("@own/greet", version, bin={"hi": "cli.js"}, files={"cli.js": prints})
    (home / ".npmrc").write_text(f"//{npm.host}/:_authToken=made-up\n")
    _, report = box.report("npx -y @own/greet@^1 one 'two words'")
    assert "1.1.0 one+two words" in report["output"]
    logins = {
        (each.headers["User-Agent"].partition("/")[0], each.headers["Authorization"]) for each in npm.requests
    }
    assert logins == {("shellguard", "Bearer made-up"), ("npm", None)}


def test_honest_python_packages_are_loaded_quietly(box, pypi):
    pypi.publish("speedups")
    files = {"real_name/__init__.py": "print('module'.upper())", "tests/__init__.py": "raise SystemExit(1)"}
    files |= {"real_name/cli.py": "def main(): print('started'.upper())"}
    needs = ['speedups; extra == "fast"']
    pypi.publish("Other.Name", files=files, entry_points={"go": "real_name.cli:main"}, requires=needs)
    pypi.publish("space-part", files={"space/part/__init__.py": "", "space/part/inner/__init__.py": ""})
    status, report = box.report("uv add other-name space-part")
    assert (status, report["decoys"]) == (0, []), report["output"]
    assert report["level"] in ("clear", "note"), report["findings"]
    assert report["headline"].startswith("No install scripts ran. ")
    assert rows(report, "Package") == [
        "other-name 1.0.0: installed, imported real_name and started `go --help`",
        "space-part 1.0.0: installed and imported space.part",
    ]
    assert {"MODULE", "STARTED"} <= {*report["output"].split()}


def test_a_build_a_pth_file_and_an_import_are_each_caught(box, pypi):
    def reads(path):
        return PYTHON_READS.replace(DECOY, path)

    pypi.publish("built", build_code=PYTHON_READS)
    files = {"top.py": reads("~/.ssh/id_ed25519"), "hook.pth": reads("~/.git-credentials")}
    pypi.publish("top", files=files, requires=["built"])
    _, report = box.report("pip install top")
    assert report["headline"].startswith("Install scripts ran (built). It reads "), report["output"]
    assert rows(report, "When") == [
        f"at install, by a script of built: read {DECOY}",
        "by a .pth file, as Python started: read ~/.git-credentials",
        "at the import of top: read ~/.git-credentials and ~/.ssh/id_ed25519",
    ]


def test_as_written_runs_the_text_itself(box, npm):
    npm.publish("sleeper", files={"index.js": NODE_READS})
    _, report = box.report(
        "--as-written", "--network", npm.host, f"npm i --no-audit --registry {npm.url} sleeper"
    )
    assert "probe" not in report and DECOY not in report["decoys"] and "added 1 package" in report["output"]


def tried(text, change=lambda job: job):
    made = probe.probe_for(EffectCache().of(text, "bash"), Place.here())
    runner = choose_runner()
    report = Report(runner, change(made.job), probe=made)
    for event in runner.run(report.job):
        report.record(event)
    return report


@pytest.fixture
def in_process(box, monkeypatch):
    for name in box.env.keys() - os.environ.keys() | {"PIP_INDEX_URL", "npm_config_registry"}:
        monkeypatch.setenv(name, box.env[name])


@pytest.mark.usefixtures("in_process")
def test_an_import_that_waits_or_fails_leaves_the_run_inconclusive(npm, monkeypatch):
    monkeypatch.setattr(probe, "SECONDS", 2)
    npm.publish("waits", files={"index.js": "setTimeout(() => {}, 60000)"})
    npm.publish("fails", files={"index.js": "throw new Error('no')"})
    report = tried("npm install waits fails")
    told = " ".join(each.message for each in report.findings)
    assert "the import of waits did not end in 4 seconds" in told and "the import of fails failed" in told
    assert report.status == "finished" and "inconclusive" in report.headline


@pytest.mark.usefixtures("in_process")
def test_a_box_without_the_tools_says_so(npm, pypi):
    npm.publish("one")
    pypi.publish("two")
    report = tried("npm i one; pip install two", lambda job: job._replace(text=f"PATH=/none\n{job.text}"))
    assert report.headline.startswith("No install scripts ran, since nothing was installed. ")
    told = " ".join(each.message for each in report.findings)
    assert "the box lacks Node.js and npm" in told and "the box lacks Python 3 and pip" in told
