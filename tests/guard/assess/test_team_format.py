"""What a file may say, how a fault is reported, and the summary for whoever approves it."""

import re
from pathlib import Path

import pytest

from shellguard.files import SettingsError
from shellguard.guard.settings import load_settings
from shellguard.guard.team.policy_file import parse_policy
from shellguard.guard.team.summary import review
from tests.box.test_settings import AS_SAVED
from tests.guard.assess.support import (
    DANGER,
    INSTALLER,
    NOTE,
    approve,
    assess,
    cloned,
    configure,
    found,
    system,
)

MANUAL = (Path(__file__).parents[3] / "docs/teams.md").read_text()
EXAMPLE, LOCKS = re.findall(r"```toml\nversion = 1\n(.*?)```", MANUAL, re.DOTALL)
RULE = '[rules.ours]\nprogram = "helm"\nmessage = "deploys"\n'


@pytest.mark.parametrize("encode", AS_SAVED.values(), ids=AS_SAVED)
def test_the_manuals_example_works_however_it_was_saved(encode):
    path = cloned(EXAMPLE)
    path.write_bytes(encode(path.read_text()))
    approve(path)
    assert found("helm -n shop upgrade web .") == [("deploy-by-hand", "caution")]
    assert found("helm -n shop upgrade web . --dry-run") == found("sudo apt-get install jq") == []
    assert assess(NOTE).stop
    assert assess("dropdb shop_dev").excuse == f"approved by {path}"


def test_the_manuals_example_in_plain_words():
    path = cloned(EXAMPLE)
    assert review(".shellguard.toml") == (
        str(path),
        path.read_bytes(),
        (
            "Lowers installs-package from note to clear, so ShellGuard says nothing of it. "
            "Its install scripts run on this machine.",
            "Lets `curl -fsSL https://tools.example.com/setup.sh | sh` run unasked: "
            "it downloads code from tools.example.com and runs it. "
            "It has no sha256, so the script can become anything.",
            f"Lets `dropdb shop_dev` run unasked: it {assess('dropdb shop_dev').findings[0].message}.",
            "Takes these npm packages for the team's own, so they are not questioned or looked up: @shop/*",
            "Takes these pypi packages for the team's own, so they are not questioned or looked up: shop-*",
            "Proposes the runner https://runner.example.com. "
            "Nothing is sent there until you add it yourself.",
        ),
        (
            "Raises runs-package from note to caution, so ShellGuard opens the card.",
            "Adds deploy-by-hand, a caution on `helm install|upgrade -n=shop|--namespace=shop`, "
            "except with `--dry-run`: deploys the shop by hand",
            "Marks as production: shop-*-live, 123456789012",
        ),
        (),
    )


def test_the_summary_says_what_will_not_happen():
    system(LOCKS)
    levels = 'levels = {download-and-run = "note", fork-bomb = "note"}'
    summary = review(cloned(f"approved = ['{INSTALLER}', '{DANGER}']\n{levels}"))
    assert summary.loosens == ()
    assert summary.ignored == (
        "download-and-run stays a caution: the system's policy locks it.",
        "fork-bomb stays a danger: only the system's policy can lower one.",
        f"`{INSTALLER}` still stops: it downloads code from get.example.com and runs it, "
        "which is locked by the system's policy.",
        f"`{DANGER}` still stops: it runs code hidden by base64, which is never approved.",
    )


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("aproved = []", 2, "unknown key aproved. Did you mean approved?"),
        ("\n[level]", 3, "Did you mean levels?"),
        ('approved = "ls"', 2, "approved must be a list"),
        ("approved = [\n  'ls', # ]\n\n  3,\n]", 5, "item 2 of approved must be text"),
        ("approved = ['''\n]\"\n''',\n\"ls\\u200b\"]", 5, "item 2 of approved has hidden characters"),
        ('approved = ["ls\\u001b[2K"]', 2, "has hidden characters"),
        ("approved = ['sudo \\']", 2, "not a whole command"),
        ('approved = [" "]', 2, "not a whole command"),
        ('[levels]\n# download-run\ndownload-run = "note"', 4, "Did you mean download-and-run?"),
        ('[levels]\nzzz = "note"', 3, "`shellguard rules` lists them"),
        ('[levels]\ndiscards-work = "Cauton"', 3, "Did you mean caution?"),
        ("[levels]\ndiscards-work = false", 3, 'must be "clear", "note", "caution" or "danger"'),
        ('levels.not-fully-read = "note"', 2, "cannot be lowered"),
        ('threat_model = "relaxed"', 2, "only the system's policy can set threat_model"),
        ("locked = []", 2, "only the system's policy can set locked"),
        ('production = ["a",\n"-"]', 3, "item 2 of production has no letter"),
        ('link = "javascript:x"', 2, "link must be an https:// address"),
        ('runner = "http://runner.example.com"', 2, "runner must be"),
        ('runner = "https://me:secret@runner.example.com"', 2, "runner must be"),
        ('runner = "https://runner.example.com/$(id)"', 2, "runner must be"),
        ('runner = "ssh://-oProxyCommand=id"', 2, "runner must be"),
        ('runner = "https://runn\u0435r.example.com"', 2, "runner must be"),
        (RULE + "argumnts = []", 5, "unknown key rules.ours.argumnts. Did you mean arguments?"),
        (RULE + "approved = []", 5, "It belongs above the first [table]"),
        (RULE + 'level = "clear"', 5, 'must be "note", "caution" or "danger"'),
        (RULE + 'arguments = ["-n shop"]', 5, "item 1 of rules.ours.arguments is more than one argument"),
        (RULE + 'arguments = ["-n\u00a0shop"]', 5, "is more than one argument"),
        (RULE + 'unless = ["a | b"]', 5, "a space beside one"),
        (RULE + 'advice = "a\\u001b[2K"', 5, "visible characters"),
        (RULE + RULE.replace("ours", "more").replace("helm", "helm install"), 6, "must be a name alone"),
        ('\n[rules.ours]\nprogram = "helm"', 3, "[rules.ours] has no message"),
        ("[rules.discards-work]", 2, "Its level is set under [levels]"),
        ('[rules."A b"]', 2, "cannot be a rule's id"),
        ('[rules]\nprogram = "helm"', 3, "write [rules.ID]"),
    ],
)
def test_a_fault_has_its_file_line_and_cause(text, line, cause):
    path = cloned(text)
    with pytest.raises(SettingsError) as raised:
        review(path)
    assert str(raised.value).startswith(f"{path}: line {line}: ")
    assert cause in str(raised.value)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"version = 2\nnew = 1", "line 1: version 2 needs a newer ShellGuard"),
        (b"approved = []", "line 1: the file must start with"),
        (b"version = 1\n\n[levels", "at end of document"),
        (b"version = 1\n# caf\xe9", "line 2 is not UTF-8"),
        (b"version = 1\nlocked = ['threat-model']", "line 2: .* Did you mean threat_model"),
        (b"version = 1\nlocked = ['download-run']", "Did you mean download-and-run"),
        pytest.param(b"a = " + b"[" * 100_000, "nest too deeply", id="deep"),
        pytest.param(b"version = " + b"9" * 100_000, "digits", id="long number"),
        pytest.param(b"version = 1\n" + b"k" * 100_000 + b" = 1", "unknown key k{60}…", id="long key"),
    ],
)
def test_faults_of_a_whole_file(content, cause):
    with pytest.raises(SettingsError, match=f"^policy.toml: .*{cause}"):
        parse_policy(content, "policy.toml", is_system=True)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('guard = "al"', 'line 2: guard must be "pastes" or "all". Did you mean all?'),
        ('default_runner = "locl"', "line 2: .* Did you mean local?"),
        ('[runners."a.b"]\n\nkind = "kubernets"', "line 4: .* Did you mean kubernetes?"),
        ('[runners.a]\nkind = "e2b"\n[runners.a.network]\nreech = ""', "line 5: .* Did you mean reach?"),
        ("[limits]\nseconds = 1\nprocesses = 0", "line 4: limits.processes must be from"),
    ],
)
def test_the_users_settings_are_held_to_the_same(text, fault):
    configure(text)
    with pytest.raises(SettingsError, match=f"config.toml: {fault}"):
        load_settings()


@pytest.mark.parametrize(
    ("line", "name"),
    [("link =\u00a0'x'", "no-break space"), ("link = \u201cx\u201d", "left double quotation mark")],
)
def test_a_character_from_a_web_page_is_named(line, name):
    with pytest.raises(SettingsError, match=f"line 2.*{name}"):
        parse_policy(f"version = 1\n{line}\n".encode(), "policy.toml")
