"""What the place, the team and trust make of a package's name. No registry is asked."""

import json

import pytest

from shellguard.analysis.place import Place
from shellguard.analysis.verdict import Level
from shellguard.guard.assess import Guard
from shellguard.guard.trust.repeatable import is_repeatable
from tests.guard.assess.support import approved, assess, configure, found, remember
from tests.support import shop

SLIP, RUN = "npm install expresss", "npx acme-wizard"
OWN = 'packages.npm = ["expresss", "acme-*"]'


def locked(*names, folder="."):
    packages = {f"node_modules/{name}": {"version": "1.0.0"} for name in names}
    lock = json.dumps({"lockfileVersion": 3, "packages": packages}, indent=2)
    shop.write({f"{folder}/package.json": "{}", f"{folder}/package-lock.json": lock})


def to_look_up(text):
    return [each.name for each in assess(text).to_look_up]


def test_any_other_install_is_a_note_and_is_looked_up_once():
    text = "npm i express acme-ui acme-ui && pip install flask acme-tools"
    assert found(text) == [("unfamiliar-package", "note")] * 2
    assert to_look_up(text) == ["acme-ui", "acme-tools"]
    assert assess(text).is_perishable and not assess(text).stop


def test_a_widely_used_package_rests_on_nothing_here():
    verdict = assess("pip install flask")
    assert not (verdict.findings or verdict.to_look_up or verdict.is_perishable)


@pytest.mark.parametrize(
    "text",
    [
        "ssh web npm i acme-ui",
        "docker exec web pip install acme-tools",
        "npm i --dry-run acme-ui",
        "npm i --offline acme-ui",
        'npm i "$(cat name)"',
        "npm i ./acme-ui",
        "alias setup='npm i acme-ui'",
    ],
)
def test_what_asks_no_registry_from_here_is_not_looked_up(text):
    assert to_look_up(text) == []


def test_the_text_alone_looks_nothing_up():
    assert Guard.load(looks=False).assess("npm i acme-ui", "bash").to_look_up == ()


@pytest.mark.parametrize("text", [SLIP, RUN, "npm i acme-wizard"])
def test_the_lock_file_shows_a_name_to_be_meant(text):
    assert found(text)
    locked("expresss", "acme-wizard")
    verdict = assess(text)
    assert (verdict.findings, verdict.repair, verdict.to_look_up) == ((), None, ())
    assert verdict.is_perishable


def test_only_the_name_that_is_not_meant_is_fixed_and_other_repairs_stay():
    locked("expresss")
    assert assess("$ npm i expresss lodahs").repaired == "npm i expresss lodash"
    verdict = assess("$ npm i expresss")
    assert (verdict.level, verdict.repaired) == (Level.CLEAR, "npm i expresss")


def test_the_eleventh_name_is_not_lost_behind_ten_that_are_known():
    known = [f"acme-{letter}-ui" for letter in "abcdefghijkl"]
    locked(*known)
    (finding,) = assess(f"npm i {' '.join(known)} acme-last").findings
    assert "acme-last" in finding.message


@pytest.mark.parametrize(
    "text", [f"ssh web {RUN}", f"cd ../other && {RUN}", "npx --registry https://npm.example.net acme-wizard"]
)
def test_this_project_does_not_vouch_for_another_place_or_registry(text, folder):
    (folder.parent / "other").mkdir()
    locked("acme-wizard")
    assert found(text)[0] == ("runs-unfamiliar-package", "caution")


def test_after_a_cd_that_folders_lock_file_counts():
    locked("acme-wizard", folder="web")
    assert found(f"cd web && {RUN}") == []


def test_the_projects_own_program_is_not_fetched():
    shop.write({"package.json": "{}", "node_modules/.bin/acme-wizard": "#!/usr/bin/env node\n"})
    assert not assess(RUN).stop and to_look_up(RUN) == []
    assert assess("pnpm dlx acme-wizard").stop


def test_a_verdict_that_cannot_be_asked_for_again_is_not_lowered():
    locked("acme-wizard")
    assert Guard.load(Place.here(), may_lower=False).assess(RUN, "bash").stop


def test_a_command_whose_package_is_not_here_would_fetch_a_strangers(monkeypatch):
    monkeypatch.setenv("PATH", "/nonexistent")
    (finding,) = assess("npx biome check").findings
    assert finding.level is Level.CAUTION and "@biomejs/biome" in finding.facts[0]
    assert not assess("npm i -D @biomejs/biome && npx biome init").stop
    assert not assess("npm ci && npx biome check").stop
    locked("@biomejs/biome")
    assert found("npx biome check") == []


def test_a_name_inside_a_script_or_alias_gets_the_finding_and_no_fix():
    shop.write({"package.json": json.dumps({"scripts": {"expresss": SLIP}})})
    for verdict in (assess("npm run expresss"), shop.judged("expresss", aliases={"expresss": SLIP})):
        assert verdict.findings[0].rule == "misspelt-package" and verdict.findings[0].through
        assert verdict.repair is None


def test_a_name_after_an_alias_is_fixed():
    assert shop.judged("ni expresss", aliases={"ni": "npm install"}).repaired == "ni express"
    verdict = shop.judged("pip install nupmy", aliases={"pip": "pip3"})
    assert verdict.repaired == "pip install numpy" and [each.through for each in verdict.findings] == [()]


def test_an_alias_takes_away_nothing_that_the_text_shows():
    assert shop.judged(RUN, aliases={"npx": "echo"}).stop


@pytest.mark.parametrize("text", [SLIP, RUN, "npm i acme-ui", f"ssh web {RUN}"])
def test_the_teams_own_packages_are_quiet_everywhere(text):
    approved(OWN)
    for guard in (Guard.load(), Guard.load(looks=False), Guard.for_documents()):
        verdict = guard.assess(text, "bash")
        assert (verdict.findings, verdict.repair, verdict.to_look_up) == ((), None, ())


def test_a_lowered_slip_leaves_no_repair_to_stop_for():
    approved('levels.misspelt-package = "note"')
    assert found(SLIP) == [("misspelt-package", "note")] and not assess(SLIP).stop


def test_a_team_that_raises_every_run_of_a_package_still_gets_that():
    approved('levels.runs-package = "danger"')
    assert assess(RUN).level is Level.DANGER


@pytest.mark.parametrize("text", [SLIP, RUN])
@pytest.mark.parametrize(
    "excuse",
    [
        remember,
        lambda text: approved(f'approved = ["{text}"]'),
        lambda _: configure('threat_model = "relaxed"'),
    ],
    ids=["remembered", "approved", "relaxed"],
)
def test_they_are_excused_like_other_cautions(text, excuse):
    assert is_repeatable(assess(text))
    excuse(text)
    assert assess(text).excuse and not assess(text).stop
