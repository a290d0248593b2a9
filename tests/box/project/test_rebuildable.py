import pytest

from shellguard.box.project.rebuildable import Rebuildable
from tests.box.project.packed import commit, make, members, source_of

IGNORED = "dist/\n/build\ntmp/\n*.o\n*.db\nnotes.md\nvendor/\npackage-lock.json\n"


@pytest.fixture
def shop(tmp_path):
    tracked = "src/build/a.py vendor/ours.go action/node_modules/dep/index.js blob.o".split()
    shop = commit(tmp_path / "shop", {".gitignore": IGNORED, **dict.fromkeys(tracked, "x")})
    others = (
        "node_modules/a/index.js src/__pycache__/a.pyc dist/app.js out/essay.txt tmp/draft.txt main.o dev.db"
        " notes.md package-lock.json py/pyvenv.cfg action/node_modules/other/index.js"
    )
    return make(shop, dict.fromkeys(others.split(), "x"))


@pytest.mark.parametrize(
    ("path", "folder"),
    [
        ("node_modules/a/node_modules/b/index.js", "node_modules"),
        ("new/node_modules/a", "new/node_modules"),
        ("build/not/here/yet", "build"),
        ("web/dist/app.js", "web/dist"),
        ("py/bin/python", "py"),
        ("venv/bin/python", "venv"),
        ("action/node_modules/other/index.js", "action/node_modules/other"),
        ("action/node_modules/dep/index.js", None),
        ("src/build/a.py", None),
        ("vendor/new.go", None),
        ("out/essay.txt", None),
        ("tmp/draft.txt", None),
        ("dist", None),
        (".git/logs/HEAD", None),
    ],
)
def test_the_folder_that_a_file_is_in(shop, path, folder):
    assert Rebuildable(str(shop)).folder_of(path) == folder


def test_a_copy_has_all_but_what_can_be_made_again(shop):
    source = source_of(shop)
    sent = {each.name for each, _ in members(source, whole=True) if each.isreg()}
    assert {name for name in sent if not name.startswith(".git")} == set(
        "src/build/a.py vendor/ours.go action/node_modules/dep/index.js blob.o out/essay.txt tmp/draft.txt"
        " dev.db notes.md package-lock.json".split()
    )
    assert source.extent().left_out[0] == "node_modules"
    assert {"dist", "py", "src/__pycache__"} < set(source.extent().left_out)
    assert {"node_modules", "dist", "build"} < set(source.project.rebuildable)
    assert "out" not in source.project.rebuildable


def test_the_folder_that_the_paste_starts_in_goes(shop):
    assert "dist/app.js" in [each.name for each, _ in members(source_of(shop / "dist"), whole=True)]


def test_a_repository_inside_is_asked_about_its_own_files(shop):
    commit(shop / "inner", {"dist/kept.js": "", ".cache/kept": ""})
    rebuildable = Rebuildable(str(shop))
    assert rebuildable.folder_of("inner/dist/kept.js") is None
    assert rebuildable.folder_of("inner/.cache/kept") is None
