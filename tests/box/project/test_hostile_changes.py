"""Whatever a runner says, only ordinary changes inside the project land unpicked."""

import json
import os
import subprocess

import pytest

from shellguard.box.project import trials
from shellguard.box.project.apply import Proposal
from shellguard.box.project.changes import Collector
from shellguard.box.project.folder import find_project
from shellguard.box.project.source import Source
from shellguard.guard.settings import UndoSettings
from shellguard.guard.undo.transaction import Conflict, NotWritten
from shellguard.supervisor.protocol import Changed, ChangesEnd, Content, LeftOut
from shellguard.ui.listings.changes import diff, summary
from shellguard.ui.terminal.prose import plain
from tests.support.trees import snapshot


@pytest.fixture
def top(home):
    (home / "outside").mkdir()
    (top := home / "shop").mkdir()
    (top / "kept").write_text("kept\n")
    return top


def file(path, data=b"x\n", mode=0o644):
    return [Changed(path, "file", mode, len(data)), Content(data)]


def folder(path):
    return [Changed(path, "folder", 0o755)]


def link(path, target):
    return [Changed(path, "link", target=target)]


def gone(path):
    return [Changed(path, "absent", existed=True)]


def with_folders(path):
    names = path.split("/")
    return [each for end in range(1, len(names)) for each in folder("/".join(names[:end]))] + file(path)


def propose(top, events, *, ends=True):
    with trials.shelf().draft() as draft:
        source = Source(find_project(str(top)))
        list(source.archive(whole=False))
        collector = Collector(source, draft)
        end = ChangesEnd(sum(isinstance(each, Changed) for each in events))
        for event in [*events, *[end] * ends]:
            collector.take(event)
        trials.publish(draft, collector.finish(trials.Trial(draft.id, str(top), "a text", 0)))
    return Proposal(trials.load(draft.id))


def apply(proposal, *standings):
    picked = [each for each in proposal.items if each.standing in ("ordinary", *standings)]
    proposal.apply(picked, UndoSettings())


BROKEN = {
    "above": file("../outside/x"),
    "absolute": file("/x"),
    "not in its shortest form": file("a/../x"),
    "the top": gone(""),
    "a NUL": file("a\0b"),
    "a long name": file("x" * 300),
    "below its own link": link("door", "../outside") + file("door/x"),
    "below a link that comes later": file("door/x") + link("door", "../outside"),
    "twice": folder("a") + link("a", "../outside"),
    "an unknown kind": [Changed("a", "door")],
    "a link to nothing": link("a", ""),
    "less than it says": [Changed("a", "file", 0o644, 5), Content(b"x")],
    "more than it says": [Changed("a", "file", 0o644, 1), Content(b"xx")],
    "huge": [Changed("a", "file", 0o644, 2**40)],
    "stray content": [Content(b"x")],
    "one is missing": [ChangesEnd(5)],
}


@pytest.mark.parametrize("events", BROKEN.values(), ids=BROKEN)
def test_changes_that_break_the_rules_are_refused_whole(top, events):
    start = snapshot(top.parent / "outside"), snapshot(top)
    with pytest.raises(NotWritten, match="cannot be applied"):
        apply(propose(top, file("honest") + events), "by name")
    assert (snapshot(top.parent / "outside"), snapshot(top)) == start


def test_changes_without_their_end_are_refused(top):
    assert "broke off" in propose(top, file("a"), ends=False).trial.problem


def test_nothing_goes_through_a_link_that_is_there(top):
    (top / "door").symlink_to("../outside")
    (top.parent / "outside/theirs").write_text("theirs")
    start = snapshot(top.parent / "outside")
    with pytest.raises(Conflict):
        apply(propose(top, file("door/x") + gone("door/theirs")))
    assert snapshot(top.parent / "outside") == start


def test_a_link_can_become_a_folder(top):
    (top / "door").symlink_to("../outside")
    apply(propose(top, with_folders("door/x")))
    assert (snapshot(top)["door/x"][0], snapshot(top.parent / "outside")) == ("file", {})


@pytest.mark.parametrize(
    "path",
    [".git/config", ".GIT/hooks/x", "sub/.git", ".g\u200cit/config", ".git./config", "git~1/x", ".hg/hgrc"],
)
def test_nothing_of_a_repositorys_own_is_applied(top, path):
    apply(propose(top, with_folders(path)), "by name", "never", "rebuildable")
    assert snapshot(top).keys() <= {"kept", "sub"}


def test_a_deleted_folder_keeps_the_repository_in_it(top):
    subprocess.run(["git", "init", "-q", top / "vendor/lib"], check=True)
    (top / "vendor/lib/code").touch()
    history = snapshot(top / "vendor/lib/.git")
    apply(propose(top, gone("vendor")), "by name", "never")
    assert (os.listdir(top / "vendor/lib"), snapshot(top / "vendor/lib/.git")) == ([".git"], history)


def manifest(**scripts):
    return json.dumps({"scripts": scripts}).encode()


BY_NAME = [
    *map(
        with_folders, (".envrc", "sub/.ENVRC", ".vscode/tasks.json", ".github/workflows/ci.yml", "setup.py")
    ),
    *map(
        with_folders, (".gitlab-ci.yml", ".claude/settings.json", ".mcp.json", ".shellguard.toml", ".husky/x")
    ),
    file("package.json", manifest(postinstall="node x.js")),
    file("package.json", b'{"scripts": '),
    file("tool", mode=0o4755),
    link("a", "/etc"),
    link("a", ".."),
    link("a", "kept/../.."),
    link("a", "a"),
    link("a", ".git/config"),
    link("a", ".env"),
    link(".github", "elsewhere"),
    folder("node_modules") + link("node_modules/a", "/etc"),
]


@pytest.mark.parametrize("events", BY_NAME, ids=lambda events: repr([each[0] for each in events]))
def test_what_could_act_by_itself_lands_only_when_picked(top, events):
    path = [each.path for each in events if isinstance(each, Changed)][-1]
    proposal = propose(top, events + file("honest"))
    assert "picked by name" in " ".join(" ".join(plain(list(summary(proposal, 200)))).split())
    apply(proposal)
    assert sorted(snapshot(top)) == ["honest", "kept"]
    apply(Proposal(proposal.trial), "by name", "rebuildable")
    assert path in snapshot(top)


def test_ordinary_neighbours_of_those_are_not_held(top):
    (top / "package.json").write_bytes(manifest(prepare="husky"))
    events = with_folders(".github/CODEOWNERS") + file("package.json", manifest(prepare="husky", test="x"))
    events += with_folders("docs/head") + link("docs/alias", "../kept") + file("setup_db.py")
    assert {each.standing for each in propose(top, events).items} == {"ordinary"}


def test_a_script_that_an_install_script_calls_is_one(top):
    (top / "package.json").write_bytes(manifest(prepare="npm run build", build="tsc"))
    changed = manifest(prepare="npm run build", build="tsc", prebuild="node x.js")
    assert [each.standing for each in propose(top, file("package.json", changed)).items] == ["by name"]


def test_links_that_leave_only_together_or_by_one_that_is_there(top):
    (top / "sub").mkdir()
    (top / "sub/out").symlink_to("/etc")
    events = link("near", "sub") + link("far", "near/out") + link("sub/up", "..") + link("above", "sub/up/..")
    assert [each.path for each in propose(top, events).having("ordinary")] == ["near", "sub/up"]


def test_files_that_git_or_a_link_makes_run_by_themselves(top):
    subprocess.run(["git", "init", "-q", top], check=True)
    subprocess.run(["git", "-C", top, "config", "core.hooksPath", "tools"], check=True)
    (top / ".git/hooks/pre-push").symlink_to("../../check.sh")
    (top / ".envrc").symlink_to("env.sh")
    events = with_folders("tools/pre-commit") + file("check.sh") + file("env.sh") + file("other.sh")
    assert [each.path for each in propose(top, events).having("ordinary")] == ["other.sh"]


def test_a_file_that_is_held_keeps_its_folder_from_being_replaced(top):
    (top / "app").mkdir()
    for name in (".envrc", "code"):
        (top / "app" / name).touch()
    apply(propose(top, file("app")))
    assert sorted(snapshot(top)) == ["app", "app/.envrc", "kept"]


def test_rebuildable_folders_are_left_out_unless_they_go_with_their_parent(top):
    (top / "old/__pycache__").mkdir(parents=True)
    (top / "old/__pycache__/a.pyc").touch()
    proposal = propose(top, gone("old") + with_folders("node_modules/pad/index.js"))
    apply(proposal)
    assert list(snapshot(top)) == ["kept"]
    apply(Proposal(proposal.trial), "rebuildable")
    assert "node_modules/pad/index.js" in snapshot(top)


def test_a_new_folder_that_a_tool_has_marked_is_rebuildable(top):
    proposal = propose(top, with_folders("env/pyvenv.cfg") + file("env/activate") + file("pyvenv.cfg"))
    assert [(each.path, each.standing) for each in proposal.items] == [
        ("pyvenv.cfg", "ordinary"),
        ("env", "rebuildable"),
    ]


def test_sources_that_the_box_took_for_output_and_left_out_spoil_the_trial(top):
    for name in ("target", "node_modules"):
        (top / name).mkdir()
    assert propose(top, [LeftOut("node_modules")]).trial.problem is None
    assert "target" in propose(top, [LeftOut("target")]).trial.problem


def standings(proposal):
    return {each.path: each.standing for each in proposal.items}


def test_a_marker_hides_nothing_that_runs_by_itself(top):
    events = with_folders(".vscode/CACHEDIR.TAG") + file(".vscode/tasks.json")
    assert standings(propose(top, events))[".vscode/tasks.json"] == "by name"


def test_a_link_at_any_depth_makes_its_target_run_by_itself(top):
    (top / ".github/workflows").mkdir(parents=True)
    (top / ".github/workflows/test.yml").symlink_to("../../steps.yml")
    assert standings(propose(top, file("steps.yml"))) == {"steps.yml": "by name"}


@pytest.mark.parametrize("target", ["AGENTS.md", "node_modules/kept"])
def test_a_move_is_not_applied_by_half(top, target):
    events = folder("node_modules") + file(target, b"kept\n") + gone("kept")
    assert standings(propose(top, events))["kept"] == "by name"


def test_packages_go_with_their_parent_as_one_item(top):
    (top / "old/node_modules/pad").mkdir(parents=True)
    (top / "old/node_modules/pad/.travis.yml").touch()
    assert standings(propose(top, gone("old"))) == {"old/node_modules": "ordinary"}


def test_a_diff_of_a_long_file_shows_only_what_changed(top):
    lines = [f"line {number}\n" if number % 3 else "}\n" for number in range(20_000)]
    (top / "kept").write_text("".join(lines))
    proposal = propose(top, file("kept", "".join(["first\n", *lines[1:-1], "last\n"]).encode()))
    rows = plain(list(diff(proposal, proposal.items[0], 80)))
    changed = [row.partition("│ ")[2] for row in rows if " + │" in row or " - │" in row]
    assert changed == ["}", "first", "line 19999", "last"]


def test_special_files_are_not_applied(top):
    apply(propose(top, [Changed("pipe", "special", 0o644)]), "by name", "never")
    assert list(snapshot(top)) == ["kept"]


@pytest.mark.parametrize(
    ("data", "shown"),
    [
        ("kept\n\u202eevil\x1b[0m\r\n".encode(), "<U+202E>evil"),
        (b"kept", "loses its line end"),
        (b"kept\r\n", "+ │ kept"),
        (b"kept \n", "kept·"),
        (b"\0", "Binary"),
        (b"", "- │ kept"),
    ],
)
def test_a_diff_hides_nothing_and_stays_text(top, data, shown):
    proposal = propose(top, file("kept", data))
    text = "\n".join(plain(list(diff(proposal, proposal.items[0], 80))))
    assert shown in text
    assert text.replace("\n", "").isprintable()
