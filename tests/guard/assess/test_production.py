"""However a caution comes to be waved through, in production it is a danger."""

import pytest

from shellguard.analysis.place import Place
from shellguard.analysis.verdict import Level
from shellguard.guard import assess as guard
from shellguard.guard.machine import localise, production
from shellguard.guard.machine.deadline import Deadline
from shellguard.guard.team.in_force import load_policies
from tests.guard.assess.support import (
    DELETE,
    INSTALLER,
    RESET,
    approved,
    assess,
    configure,
    remember,
    switch_context,
    system,
)

EXCUSES = {
    "relaxed": lambda: configure('threat_model = "relaxed"'),
    "remembered": lambda: remember(DELETE),
    "approved": lambda: approved(f"approved = ['{DELETE}']"),
    "approved by the system": lambda: system(f"approved = ['{DELETE}']"),
    "lowered": lambda: approved('levels.destroys-infrastructure = "note"'),
    "off": lambda: system('levels.destroys-infrastructure = "clear"'),
}
each_excuse = pytest.mark.parametrize("excuse", EXCUSES.values(), ids=EXCUSES)
APPLY = '[rules.by-hand]\nprogram = "kubectl"\narguments = ["apply"]\nmessage = "deploys by hand"'


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(production, "_SECONDS", 120)


def on_the_card(text):
    return localise(assess(text), load_policies(), Place.here(), Deadline.after(120))


@each_excuse
def test_no_excuse_holds_in_production(excuse):
    excuse()
    switch_context("shop-dev")
    assert not assess(DELETE).stop
    switch_context("shop-prod")
    verdict = assess(DELETE)
    assert (verdict.stop, verdict.level, verdict.excuse) == (True, Level.DANGER, None)
    assert not guard.Guard.load().may_remember(verdict)


@each_excuse
def test_the_environment_is_asked_for(excuse):
    assert assess(DELETE, has_environment=False).stop
    excuse()
    with pytest.raises(guard.NeedsEnvironment):
        assess(DELETE, has_environment=False)


@pytest.mark.parametrize("text", [RESET, INSTALLER, "kubectl get pods", f"kubectl get pods; {INSTALLER}"])
def test_the_environment_is_not_asked_for_without_need(text):
    EXCUSES["relaxed"]()
    assert not assess(text, has_environment=False).stop


@each_excuse
def test_no_answer_in_time_is_not_a_no(excuse, monkeypatch):
    excuse()
    monkeypatch.setattr(production, "_SECONDS", 0)
    assert assess(DELETE).stop


def test_a_paste_too_long_to_look_into_is_stopped():
    EXCUSES["relaxed"]()
    assert assess(f"{DELETE} # {'x' * 70_000}").stop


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
    verdict, facts = on_the_card(DELETE)
    (finding,) = verdict.findings
    assert finding.message.count("in production") == 1
    assert facts[finding][0] == 'It would hit the Kubernetes context "shop-prod".'


def test_a_policy_adds_patterns_and_takes_none_away():
    system('production = ["blue"]')
    approved('production = ["shop-*-live"]')
    levels = {
        name: on_the_card(f"{DELETE} --context {name}").verdict.level
        for name in ("blue", "shop-eu-live", "prod", "dev")
    }
    assert [name for name, level in levels.items() if level is Level.DANGER] == [
        "blue",
        "shop-eu-live",
        "prod",
    ]


def test_a_lock_keeps_the_default_patterns():
    configure("production = []")
    switch_context("prod")
    assert on_the_card(DELETE).verdict.level is Level.CAUTION
    system('locked = ["production"]')
    assert on_the_card(DELETE).verdict.level is Level.DANGER


def test_a_teams_own_rule_is_raised_too():
    path = approved(APPLY)
    switch_context("prod")
    (finding,) = on_the_card("kubectl apply -f app.yaml").verdict.findings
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
    verdict, facts = on_the_card(text)
    [danger] = (each for each in verdict.findings if each.level is Level.DANGER)
    assert "namespace payments" in danger.message and danger.message.count("in production") == 1
    assert facts[danger][0] == 'It would hit the Kubernetes context "prod".'
    assert on_the_card(text.replace("prod", "dev")).verdict.level is Level.CAUTION
