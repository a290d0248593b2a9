"""In place, an accident keeps its own words, and is lowered only if it would lose nothing."""

import pytest

from tests.guard.machine.scratch import level, messages, write
from tests.support.shop import judged

pytestmark = pytest.mark.usefixtures("shop")
ON_A_FILE = ("sort {0} > {0}", "sort {0} | tee {0}", "sed -i -n s/a/b/ {0}", "tar czf {0} src")
ON_A_FOLDER = ("find {0} -delete -name '*.pyc'", "pnpm create vite {0} --overwrite")


@pytest.mark.parametrize(
    ("text", "only_here", "committed"),
    [
        *((each, "notes.txt", "README.md") for each in ON_A_FILE),
        *((each, "billing", "src") for each in ON_A_FOLDER),
    ],
)
def test_it_stops_once_for_work_that_has_no_copy(text, only_here, committed):
    verdict = judged(text.format(only_here))
    [finding] = verdict.stopping_findings
    assert finding.message == verdict.analysis.findings[0].message
    assert only_here in " ".join(finding.facts)
    assert level(text.format(committed)) == level(text.format("missing.txt")) == "note"


def test_files_that_were_moved_into_a_deleted_folder_are_told_once():
    write({"shots/a.png": "a", "shots/keep/b.png": "b"})
    assert messages("mv shots/*.png shots/keep/ && rm -rf shots") == [
        "deletes shots/keep, where it has just moved shots/*.png"
    ]


def test_a_clone_is_not_new_if_its_folder_is_there():
    text = "git clone https://example.com/{0}.git; cd {0}; git clean -fd"
    assert (level(text.format("billing")), level(text.format("tool"))) == ("caution", "clear")


def test_a_folder_that_is_there_is_not_the_pastes_own():
    assert level("! mkdir billing && rm -rf billing") == "caution"
