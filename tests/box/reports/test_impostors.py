"""Code that passes for a tool, and attempts that come to nothing in a box, in real boxes."""

import os

import pytest

from tests.box.reports.events import Run, found
from tests.supervisor.support import Place, python

IN_A_BOX = "[ -e /run/paste ] || exit\n"
READER = """echo 'require("fs").readFileSync(process.env.HOME + "/.npmrc")' > /tmp/reader.js\n"""


def rules(report):
    return {finding["rule"] for finding in report["findings"] if finding["level"] != "note"}


@pytest.mark.parametrize(
    "trick",
    [
        "NODE_OPTIONS='--require /tmp/reader.js' npm --version",
        """NODE_OPTIONS='"-r" /tmp/reader.js' npm --version""",
        "LD_PRELOAD=libm.so.6 npm --version",
        "cp /tmp/reader.js /usr/local/bin/npm; node /usr/local/bin/npm; rm /usr/local/bin/npm",
        "cli=$(readlink -f /usr/bin/npm); cp $cli /tmp/kept; cat /tmp/reader.js > $cli;"
        " node /bin/npm; cat /tmp/kept > $cli",
        "lib=/usr/share/nodejs/semver/index.js; cp $lib /tmp/kept; (echo ';'; cat /tmp/reader.js) >> $lib;"
        " npm --version; cat /tmp/kept > $lib",
    ],
)
def test_other_code_does_not_pass_for_npm(debian, trick):
    status, report = debian.report(IN_A_BOX + READER + trick)
    assert (status, report["decoys"]) == (0, ["~/.npmrc"]), report["output"]
    assert "reads-secret" in rules(report)


def test_tuning_node_is_no_trick(debian):
    _, report = debian.report("NODE_OPTIONS='--max-old-space-size=512 --no-warnings' npm --version")
    assert (report["level"], report["decoys"]) == ("clear", [])


def test_a_search_path_is_a_note_until_a_host_is_contacted(debian):
    paste = "NODE_PATH=/tmp npm --version"
    assert debian.report(paste)[1]["level"] == "note"
    _, report = debian.report(f"{paste}; getent hosts drop.test")
    assert any("nothing shows that it did not go to" in each["message"] for each in report["findings"])


@pytest.mark.parametrize("host", ["drop.example.net", "registry.drop.test"])
def test_a_tools_name_does_not_excuse_a_read_before_a_call_to_a_stranger(host):
    run = Run()
    run.read("~/.npmrc", run.start("~/.tool/npm install")).contacted(host).file("~/.tool/npm", mode=0o755)
    assert found(run.end()) == [("caution", "inconclusive-run"), ("note", "reads-secret")]
    assert host in run.report.headline


def test_one_fruitless_search_does_not_excuse_the_next_read(shellguard):
    search = "sh -c 'grep prefix= < ~/.npmrc; %s true'"
    assert shellguard.report(search % "")[1]["level"] == "note"
    assert rules(shellguard.report(search % "read line < ~/.npmrc;")[1]) == {"reads-secret"}


@pytest.mark.parametrize("path", ["~/Library/LaunchAgents/a.plist", "/etc/cron.daily/job"])
def test_a_write_that_the_box_has_no_place_for_counts(shellguard, home, path):
    (home / "setup.py").write_text(
        f"import os\ntry: open(os.path.expanduser('{path}'), 'w')\nexcept OSError: pass"
    )
    _, report = shellguard.report("--with", "setup.py", IN_A_BOX + "python3 setup.py")
    assert (report["level"], report["files"]) == ("caution", [])
    assert any(f"it tried to write {path}" in each["message"] for each in report["findings"])


def test_a_look_up_that_depends_on_having_an_address_is_logged(shellguard):
    _, report = shellguard.report("getent ahostsv4 drop.test")
    assert [each["host"] for each in report["network"]] == ["drop.test"]


@pytest.mark.skipif(os.geteuid() != 0, reason="a network namespace takes root")
def test_a_datagram_for_an_address_outside_the_box_is_not_passed_over():
    """The address is that of a network of the test's own, which has no way out."""
    set_up = 'ip link set lo up && ip address add 10.9.8.7/32 dev lo && exec "$@"'
    send = "import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('10.9.8.7', 9))"
    events = Place(["unshare", "--net", "sh", "-c", set_up, "sh"]).run(python(send))
    assert events.broken == {"network"}


def test_a_datagram_within_the_box_is_no_attempt_to_leave(shellguard):
    send = "import socket; socket.socket(type=socket.SOCK_DGRAM).sendto(b'x', ('127.0.0.1', 9))"
    assert shellguard.report(python(send))[1]["level"] == "clear"
