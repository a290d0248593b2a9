"""However a caution comes to be waved through, in production it is a danger."""

import threading

import pytest

from shellguard.analysis.place import Place
from shellguard.analysis.verdict import Level
from shellguard.guard import assess as guard
from shellguard.guard import trust
from shellguard.guard.machine import LOOK_VARIABLE
from shellguard.guard.machine.targets.tool_files import ToolFiles
from shellguard.guard.trust.repeatable import local_code
from tests.guard.assess.support import (
    DELETE,
    RESET,
    approved,
    assess,
    configure,
    remember,
    switch_context,
    system,
)


def remember_here(text):
    """As the card does, so for the target that it names."""
    trust.remember_command(text, "bash", 3600, local_code=local_code(assess(text)))


EXCUSES = {
    "relaxed": lambda: configure('threat_model = "relaxed"'),
    "remembered": lambda: remember_here(DELETE),
    "approved": lambda: approved(f"approved = ['{DELETE}']"),
    "approved by the system": lambda: system(f"approved = ['{DELETE}']"),
    "lowered": lambda: approved('levels.destroys-infrastructure = "note"'),
    "off": lambda: system('levels.destroys-infrastructure = "clear"'),
}
each_excuse = pytest.mark.parametrize("excuse", EXCUSES.values(), ids=EXCUSES)
APPLY = '[rules.by-hand]\nprogram = "kubectl"\narguments = ["apply"]\nmessage = "deploys by hand"'
SET_IMAGE = "kubectl set image deploy/web web=shop:2"


@pytest.fixture
def hung_disk(monkeypatch):
    release, read = threading.Event(), ToolFiles._read

    def hang(files, path):
        if files._may_open:
            release.wait()
        return read(files, path)

    monkeypatch.setenv(LOOK_VARIABLE, "0.05")
    monkeypatch.setattr(ToolFiles, "_read", hang)
    monkeypatch.setattr("shellguard.guard.machine.production._HASTE_SECONDS", 60)
    yield
    release.set()


@each_excuse
def test_no_excuse_holds_in_production(excuse):
    switch_context("shop-dev")
    excuse()
    assert not assess(DELETE).stop
    switch_context("shop-prod")
    verdict = assess(DELETE)
    assert (verdict.stop, verdict.level, verdict.excuse) == (True, Level.DANGER, None)
    assert not guard.Guard.load().may_remember(verdict)


@pytest.mark.parametrize(
    "excuse",
    [
        EXCUSES["relaxed"],
        lambda: remember(SET_IMAGE),
        lambda: system(f"approved = ['{SET_IMAGE}']"),
        lambda: approved('levels.changes-production = "note"'),
    ],
    ids=["relaxed", "remembered", "approved", "lowered"],
)
def test_nor_for_a_change_that_destroys_nothing(excuse):
    excuse()
    switch_context("shop-prod")
    verdict = assess(SET_IMAGE)
    assert (verdict.stop, verdict.level, verdict.excuse) == (True, Level.CAUTION, None)
    assert not guard.Guard.load().may_remember(verdict)


@pytest.mark.parametrize("threat_model", ["standard", "relaxed"])
def test_the_text_alone_says_nothing_of_such_a_change(threat_model):
    configure(f'threat_model = "{threat_model}"')
    switch_context("shop-prod")
    verdict = guard.Guard.load(looks=False).assess(f"{RESET}; {SET_IMAGE}", "bash")
    assert [each.rule for each in verdict.findings] == ["discards-work"]


@each_excuse
def test_no_answer_in_time_is_not_a_no(excuse, hung_disk):
    excuse()
    assert assess(DELETE).stop


def test_the_commands_own_words_count_on_a_disk_that_hangs(hung_disk):
    assert assess(f"{SET_IMAGE} --context prod").level is Level.CAUTION
    assert "could not be told" in assess(SET_IMAGE).findings[0].message


def test_a_look_that_gets_no_time_says_so(hung_disk, monkeypatch):
    monkeypatch.setattr("shellguard.guard.machine.production._HASTE_SECONDS", 0)
    assert "could not be looked up in time" in assess(SET_IMAGE).findings[0].message


def test_a_long_paste_is_looked_into():
    switch_context("shop-prod")
    assert assess(f"kubectl apply -f - <<EOF\n{'a: b' * 20_000}\nEOF").level is Level.CAUTION


def test_a_database_that_cannot_be_told_is_not_waved_through():
    EXCUSES["relaxed"]()
    assert not assess("psql shop -c 'drop table users'").stop
    assert assess("psql \"$(cat url)\" -c 'drop table users'").stop


@pytest.mark.parametrize(
    "text",
    [
        "".join(f"kubectl delete namespace n{number}\n" for number in range(12)) + f"{DELETE} --context prod",
        f"$ {DELETE} \u2013-context prod",
        "AWS_PROFILE=prod aws s3 rb s3://shop --force",
    ],
    ids=["past the findings listed", "mangled", "variable"],
)
def test_production_is_found_wherever_it_stands(text):
    EXCUSES["relaxed"]()
    assert assess(text).level is Level.DANGER
    assert not assess(text.replace("prod", "dev")).stop


def test_a_lowered_finding_is_raised_beside_one_that_stops_anyway():
    EXCUSES["lowered"]()
    assert assess(f"{RESET}; {DELETE} --context prod").level is Level.DANGER


def test_the_card_has_the_facts_on_a_finding_that_is_raised_already():
    EXCUSES["relaxed"]()
    switch_context("shop-prod")
    (finding,) = assess(DELETE).findings
    assert finding.message.count("in production") == 1
    assert finding.facts[0] == 'It would hit the Kubernetes context "shop-prod".'


def test_a_policy_adds_patterns_and_takes_none_away():
    system('production = ["blue"]')
    approved('production = ["shop-*-live"]')
    levels = {
        name: assess(f"{DELETE} --context {name}").level for name in ("blue", "shop-eu-live", "prod", "dev")
    }
    assert [name for name, level in levels.items() if level is Level.DANGER] == [
        "blue",
        "shop-eu-live",
        "prod",
    ]


def test_a_lock_keeps_the_default_patterns():
    configure("production = []")
    switch_context("prod")
    assert assess(DELETE).level is Level.CAUTION
    system('locked = ["production"]')
    assert assess(DELETE).level is Level.DANGER


def test_a_teams_own_rule_is_raised_too():
    path = approved(APPLY)
    switch_context("prod")
    (finding,) = assess("kubectl apply -f app.yaml").findings
    assert (finding.level, finding.policy) == (Level.DANGER, str(path))
    EXCUSES["relaxed"]()
    assert assess("kubectl apply -f app.yaml").findings == (finding,)


@pytest.mark.parametrize(
    "text",
    [f'{DELETE} --context "$(cat target)"', f"{DELETE} --context $TARGET", f"source live.env; {DELETE}"],
)
def test_a_target_that_only_running_would_tell_is_not_waved_through(text):
    EXCUSES["relaxed"]()
    switch_context("shop-dev")
    assert (assess(text).stop, assess(text).level) == (True, Level.CAUTION)


def test_nor_is_one_whose_file_cannot_be_read():
    EXCUSES["relaxed"]()
    switch_context("[shop-prod")
    assert assess(DELETE).stop


@pytest.mark.parametrize("install", [approved, configure])
def test_nor_is_any_while_a_file_that_may_mark_production_is_out_of_force(install):
    path = install('production = ["blue"]')
    remember(DELETE)
    remember(RESET)
    switch_context("blue")
    path.write_text(path.read_text() + "slip = 1\n")
    assert (assess(DELETE).stop, assess(RESET).stop) == (True, False)


def test_a_command_past_the_findings_listed_is_marked_where_it_was_pasted():
    EXCUSES["relaxed"]()
    last = f"{DELETE} --context prod"
    text = "".join(f"$ kubectl delete namespace n{number}\n" for number in range(12)) + f"$ {last}"
    gravest, *others = assess(text).findings
    assert (gravest.level, text[slice(*gravest.span)]) == (Level.DANGER, last)
    assert {each.level for each in others} == {Level.CAUTION}


def test_the_context_is_that_of_the_place_that_is_given(tmp_path):
    EXCUSES["relaxed"]()
    switch_context("shop-dev")
    (tmp_path / "live").write_text("current-context: shop-prod\n")
    place = Place.here()._replace(variables={"KUBECONFIG": str(tmp_path / "live")})
    assert guard.Guard.load(place).assess(DELETE, "bash").level is Level.DANGER
    assert not assess(DELETE).stop


@pytest.mark.parametrize("threat_model", ["standard", "relaxed"])
def test_the_card_raises_a_command_past_the_findings_listed_once_and_with_its_facts(threat_model):
    configure(f'threat_model = "{threat_model}"')
    text = (
        "".join(f"kubectl delete namespace n{number}\n" for number in range(12)) + f"{DELETE} --context prod"
    )
    verdict = assess(text)
    [danger] = (each for each in verdict.findings if each.level is Level.DANGER)
    assert "namespace payments" in danger.message and danger.message.count("in production") == 1
    assert danger.facts[0] == 'It would hit the Kubernetes context "prod".'
    assert assess(text.replace("prod", "dev")).level is Level.CAUTION
