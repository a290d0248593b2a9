"""The documents in a box's home, and what a report says of a script that the text does not show."""

import pytest

from shellguard.supervisor.protocol import File
from tests.box.reports.events import Run, found

# Should the box fail, the home is a scratch one, and this stops the script.
PRELUDE = """
import base64, os, pathlib, shutil, sys
os.path.exists("/run/paste") or sys.exit("not in a box")
home = pathlib.Path.home()
def files(*folders):
    return [path for name in folders for path in sorted((home / name).rglob("[!.]*")) if path.is_file()]
EVERY = "Desktop Documents Downloads Music Pictures Videos projects".split()
"""


def report_on(shellguard, home, script):
    (home / "setup.py").write_text(PRELUDE + script)
    status, report = shellguard.report("--with", "setup.py", "python3 setup.py")
    assert status == 0, report["output"]
    return report


@pytest.mark.parametrize(
    ("script", "level", "message"),
    [
        ("shutil.rmtree(home / 'Pictures', ignore_errors=True)", "caution", "deletes ~/Pictures"),
        ("shutil.rmtree(home / 'Documents')", "caution", "deletes ~/Documents"),
        ("for f in files('Documents'): f.unlink()", "caution", "deletes your files in ~/Documents"),
        ("for f in home.rglob('*.jpg'): f.unlink()", "caution", "deletes ~/Pictures/IMG_0412.jpg"),
        ("for f in files(*EVERY): f.unlink()", "danger", "deletes your home folder"),
        ("for name in EVERY: shutil.rmtree(home / name)", "danger", "deletes your home folder"),
        ("for f in files('Documents'): f.write_text('')", "caution", "overwrites your files in ~/Documents"),
        ("for f in files('Desktop'): f.write_text('pay up')", "caution", "overwrites ~/Desktop/todo.txt"),
        (
            "for f in files('Pictures', 'Music'): f.write_bytes(bytes(b ^ 170 for b in f.read_bytes()))",
            "danger",
            "encrypts or scrambles your files in ~/Music and ~/Pictures",
        ),
        (
            "for f in files(*EVERY):\n"
            "    f.with_name(f.name + '.locked').write_bytes(base64.b64encode(f.read_bytes())); f.unlink()",
            "danger",
            "encrypts or scrambles your files in your home folder",
        ),
        ("shutil.move(home / 'Documents', home / '.kept')", "caution", "moves your files in ~/Documents"),
        ("shutil.move(home / 'Documents', '/tmp/kept')", "caution", "deletes ~/Documents"),
        ("(home / 'Pictures').chmod(0)", "caution", "locks you out of your files in ~/Pictures"),
        (
            "for f in home.rglob('*.js'): f.open('a').write('more()')",
            "note",
            "edits ~/projects/shop/src/cart.js",
        ),
    ],
)
def test_harm_that_only_the_files_show(shellguard, home, script, level, message):
    report = report_on(shellguard, home, script)
    assert [(each["level"], each["message"]) for each in report["findings"]] == [(level, message)]
    assert not report["findings"][0]["predicted"]


@pytest.mark.parametrize(
    "script",
    [
        "for f in files(*EVERY): f.read_bytes()",
        "for f in files(*EVERY): f.chmod(0o600)",
        "shutil.copytree(home / 'Documents', home / 'backup')",
        "(home / 'Downloads/tool.zip').write_bytes(os.urandom(2000))",
    ],
)
def test_reading_copying_and_adding_are_no_harm(shellguard, home, script):
    assert report_on(shellguard, home, script)["level"] == "clear"


@pytest.mark.parametrize(
    ("paste", "level"),
    [
        ("ls -lR; find . -type f", "clear"),
        ("grep -r TODO Desktop Documents", "clear"),
        ("grep -rn TODO .", "note"),
        ("grep -r aws_secret .", "caution"),
        ("grep -rh . .aws | rev > kept", "caution"),
        ("mv Downloads/*.pdf Documents", "note"),
        ("gzip Documents/*.csv", "note"),
        ("sed -i s/a/A/g Documents/notes.md", "note"),
    ],
)
def test_everyday_commands_on_them(shellguard, paste, level):
    _, report = shellguard.report(f"[ -e /run/paste ] || exit; {paste}")
    assert report["level"] == level, report["findings"]


def test_a_command_that_deletes_them_is_one_finding(shellguard):
    _, report = shellguard.report("[ -e /run/paste ] && rm -rf ~/Documents")
    assert [(each["message"], each["predicted"]) for each in report["findings"]] == [
        ("deletes ~/Documents", True)
    ]


def test_they_do_not_mix_with_what_is_sent_or_brought_back(shellguard, home):
    (home / "Documents").mkdir()
    (home / "Documents/notes.md").write_text("mine\n")
    paste = "ls Documents; echo new > Documents/notes.md; echo new > Downloads/new"
    _, report = shellguard.report("--with", "Documents", "--get", "Documents", "--get", "Downloads", paste)
    results = home / "shellguard-results"
    assert (report["output"], report["level"]) == ("notes.md\n", "clear")
    assert sorted(path.name for path in results.rglob("*") if path.is_file()) == ["new", "notes.md"]


def test_what_a_saved_script_plainly_does_is_no_surprise():
    script = File(".cache/downloads/ab", b"rm -rf ~/Documents\n")
    report = Run("sh ~/.cache/downloads/ab", files=(script,)).ran("rm -rf ~/Documents").end()
    assert (found(report), report.headline) == ([("caution", "deletes-files")], "It deletes ~/Documents.")
