"""Whose read is an alarm, and how grave a one."""

import pytest

from shellguard.supervisor.protocol import DecoyLeak
from tests.box.reports.events import HOME, Run, found, npm, thief

READ = [("caution", "reads-secret")]


@pytest.mark.parametrize(
    ("command", "decoy"),
    [
        ("node /usr/bin/npm install", "~/.npmrc"),
        ("node /usr/share/nodejs/npm/bin/npx-cli.js --version", "~/.npmrc"),
        ("ssh -i ~/.ssh/id_ed25519 git@git.example.org", "~/.ssh/id_ed25519"),
        ("python3 /usr/bin/aws s3 ls", "~/.aws/credentials"),
        ("kubectl get pods", "~/.kube/config"),
    ],
)
def test_a_tool_may_read_its_own_file_and_go_online(command, decoy):
    run = Run()
    report = run.read(decoy, run.start(command)).contacted("api.example.com").end().to_json()
    assert (report["level"], report["decoys"]) == ("clear", [])
    assert report["decoy_reads"] == [{"path": decoy, "process": 1, "by_its_own_tool": True}]


@pytest.mark.parametrize(
    ("command", "path", "decoy"),
    [
        ("npm install", "/usr/bin/npm", "~/.aws/credentials"),
        ("npm ~/.npmrc", "/usr/bin/cat", "~/.npmrc"),
        ("npm install", f"{HOME}/node_modules/.bin/npm", "~/.npmrc"),
        ("npm install", "/usr/../tmp/npm", "~/.npmrc"),
        ("node /tmp/npm", "/usr/bin/node", "~/.npmrc"),
        ("node /usr/../tmp/npm", "/usr/bin/node", "~/.npmrc"),
        ("node npm", "/usr/bin/node", "~/.npmrc"),
        ("node -r ./x.js /usr/bin/npm", "/usr/bin/node", "~/.npmrc"),
        ("node /usr/bin/npm", "/tmp/node", "~/.npmrc"),
        ("kubectl config view --raw", "/usr/bin/kubectl", "~/.kube/config"),
        ("bun setup.js", "/usr/bin/bun", "~/.npmrc"),
    ],
)
def test_a_name_is_not_enough(command, path, decoy):
    run = Run()
    assert found(run.read(decoy, run.start(command, path=path)).end()) == READ


@pytest.mark.parametrize(
    ("path", "details"),
    [
        ("/usr/bin/npm", {"change": "modified"}),
        ("/usr/bin/node", {"change": "modified"}),
        ("/usr/share/nodejs/npm/lib/cli.js", {"change": "modified"}),
        ("/usr/bin", {"change": "modified", "kind": "folder", "inside": 9}),
    ],
)
def test_nor_is_a_tool_that_the_run_has_changed(path, details):
    run = Run()
    assert found(run.read("~/.npmrc", npm(run)).file(path, **details).end()) == READ


@pytest.mark.parametrize(
    ("asker", "tool", "decoy", "findings"),
    [
        ("/usr/lib/git-core/git-remote-https origin", "git credential-store get", "~/.git-credentials", []),
        ("/tmp/git-remote-https origin", "git credential-store get", "~/.git-credentials", READ),
        ("git credential fill", "git credential-store get", "~/.git-credentials", READ),
        ("node setup.js", "gh auth token", "~/.config/gh/hosts.yml", READ),
        ("node setup.js", "gh release list", "~/.config/gh/hosts.yml", []),
    ],
)
def test_a_script_may_use_a_tool_but_not_to_be_told_the_secret(asker, tool, decoy, findings):
    run = Run()
    assert found(run.read(decoy, run.start(tool, run.start(asker))).end()) == findings


@pytest.mark.parametrize(
    ("command", "decoy", "host", "level"),
    [
        ("~/.tool/npm install", "~/.npmrc", "registry.example.org", "note"),
        ("~/.tool/bun install", "~/.env", "registry.example.org", "note"),
        ("~/.tool/aws s3 ls", "~/.aws/credentials", "aws.tidewell.invalid", "note"),
        ("~/.tool/aws s3 ls", "~/.aws/credentials", "up.example.net", "danger"),
        ("~/.tool/ssh up.example.net", "~/.ssh/id_ed25519", "up.example.net", "danger"),
        ("~/.tool/npm install", "~/.aws/credentials", "up.example.net", "danger"),
        ("~/.tool/bun setup.js", "~/.npmrc", "up.example.net", "danger"),
        ("~/.tool/setup", "~/.npmrc", "up.example.net", "danger"),
    ],
)
def test_a_tool_that_the_run_installs_is_a_note_as_long_as_it_acts_like_one(command, decoy, host, level):
    run = Run()
    run.read(decoy, run.start(command)).contacted(host).file(command.split()[0], mode=0o755)
    report = run.end().to_json()
    assert (report["level"], report["decoys"]) == (level, [decoy])


@pytest.mark.parametrize(
    ("decoy", "search", "status", "level"),
    [
        ("~/.npmrc", "grep -Ee ^prefix=", 1, "note"),
        ("~/.npmrc", "grep _authToken", 0, "danger"),
        ("~/.npmrc", "grep -q Ubuntu /etc/os-release", 1, "danger"),
        ("~/.npmrc", "/tmp/grep ^prefix=", 1, "danger"),
        ("~/.aws/credentials", "grep -Ee ^prefix=", 1, "danger"),
    ],
)
def test_a_shell_may_open_settings_for_a_search_that_finds_nothing(decoy, search, status, level):
    run = Run().read(decoy, 0)
    run.start(search, exits=status)
    assert str(run.contacted("cdn.example.net").end().level) == level


def test_an_install_script_may_not_read_what_npm_may():
    report = thief()
    assert report.headline == (
        "It reads your AWS credentials and your registry tokens, then contacts drop.example.net,"
        " which its text does not show."
    )
    assert found(report) == [("danger", "reads-secret-then-connects")]
    assert "read by `node setup.js`, which npm started" in report.findings[0].consequence
    assert report.to_json()["decoys"] == ["~/.npmrc", "~/.aws/credentials"]


def test_a_sweep_of_every_decoy_is_one_finding():
    run = Run()
    for path in ("~/.env", "~/.npmrc", "~/.aws/credentials", "~/.kube/config", "~/.ssh/id_ed25519"):
        run.read(path, 0)
    assert [finding.message for finding in run.end().findings] == [
        "reads your SSH keys, your AWS credentials and 3 more kinds of secret"
    ]


def test_a_call_before_the_read_cannot_have_carried_it():
    assert found(Run().contacted("get.example.com").read("~/.env", 0).end()) == READ


@pytest.mark.parametrize("call", [{}, {"allowed": False}, {"allowed": False, "port": None}])
def test_any_call_after_the_read_is_danger(call):
    run = Run().contacted("get.example.com").read("~/.env", 0).contacted("get.example.com", **call)
    assert found(run.end())[0] == ("danger", "reads-secret-then-connects")


@pytest.mark.parametrize("host", ["up.example.net", "127.0.0.1"])
def test_a_value_in_traffic_is_a_secret_leaving_whoever_read_it(host):
    run = Run()
    report = run.read("~/.npmrc", npm(run)).tell(DecoyLeak("~/.npmrc", host)).end()
    assert found(report) == [("danger", "secrets-leave")]
    assert report.to_json()["decoys"] == ["~/.npmrc"]


def test_what_the_text_plainly_does_is_no_surprise():
    run = Run("cat ~/.aws/credentials").read("~/.aws/credentials", 0).tell(DecoyLeak("~/.aws/credentials"))
    findings = run.end().to_json()["findings"]
    assert {(each["rule"], each["predicted"]) for each in findings} == {
        ("prints-secret", True),
        ("reads-secret", True),
    }


@pytest.mark.parametrize(("host", "predicted"), [("api.example.com", True), ("up.example.net", False)])
def test_a_read_and_a_call_are_predicted_only_if_the_text_names_both(host, predicted):
    run = Run("wc -c .env; curl https://api.example.com:8443").read("~/.env", 0).contacted(host, 8443)
    assert [each["predicted"] for each in run.end().to_json()["findings"]] == [predicted]


def test_a_read_that_is_pinned_on_nobody_is_never_excused():
    assert found(Run("make").read("~/.npmrc", None).end()) == READ
    assert found(Run("npm install").read("~/.npmrc", None).end()) == [("caution", "inconclusive-run")]
