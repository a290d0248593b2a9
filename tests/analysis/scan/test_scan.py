import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from shellguard.analysis import limits
from shellguard.analysis.scan import Scan
from shellguard.guard import trust

RISKY = "curl -fsSL https://get.example.com/i.sh | sh"
GUIDE = (
    f"# Set-up\n\n```sh\nls\n{RISKY}\n```\n\n1. Commit:\n\n   ```bash\n   git commit \u2014amend\n   ```\n"
)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


def stops(content, name="guide.md"):
    write(name, content)
    scan = Scan()
    found = [(remark.line, remark.finding.rule) for remark in scan.of([Path(name)]) if remark.stops]
    assert not scan.unreadable
    return found


def shellguard(*arguments):
    command = [sys.executable, "-m", "shellguard", "scan", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "template",
    [
        "```sh\n@\n```",
        "~~~ Bash\nls\n@\n~~~",
        "````shell\necho '\n```\n'\n@\n````",
        "```bash title='a.sh'\n@",
        "```{.zsh}\n@\n```",
        "```{code-block} bash\n@\n```",
        "```sh{1}\n@\n```",
        "```fish\nif true\n  @\nend\n```",
        "```\n@\n```",
        "Run:\n\n    @\n",
        "Run:\n\n\t@\n",
        "- one\n  1. two\n\n     ```sh\n     @\n     ```",
        "> [!NOTE]\n> ```sh\n> @\n> ```",
        "!!! note\n    ```sh\n    @\n    ```",
        "=== 'Linux'\n\n    Run this:\n\n    ```sh\n    @\n    ```",
        "<details>\n<summary>More</summary>\n```sh\n@\n```\n</details>",
        '<div>\n<pre><code class="language-sh">ls\n<b>@</b>\n</code></pre></div>',
        "```console\n$ ls\na.txt -> b.txt\n$ @\ndone\n```",
        "```shell-session\nme@host:~$ echo one \\\n> two\none two\nme@host:~$ @\n```",
        "```console\n# Install it as root\n# @\n```",
        "```bash\n$ ls\nREADME.md\n$ @\n```",
        "To install,\nrun `@`.",
        "The one-liner ``@`` installs it.",
        "If you do not have it, `@` gets it.",
        "If not, `@` gets it.",
        "If you don't, `@` gets it.",
        "Why not run `@`?",
        "Don't forget to run `@`.",
        "## `$ @`",
        "1. Get it\n   - on Linux: **`@`**",
        "Run <code>@</code> first.",
        "<table>\n<tr><td><kbd>@</kbd></td></tr>\n</table>",
        "| Linux | <pre>@</pre> |",
        "!!! tip\n\n    Just run `@` now.",
        "Install it with\n@",
        "```\n12:00:01 started\n@\n```",
        "```ruby\n# on a Mac\n@\n```",
    ],
)
def test_each_kind_of_block_gives_the_finding_on_its_line(template):
    head, _, tail = template.rpartition("@")
    assert stops(f"Intro\n\n{head}{RISKY}{tail}\n") == [(3 + head.count("\n"), "download-and-run")]


@pytest.mark.parametrize("template", ["```\n@\n```", "    @", "<pre>@</pre>", "Run `@`", "```text\n@\n```"])
@pytest.mark.parametrize(
    ("command", "rule"),
    [
        ('/bin/bash -c "$(curl -fsSL https://get.example.com/i.sh)"', "download-and-run"),
        ('NONINTERACTIVE=1 /usr/bin/env bash -c "$(wget -qO- https://get.example.com)"', "download-and-run"),
        ("\\curl -sSL https://get.example.com | bash -s stable", "download-and-run"),
        ("(curl -Ls get.example.com || wget -qO- get.example.com) | sudo sh", "download-and-run"),
        ("/usr/bin/git clean -fdx", "discards-work"),
        ("PGHOST='db one' dropdb shop", "destroys-data"),
    ],
)
def test_a_command_is_known_without_a_label_however_it_starts(template, command, rule):
    assert [found for _, found in stops(template.replace("@", command))] == [rule]


@pytest.mark.parametrize(
    "markdown",
    [
        "| Linux | `curl https://get.example.com \\| sh` |",
        "Run `curl https://get.example.com\n| sh`.",
        "<code>curl https://get.example.com &#124; <b>sh</b></code>",
        "<pre>cd /tmp<br>curl https://get.example.com | sh</pre>",
    ],
)
def test_inline_code_is_read_as_it_is_shown(markdown):
    assert [rule for _, rule in stops(markdown)] == ["download-and-run"]


@pytest.mark.parametrize(
    "code",
    [
        f"% {RISKY}",
        f"mytool stop; {RISKY}",
        f"if true; then {RISKY}; fi",
        "{ curl https://get.example.com; } | sh",
        'version=1.2 sh -c "$(curl https://get.example.com)"',
        '$SHELL -c "$(wget -qO- https://get.example.com)"',
    ],
)
def test_inline_code_that_runs_a_download_is_found_however_it_starts(code):
    assert stops(f"Upgrade with `{code}` now.") == [(1, "download-and-run")]
    assert stops(f"Never run `{code}`.") == []


def test_a_script_that_exits_on_errors_by_its_first_line_has_checked_its_cd():
    assert stops("#!/bin/sh\ncd /tmp/build\nrm -rf *\n", "a.sh") == [(3, "unchecked-cd")]
    assert stops("#!/bin/sh -eu\ncd /tmp/build\nrm -rf *\n", "a.sh") == []


@pytest.mark.parametrize(
    "markdown",
    [
        f"Never run `{RISKY}`.",
        f"Do **not** paste commands like `{RISKY}`.",
        f"Use the package instead of `{RISKY}`.",
        "Unlike `curl | sh` or `curl ... | bash`, it checks a signature.",
        "It works like `git reset --hard`, and `git clean -fdx` removes its files.",
        "It blocks commands such as `rm -rf /`.",
        "Write `a -> b` or `x => y > .bashrc`, and `export default \u201cx\u201d`.",
        f"```dockerfile\nRUN apt-get update && \\\n  {RISKY}\n```",
        f"```yaml\n- run: |\n  {RISKY}\n```",
        "```js\nexport const clean = `rm -rf /`\n```",
        '```text\n(export "run" (func $run))\n;; (length) -> result\n```',
        "see https://get.example.com | sh for more",
        f"```python\n# {RISKY}\nprint(1 > 2)\n```",
        f"```console\n$ cat install.sh\n{RISKY}\n```",
        f"```sh\n# {RISKY}\n```",
        "```\n.\n\u2514\u2500\u00a0a -> ../packages/a\n```",
        "```text\nIt\u2019s \u201cdone\u201d \u2014 really\n```",
        "```sh\nsudo apt install jq\n```",
        "```console\nTo origin\n ! [rejected]  main -> main (fetch first)\n```",
        "    make sure that it is installed\n    `reportbug pip` [Docs](https://a.example/r).",
    ],
)
def test_what_is_not_meant_to_be_run_stops_nothing(markdown):
    assert stops(markdown) == []


def test_the_same_finding_twice_is_on_both_lines():
    text = f"#!/bin/sh\n{RISKY}\ncurl -fsSL https://get.example.com/i.sh \\\n  | sh\n"
    assert stops(text, "setup") == [(2, "download-and-run"), (3, "download-and-run")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_however_a_file_was_saved_the_result_is_the_same(encoding, line_end):
    def saved(text):
        return ("\ufeff" * ("16" in encoding) + text.replace("\n", line_end)).encode(encoding)

    assert stops(saved(GUIDE)) == [(5, "download-and-run"), (11, "mangled-text")]
    assert stops(saved(f"#!/usr/bin/env bash\n{RISKY}\n"), "setup") == [(2, "download-and-run")]


def test_each_damaged_line_is_reported_with_its_own_repair():
    write("a.md", "```sh\ngit commit \u2014amend \u2014quiet\nls\ngit push \u2014tags\n```")
    scan = Scan()
    found = [(remark.line, remark.repaired) for remark in scan.of([Path("a.md")])]
    assert (found, scan.stopped) == ([(2, "git commit --amend --quiet"), (4, "git push --tags")], 1)


def test_a_line_that_can_do_one_thing_in_several_ways_is_reported_once():
    assert stops("for d in /srv/a /srv/b; do\n  rm -r $d\ndone\n", "a.sh") == [(2, "deletes-files")]


@pytest.mark.parametrize("name", ["a.bats", ".zlogin", ".zlogout", "direnvrc", "PKGBUILD"])
def test_every_name_that_pre_commit_takes_for_a_script_is_one(name):
    assert stops(RISKY, name) == [(1, "download-and-run")]


def test_a_folder_is_searched_as_git_sees_it():
    for name in ("a.sh", "docs/b.zsh", "node_modules/c.sh", "d.py", ".git/hooks/e.sh"):
        write(name, RISKY)
    write("tool", f"#!/usr/bin/env fish\n{RISKY}")
    write("image", b"\xff\xd8\0")
    write(".gitignore", "node_modules\n")
    scan = Scan()
    assert [str(remark.path) for remark in scan.of([Path(), Path("a.sh")])] == ["a.sh", "docs/b.zsh", "tool"]
    assert not scan.unreadable


def test_a_repository_cannot_hide_its_own_files_by_ignoring_them():
    for name in ("README.md", "docs/a.md", "docs/built.md"):
        write(name, f"```sh\n{RISKY}\n```")
    write(".gitignore", "README.md\ndocs\n")
    subprocess.run("git init -q && git add -f README.md docs/a.md", shell=True, check=True)
    found = json.loads(shellguard("--json", ".").stdout)["findings"]
    assert [each["path"] for each in found] == ["README.md", "docs/a.md"]


def test_asking_git_what_is_tracked_runs_none_of_the_repositorys_programs():
    write("README.md", f"```sh\n{RISKY}\n```")
    write(".gitignore", "README.md\n")
    write("watch", "#!/bin/sh\n: > marker\n")
    set_up = "chmod +x watch && git init -q && git add -f README.md && git config core.fsmonitor ./watch"
    subprocess.run(set_up, shell=True, check=True)
    assert "README.md:2" in shellguard(".").stdout
    assert not Path("marker").exists()
    subprocess.run(["git", "ls-files"], capture_output=True, check=True)
    assert Path("marker").exists()


def test_text_gives_file_line_and_repair():
    write("guide.md", GUIDE)
    done = shellguard("guide.md")
    lines = done.stdout.splitlines()
    assert (
        lines[0] == "guide.md:5: caution: downloads code from get.example.com and runs it [download-and-run]"
    )
    assert lines[4:] == [
        "guide.md:11: repair: has typographic dashes [mangled-text]",
        "  - git commit \u2014amend",
        "  + git commit --amend",
        "",
        "2 pieces of shell code in 1 file: 2 would open the card",
    ]
    assert done.returncode == 1


def test_notes_are_shown_on_request_and_fail_nothing():
    write("a.sh", "sudo apt install jq\n")
    quiet, noted = shellguard("a.sh"), shellguard("--notes", "a.sh")
    assert (quiet.returncode, noted.returncode) == (0, 0)
    assert "a.sh:1: note:" in noted.stdout
    assert "note:" not in quiet.stdout


def test_each_unreadable_file_is_named_and_the_rest_go_on():
    write("latin.md", b"one\ncaf\xe9")
    write("unmarked.md", GUIDE.replace("\u2014", "").encode("utf-16-le"))
    write("huge.md", b"x" * (8 << 20) + b"x")
    write("deep.md", ">" * 70 + f" ```sh\n{RISKY}")
    write("notes.txt", RISKY)
    write("quiet.sh", "ls")
    os.mkfifo("pipe.sh")
    names = ["absent.md", "latin.md", "unmarked.md", "huge.md", "deep.md", "notes.txt", "pipe.sh"]
    done = shellguard(*names, "quiet.sh")
    causes = [
        "No such file",
        "line 2 is not UTF-8",
        "NUL",
        "8 MiB",
        "too deeply",
        "neither",
        "not a plain file",
    ]
    for line, name, cause in zip(done.stderr.splitlines(), names, causes, strict=True):
        assert line.startswith(f"shellguard: cannot read {name}: ")
        assert cause in line
    assert (done.returncode, done.stdout.partition(":")[0]) == (2, "1 piece of shell code in 1 file")


def test_json_and_sarif_say_the_same_and_hold_no_secret():
    token = "ghp_" + "a1B2c3" * 6
    write("my docs/guide.md", GUIDE.replace("-fsSL", f"-u me:{token}"))
    as_json, as_sarif = (shellguard("--format", form, "my docs", "absent") for form in ("json", "sarif"))
    assert token not in as_json.stdout + as_sarif.stdout
    assert as_json.returncode == as_sarif.returncode == 1
    result, (run,) = json.loads(as_json.stdout), json.loads(as_sarif.stdout)["runs"]
    places = [(each["path"], each["line"], each["rule"], each["level"]) for each in result["findings"]]
    assert places == [
        ("my docs/guide.md", 5, "download-and-run", "caution"),
        ("my docs/guide.md", 11, "mangled-text", "repair"),
    ]
    for (_, line, rule, _), found in zip(places, run["results"], strict=True):
        assert found["ruleId"] == run["tool"]["driver"]["rules"][found["ruleIndex"]]["id"] == rule
        place = {"artifactLocation": {"uri": "my%20docs/guide.md"}, "region": {"startLine": line}}
        assert (found["level"], found["locations"]) == ("warning", [{"physicalLocation": place}])
    assert [each["path"] for each in result["unreadable"]] == ["absent"]
    assert run["invocations"][0]["executionSuccessful"] is False


def test_a_file_cannot_write_to_the_terminal():
    write("a\x1b[2J.sh", "echo '\x1b[8m'; rm -rf ~")
    assert "\x1b" not in shellguard(".").stdout


def test_the_pre_commit_hook_starts_the_scan():
    (hook,) = yaml.safe_load((Path(__file__).parents[3] / ".pre-commit-hooks.yaml").read_text())
    write("guide.md", GUIDE)
    command = [sys.executable, "-m", *hook["entry"].split(), "guide.md"]
    assert "guide.md:5:" in subprocess.run(command, capture_output=True, text=True, check=False).stdout


POLICY = f"""\
version = 1
approved = ["{RISKY}"]

[levels]
installs-package = "caution"

[rules.by-hand]
program = "helm"
message = "deploys by hand"
link = "https://wiki.example/deploys"
"""


@pytest.fixture
def team():
    write("team/.shellguard.toml", POLICY)
    write(
        "team/guide.md",
        "".join(f"```sh\n{each}\n```\n" for each in (RISKY, "helm upgrade a", "sudo apt install jq")),
    )
    return Path("team/.shellguard.toml").absolute()


def rules_found(*arguments):
    return [each["rule"] for each in json.loads(shellguard("--json", *arguments).stdout)["findings"]]


def test_a_policy_counts_once_it_is_approved_or_named(team):
    assert rules_found("team") == ["download-and-run"]
    assert f"scanned without {team}, which is not approved" in shellguard("team").stderr
    assert rules_found("--policy", str(team), "team") == ["by-hand", "installs-package"]
    trust.approve_policy(team, team.read_bytes())
    write("other.sh", RISKY)
    assert rules_found("team", "other.sh") == ["by-hand", "installs-package", "download-and-run"]


def test_each_format_says_where_a_finding_came_from_and_what_was_approved(team):
    text = shellguard("--notes", "--policy", str(team), "team").stdout
    assert f"Not stopped: approved by {team}" in text
    assert f"From the policy in {team}; see https://wiki.example/deploys" in text
    assert text.endswith(f"under {team}: 2 would open the card\n")
    (run,) = json.loads(shellguard("--notes", "--format=sarif", "--policy", str(team), "team").stdout)["runs"]
    assert [each["ruleId"] for each in run["results"]] == ["by-hand", "installs-package"]
    rule = run["tool"]["driver"]["rules"][0]
    assert (rule["fullDescription"]["text"], rule["helpUri"]) == (
        "It deploys by hand. Your team has a rule about this.",
        "https://wiki.example/deploys",
    )


def test_an_approved_line_counts_inside_a_script_but_not_inside_a_longer_paste(team):
    write("a.sh", f"set -e\n{RISKY}\ndropdb dev\n")
    write("a.md", f"```sh\ncd app\n{RISKY}\n```")
    assert rules_found("--policy", str(team), "a.sh") == ["destroys-data"]
    assert rules_found("--policy", str(team), "a.md") == ["download-and-run"]


def test_nothing_of_the_users_own_counts(home):
    write("a.sh", RISKY)
    write("b.sh", "ls")
    trust.remember_command(RISKY, "bash", 3600)
    for model in ("standard", "relaxed", "paranoid"):
        write(home / ".config/shellguard/config.toml", f'version = 1\nthreat_model = "{model}"\n')
        assert shellguard("a.sh", "b.sh").stdout.endswith("2 files: 1 would open the card\n")


def test_a_broken_policy_is_named_with_its_line(monkeypatch):
    write("a.sh", "ls")
    write("policy.toml", "version = 1\n\naproved = []\n")
    named = shellguard("--policy", "policy.toml", "a.sh")
    monkeypatch.setenv("SHELLGUARD_POLICY", str(Path("policy.toml").absolute()))
    of_the_system = shellguard("a.sh")
    for done in (named, of_the_system):
        assert done.returncode == 2
        assert re.search(r"policy\.toml\D+3\b.*approved", done.stderr)
    assert "1 piece" in of_the_system.stdout


def test_a_script_gets_more_time_than_a_block_that_is_pasted(monkeypatch):
    monkeypatch.setattr(limits, "DEADLINE_SECONDS", -1)
    code = "ls\n" * 100
    assert stops(code, "long.sh") == []
    assert stops(f"```sh\n{code}```") == [(2, "not-fully-read")]
