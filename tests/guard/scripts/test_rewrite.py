"""The shells are the oracle: a rewritten paste does just what the paste did, and asks the site nothing."""

import io
import shutil
import subprocess
import tarfile

import pytest

from shellguard.analysis.text import Span
from shellguard.guard.scripts.plan import rewrite
from tests.guard.scripts.support import pinned, plan_of, scratch_path

SCRIPT = '#!/bin/sh\ntouch marker\necho "ran [$1|$2] [$CHANNEL] [$THROUGH]"\n'


def archive():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as tar:
        member = tarfile.TarInfo("setup.sh")
        member.size = len(SCRIPT)
        tar.addfile(member, io.BytesIO(SCRIPT.encode()))
    return packed.getvalue()


PAGES = {
    "/i.sh": SCRIPT,
    "/two.sh": "touch second\necho ran too\n",
    "/own.sh": "touch marker; echo ran $CHANNEL\n",
    "/i.py": "import sys\nopen('marker', 'w')\nprint('ran', sys.argv)\n",
    "/i.tgz": archive(),
}
EVERYWHERE = [
    "curl -fsSL URL/i.sh|sh",
    "wget -qO- URL/i.sh | sh",
    "wget -nv -O - URL/i.sh | bash",
    "wget --output-document=/dev/stdout -q URL/i.sh | bash -",
    "curl -fsSL URL/i.sh | sudo -E bash -s -- -y 'two words'",
    "curl -fsSL URL/i.sh | CHANNEL=beta sh",
    "CHANNEL=lost curl -fsSL URL/i.sh | sh",
    "sudo -u nobody curl -s URL/i.sh | sh",
    "timeout 60 curl -s --retry 3 --url URL/i.sh | env CHANNEL=x sh",
    "command curl -s 'URL/i.sh?v=1&w=2' 2>/dev/null | sh",
    "curl -s 2>/dev/null URL/i.sh | sh",
    "curl -s \\\n  -H 'Accept: text/plain' \\\n  URL/i.sh \\\n  | sh",
    'sh -c "$(curl -fsSL URL/i.sh)" name first',
    'CHANNEL=x bash -c "$(wget URL/i.sh -qO -)"',
    'eval "$(curl -s URL/own.sh)"',
    "curl -s URL/i.py | python3 - --flag",
    "curl -fsSL URL/i.sh -o get.sh && sh get.sh one",
    "curl -so 'my file' URL/i.sh; sh 'my file'",
    "curl -sogot URL/i.sh && sudo sh got",
    "curl -so ~/got.sh URL/i.sh && sh ~/got.sh",
    'curl -so "$HOME/got.sh" URL/i.sh && sh "$HOME/got.sh"',
    "curl -sO URL/i.sh && chmod +x i.sh && ./i.sh",
    "sudo curl -so got URL/i.sh && sh got",
    "curl -so got URL/i.sh > log 2>&1 && sh got",
    "curl -s URL/i.sh > got && sh got",
    "wget -q URL/i.sh && bash i.sh",
    "wget -qc URL/i.sh -O got && sh got",
    "wget -qc URL/i.sh -O - | sh",
    "curl -s URL/i.tgz | tar xzf - && sh setup.sh",
    "echo é; curl -s URL/i.sh | sh\nwget -qO- URL/two.sh | bash; echo done",
]
IN_BASH_AND_ZSH = [
    "bash <(curl -s URL/i.sh) one",
    "sh < <(curl -s URL/i.sh)",
    "CHANNEL=unexported; source <(curl -s URL/own.sh)",
    ". <(wget -qO- URL/own.sh)",
    'sh -c "`curl -s URL/i.sh`"',
    "\\curl -s URL/i.sh | sh",
    "(curl -s URL/i.sh || wget -qO- URL/i.sh) | sh",
    "curl -so got URL/i.sh || wget -qO got URL/i.sh; sh got",
    "if true; then curl -s URL/i.sh | sh; fi",
    'script=$(curl -s URL/i.sh); echo "$script" | sh',
    "set -C; touch got; curl -so got URL/i.sh; sh got",
    "cat() { echo mine; }; curl -s URL/i.sh | sh",
]
IN_FISH = [
    "curl -s URL/own.sh | source",
    "source (curl -s URL/own.sh | psub)",
    "bash (curl -s URL/i.sh | psub) one",
    "eval (curl -s URL/own.sh)",
    "true; and curl -s URL/i.sh | sh",
]
SPELLINGS = [
    *((shell, text) for shell in ("bash", "zsh") for text in EVERYWHERE + IN_BASH_AND_ZSH),
    *(("fish", text) for text in EVERYWHERE + IN_FISH),
    ("zsh", "sh =(curl -s URL/i.sh)"),
]


@pytest.fixture
def outcome(home, tmp_path):
    environment = {"PATH": scratch_path(tmp_path / "bin"), "HOME": str(home), "LANG": "C.UTF-8"}

    def run(shell, text):
        (folder := tmp_path / "work").mkdir()
        flags = {"bash": [], "zsh": ["-f"], "fish": ["--no-config"]}[shell]
        done = subprocess.run(
            [shell, *flags, "-c", text],
            cwd=folder,
            env=environment,
            capture_output=True,
            timeout=120,
            check=False,
        )
        files = {path.name: (path.read_bytes(), path.stat().st_mode) for path in folder.iterdir()}
        shutil.rmtree(folder)
        (home / "got.sh").unlink(missing_ok=True)
        return done.returncode, done.stdout, files

    return run


@pytest.mark.parametrize(("shell", "text"), SPELLINGS)
def test_it_does_what_the_paste_did_without_the_site(site, outcome, shell, text):
    site.pages.update(PAGES)
    text = text.replace("URL", site.url)
    status, output, files = expected = outcome(shell, text)
    assert status == 0 and b"ran" in output and "marker" in files
    site.requests.clear()
    paste = pinned(text, shell)
    fetched = site.paths
    assert not paste.unpinned and len(fetched) == len(set(fetched))
    assert outcome(shell, paste.here().text) == expected
    assert site.paths == fetched


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize("inside_home", [True, False])
def test_any_state_folder_stays_one_word(site, outcome, home, tmp_path, monkeypatch, shell, inside_home):
    monkeypatch.setenv("XDG_STATE_HOME", str((home if inside_home else tmp_path) / "it's a \\ $x (y) é*"))
    site.pages.update(PAGES)
    assert "marker" in outcome(shell, pinned(f"curl {site.url}/i.sh | sh", shell).here().text)[2]


def test_what_wget_would_not_overwrite_is_not_overwritten(site, outcome):
    site.pages.update(PAGES)
    line = pinned(f"echo mine > i.sh; wget -q {site.url}/i.sh && sh i.sh").here().text
    status, _, files = outcome("bash", line)
    assert status != 0 and list(files) == ["i.sh"] and files["i.sh"][0] == b"mine\n"


def test_a_job_carries_the_copy_and_nothing_of_this_machine(site, home, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    site.pages.update(PAGES)
    job = pinned(f"curl '{site.url}/i.sh?key=private' | sh").job()
    job.check()
    [file] = job.files
    assert file.data == SCRIPT.encode()
    assert job.text == f"command cat ~/{file.path} | sh"


def test_marks_follow_the_text():
    text = "one; curl a.invalid | sh; two; wget -O- b.invalid | sh; three"
    plan = plan_of(text)
    line = rewrite(plan, zip(plan.downloads, ["/a/long/path/to/it", "/b"], strict=True))
    moved = {
        part: line.text[slice(*line.span_of(Span(text.index(part), text.index(part) + len(part))))]
        for part in ("one", "two", "three", "b.invalid", "a.invalid | sh")
    }
    assert moved == {
        "one": "one",
        "two": "two",
        "three": "three",
        "b.invalid": "command cat /b",
        "a.invalid | sh": "command cat /a/long/path/to/it | sh",
    }
