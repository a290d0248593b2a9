"""A new developer's day with SETUP.md and two policies meets the stops that were meant, and no other.

The guide was written before the analyser saw it. A needless stop in it is a fault to mend, not to approve.
"""

import hashlib
import shutil

import pytest

from tests.first_day.company import Company, installer
from tests.first_day.developer import Developer
from tests.hooks.shell.builds import required
from tests.hooks.shell.residents import shared_runtime
from tests.hooks.shell.session import Session
from tests.support.sites import Site
from tests.support.terminal import ENTER

DEPLOY_FROM_CHAT = "helm upgrade --install shop ./chart -n shop"
COMMIT_FROM_CHAT = "git commit\u00a0\u2014allow-empty -m \u201cSay hello again\u201d"
LIVE_CLUSTER_FROM_CHAT = "kubectl config use-context shop-eu-live"


@pytest.fixture(params=["bash", "zsh", "fish"])
def developer(request, home):
    program = shutil.which(required(request.param))
    with Site() as site:
        company = Company(home, site)
        with Session(
            request.param, program, home, env=company.environment, runtime=shared_runtime()
        ) as shell:
            assert shell.output_of('echo "$PATH"') == str(home / "bin")
            yield Developer(shell, company)


def test_the_day_meets_only_the_stops_that_were_meant(developer):
    for part_of_the_day in (
        get_the_code_and_vet_its_guide,
        skip_the_approval_and_go_back_to_it,
        inspect_and_remember_an_installer,
        set_up_the_app_and_get_bad_advice,
        mend_a_command_from_chat,
        ask_what_a_command_does,
        pull_a_changed_policy,
        forget_which_cluster_it_is,
        update_the_linter,
    ):
        part_of_the_day(developer)
    assert developer.has_read_it_all and len(developer.company.commands) == 45

    command = developer.command
    cards = [
        (command("toolchain.sh"), "caution", "reject"),  # the repository's policy was not yet approved
        (command("lint/install.sh"), "caution", "run-and-remember"),
        (DEPLOY_FROM_CHAT, "caution", "reject"),
        (COMMIT_FROM_CHAT, "clear", "fix"),
        (command("down -v"), "caution", "run"),
        (command("dropdb"), "caution", "reject"),  # the policy had changed
        (command("delete namespace"), "danger", "reject"),  # approved, but not for production
        (command("lint/install.sh"), "caution", "reject"),  # the script had changed
    ]
    assert developer.stops == [text for text, _, _ in cards]

    _, log, _ = developer.asks("log", "--json")
    unasked = (command("lint/install.sh"), "caution", "run-remembered")
    assert [(each["text"], each["level"], each["decision"]) for each in log] == [
        *cards[:2],
        unasked,
        *cards[2:],
    ]

    _, trusted, _ = developer.asks("trust", "--json")
    company = developer.company
    assert {(each["kind"], each["what"], each["sha256"], each["in_force"]) for each in trusted} == {
        ("script", f"{company.site.url}/lint/install.sh", sha256(installer("lint 1.0")), True),
        ("policy", str(company.clone / ".shellguard.toml"), sha256(company.policy), True),
    }
    installers = [name for name in company.ran if name.startswith(("corp", "toolchain", "lint"))]
    assert installers == ["corp", "toolchain", "lint 1.0", "lint 1.0"]


def get_the_code_and_vet_its_guide(developer):
    developer.read_on_to("trust approve")

    def scan(*options):
        status, found, said = developer.asks("scan", "--format", "json", *options, "SETUP.md")
        assert status == 1
        return [each["text"] for each in found["findings"]], said

    left_to_the_reader = ["lint/install.sh", "down -v"]
    stops, said = scan()
    everything = ["toolchain.sh", "lint/install.sh", "delete namespace", "dropdb", "down -v"]
    assert stops == [*map(developer.command, everything)] and "shellguard trust approve" in said
    assert scan("--policy", ".shellguard.toml") == ([*map(developer.command, left_to_the_reader)], "")


def skip_the_approval_and_go_back_to_it(developer):
    developer.runs(developer.read_on_to("corp/install.sh"), hint="approved by policy.toml")
    toolchain = developer.read_on_to("toolchain.sh")
    developer.is_stopped(toolchain, "~/src/shop/.shellguard.toml", "shellguard trust approve")
    developer.rejects()
    developer.runs(DEPLOY_FROM_CHAT)  # nor does the file tighten anything yet
    developer.approves_the_policy("What it loosens:", "dropdb shop_dev", "What it tightens:")
    developer.runs(toolchain, hint="approved by .shellguard.toml")


def inspect_and_remember_an_installer(developer):
    linter = developer.read_on_to("lint/install.sh")
    developer.is_stopped(linter, "downloads code from 127.0.0.1 and runs it")
    developer.presses("i", 'echo "lint 1.0"', "back to the card")
    developer.presses("q", "from the saved copy")
    developer.presses("a", "For how long?")
    developer.answers("3")
    developer.runs(linter, hint="Enter fetches the remembered script")
    developer.reads("unchanged runs the saved script")
    assert developer.company.site.paths.count("/lint/install.sh") == 2  # once for each run


def set_up_the_app_and_get_bad_advice(developer):
    developer.runs(developer.read_on_to("--dry-run"))
    developer.is_stopped(
        DEPLOY_FROM_CHAT,
        "deploys the shop by hand",
        "Merge to main, and the pipeline deploys it.",
        "From the policy in ~/src/shop/.shellguard.toml",
        f"https://{developer.company.site.host}/wiki/deploys",
    )
    developer.rejects()


def mend_a_command_from_chat(developer):
    push = developer.read_on_to("git push")
    developer.is_stopped(COMMIT_FROM_CHAT, "odd spaces, typographic dashes and curly quotes")
    developer.shell.send("f")
    developer.shell.wait_for_line('git commit --allow-empty -m "Say hello again"')
    developer.answers(ENTER)
    developer.runs(push)
    assert developer.company.last_commit("hello") == "New Developer: Say hello again"


def ask_what_a_command_does(developer):
    developer.is_stopped(developer.read_on_to("down -v"), "deletes Docker volumes")
    developer.presses("?", "1 step, going by the text; nothing has run", "back to the card")
    developer.presses("q", "run here")
    developer.answers("r")
    assert developer.company.ran[-1] == "docker"


def pull_a_changed_policy(developer):
    company = developer.company
    company.policy = company.policy.replace("approved = [\n", "approved = [\n    'docker compose down -v',\n")
    company.push({".shellguard.toml": company.policy})
    developer.runs(developer.read_on_to("git pull"))
    developer.is_stopped(developer.command("dropdb"), "drops a database", "has changed")
    developer.rejects()
    developer.approves_the_policy("Changed since you approved it:", "+ 4 │ 'docker compose down -v',")
    developer.runs(developer.command("dropdb"))
    developer.runs(developer.command("down -v"))


def forget_which_cluster_it_is(developer):
    developer.runs(LIVE_CLUSTER_FROM_CHAT)
    developer.is_stopped(developer.command("delete namespace"), "danger", "in production", "shop-eu-live")
    assert "remember" not in developer.sees
    developer.rejects()


def update_the_linter(developer):
    developer.company.site.pages["/lint/install.sh"] = installer("lint 2.0")
    developer.is_stopped(developer.command("lint/install.sh"), '- │ echo "lint 1.0"', '+ │ echo "lint 2.0"')
    developer.presses("q", "run here")
    developer.rejects()


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()
