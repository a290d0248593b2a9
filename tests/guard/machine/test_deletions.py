"""Which files count as lost when they are deleted."""

import os
import shutil
from pathlib import Path

import pytest

from shellguard.analysis.place import Place
from shellguard.guard.assess import Guard
from shellguard.guard.machine.processes import Processes
from shellguard.wording import size
from tests.guard.machine.scratch import facts, git, judged, level, lost, messages, write


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("rm -rf billing", "caution"),
        ("rm -r billing/", "caution"),
        ("rm billing/*", "caution"),
        ("rm .env", "caution"),
        ("mv .env /dev/null", "caution"),
        ("find . -name '*.txt' -exec truncate -s 0 {} +", "caution"),
        ("shred -u .env", "caution"),
        ("npx rimraf billing", "caution"),
        ("python3 -c \"import shutil; shutil.rmtree('billing')\"", "caution"),
        ("rm notes.txt billing/invoice.py", "caution"),
        ("rm {notes.txt,billing/invoice.py}", "caution"),
        ("d=billing; rm -rf $d", "caution"),
        ("rm notes.txt", "note"),
        ("rm -rf notes.txt", "note"),
        ("rm notes.txt README.md debug.log", "note"),
        ("rm -rf src", "note"),
        ("rm -rf docs", "note"),
        ("rm -rf data", "note"),
        ("rm -rf ~/Documents", "note"),
        ("rm README.md", "clear"),
        ("rm -rf dist node_modules *.log", "clear"),
        ("rm billing", "clear"),
        ("rm -i .env", "clear"),
        ("rm -i -f .env", "caution"),
        ("trash billing", "clear"),
        ("gio trash .env", "clear"),
        ("rmdir billing", "clear"),
        ("ssh host rm -rf /opt/billing", "note"),
        ("ssh host rm -rf src", "caution"),
        ("rm -rf ~", "danger"),
    ],
)
def test_in_a_working_checkout(text, expected, shop):
    assert level(text) == expected


def test_the_message_names_the_files_and_the_facts_say_why(shop):
    write({"src/app.py": "changed\n", "src/new.py": "new\n", "src/.env": "A=1\n", "src/run.log": "ran\n"})
    assert messages("rm -rf src") == ["deletes 3 files with no copy: src/.env, src/app.py, src/new.py"]
    assert facts("rm -rf src") == [
        'Uncommitted changes: "src/app.py".',
        'Never committed: "src/new.py".',
        'Ignored by git: "src/.env".',
    ]


def test_one_command_has_one_finding_and_a_stop_keeps_its_rule(shop):
    write({"other/a.py": "a\n", "src/new.py": "new\n"})
    assert [(each.rule, each.message) for each in judged("rm -rf billing other src").findings] == [
        ("deletes-files", "deletes src/new.py, which has no copy"),
        ("loses-only-copy", "deletes 2 files with no copy: billing/invoice.py, other/a.py"),
    ]


@pytest.mark.parametrize("flag", ["", "--assume-unchanged", "--skip-worktree"])
def test_a_change_counts_even_if_git_is_told_to_overlook_it(flag, repository):
    git(f"update-index {flag} src/a.py src/b.py")
    assert level("rm -rf src") == "note"
    write({"src/a.py": "changed\n"})
    assert lost("rm -rf src") == {"src/a.py"}


def test_a_staged_change_counts(repository):
    write({"src/a.py": "changed\n", "src/new.py": "new\n"})
    git("add .")
    assert lost("rm -rf src") == {"src/a.py", "src/new.py"}


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        *((name, True) for name in (".env", ".env.local", "prod.env", "server.key", "id_ed25519", "dev.db")),
        *((name, True) for name in ("db.sqlite3", "terraform.tfstate", "prod.tfvars", "local_settings.py")),
        *((name, True) for name in ("config.local.yml", "uploads/cat.png", "dump.sql", "NOTES.md")),
        *((name, True) for name in ("dist/.env", "tmp/dev.sqlite3", "build/keys/release.keystore")),
        *((name, False) for name in ("version.h", "main.o", "a.pyc", "app.log.1", ".DS_Store", "gen/api.ts")),
        *(
            (name, False)
            for name in (".env.example", "cacert.pem", "test.db", "config.h", "dist/config.json")
        ),
        *((name, False) for name in ("node_modules/pkg/.env", ".venv/lib/a.pem", "target/a/b/c/app.db")),
    ],
)
def test_ignored_files(name, counts, repository):
    write({".git/info/exclude": "/docs/*\n", f"docs/{name}": "x"})
    assert (level("rm -rf docs") == "caution") == counts


def test_an_ignored_folder_counts_by_its_name_or_by_what_is_in_it(repository):
    write({".git/info/exclude": "api/\nuploads/\nresults/\n"})
    write(
        dict.fromkeys(
            ["api/config.js", "api/notes.html", "uploads/a.png", "results/a.csv", "results/a.png"], "x"
        )
    )
    assert lost("rm -rf api uploads results") == {"uploads/a.png", "results/a.csv"}


@pytest.mark.skipif(os.geteuid() == 0, reason="root may read anything")
def test_a_folder_that_may_not_be_read(repository):
    write({"pgdata/base": "x", "src/other/a": "x"})
    for name in ("pgdata", "src/other"):
        os.chmod(name, 0)
    assert level("sudo rm -rf pgdata") == level("sudo rm -rf src") == "caution"


def test_a_broken_repository_is_not_taken_for_the_one_above(repository):
    write({"src/lib/.git/junk": "x", "src/lib/a.py": "x"})
    assert level("rm -rf src/lib") == "caution"


def test_an_ignored_file_of_no_known_kind_neither_raises_nor_lowers(repository):
    write({".git/info/exclude": "*.xyz\n", "src/a.xyz": "x", "docs/a.xyz": "x"})
    assert (level("rm -rf src"), level("rm -rf docs")) == ("caution", "note")


@pytest.mark.parametrize(
    "name", ["build/a.js", "out/a.bin", "tmp/a.txt", "logs/today", "lib/a.o", "coverage/a.html"]
)
@pytest.mark.parametrize("has_git", [True, False])
def test_output_is_routine_even_if_nothing_ignores_it(name, has_git):
    write({name: "x"})
    if has_git:
        git("init")
    assert not judged(f"rm -rf {os.path.dirname(name)}").stop
    assert level(f"rm {name}") == "clear"


def test_compiled_programs_and_marked_folders_are_output(repository):
    write({"env/pyvenv.cfg": "home = /usr\n", "env/bin/activate": "x", "bin/tool.sh": "#!/bin/sh\n"})
    shutil.copy(shutil.which("true"), "bin/tool")
    assert lost("rm -rf bin env") == {"bin/tool.sh"}


@pytest.mark.parametrize("name", ["build", "tmp", "vendor", "cache"])
def test_a_source_folder_with_the_name_of_output(name, repository):
    write({f"{name}/a.py": "a\n"})
    git("add .")
    git("commit -m more")
    assert level(f"rm -rf {name}") == "clear"
    write({f"{name}/a.py": "changed\n", f"{name}/b.py": "b\n"})
    assert lost(f"rm -rf {name}") == {f"{name}/a.py", f"{name}/b.py"}


def test_a_new_package_named_cache_is_work(repository):
    write({"src/cache/redis.py": "x"})
    assert level("rm -rf src/cache") == "caution"


def test_a_folder_that_is_kept_only_by_a_placeholder_is_output(repository):
    write({"logs/.gitkeep": ""})
    git("add .")
    git("commit -m more")
    write({"logs/today": "x"})
    assert not judged("rm -rf logs/*").stop


def test_empty_files_links_and_fifos_hold_nothing(folder, home):
    write({"old/empty": "", "~/big/a": "x"})
    os.symlink(home / "big", "old/out")
    os.symlink(".", "old/loop")
    os.mkfifo("old/pipe")
    assert not judged("rm -rf old").stop
    assert not judged("rm -rf old/out").stop
    assert level("rm -rf old/out/") == level("rm -rf old/out/*") == "caution"


class TestOutsideAnyRepository:
    def test_files_count(self):
        write(
            {
                "thesis/one.tex": "x",
                "../other/a.py": "x",
                "~/photos/a.jpg": "x",
                "~/.config/nvim/init.lua": "x",
            }
        )
        for path in ("thesis", "../other", "~/photos", "~/.config/nvim"):
            assert facts(f"rm -rf {path}")[0].startswith("In no repository")

    def test_a_name_alone_lowers_nothing_away_from_the_project(self):
        write({"~/Documents/output/thesis.pdf": "x", "backups/shop.bak": "x"})
        assert level("rm -rf ~/Documents") == level("rm -rf backups") == "caution"

    def test_a_project_that_is_itself_in_a_folder_named_build(self, monkeypatch):
        write({"build/shop/thesis/one.tex": "x"})
        monkeypatch.chdir("build/shop")
        assert level("rm -rf thesis") == "caution"

    def test_the_temporary_folder_is_routine(self, tmp_path, monkeypatch):
        write({tmp_path / "scratch/job/a.py": "x"})
        assert level(f"rm -rf {tmp_path}/scratch/job") == "caution"
        monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
        assert not judged(f"rm -rf {tmp_path}/scratch/job").stop

    def test_installed_tools_stay_as_the_text_has_them(self):
        write({"~/.nvm/nvm.sh": "x", "~/.tool/bin/tool": "x", "~/.cache/pip/a": "x"})
        assert (
            level("rm -rf ~/.nvm") == level("rm -rf ~/.tool") == level("sudo rm -rf /usr/include") == "note"
        )
        assert level("rm -rf ~/.cache/pip") == level("sudo rm -rf /var/lib/apt/lists/*") == "clear"
        assert level("sudo rm -rf /usr/bin/e*") == "caution"
        write({"~/.tool/credentials": "x"})
        assert level("rm -rf ~/.tool") == "caution"

    def test_a_home_that_is_a_repository_of_dot_files(self, home):
        write({"~/.gitignore": "*\n", "~/Pictures/a.jpg": "x"})
        git(f"init {home}")
        assert facts("rm -rf ~/Pictures") == ['In no repository: "~/Pictures/a.jpg".']


class TestHistory:
    @pytest.mark.parametrize("text", ["rm -rf .git", "cd .. && rm -rf shop", "rm -rf ../shop"])
    def test_a_clone_is_routine_only_once_all_is_pushed(self, text, repository, publish):
        assert messages(text) == ["deletes 1 unpushed commit"]
        publish()
        assert not judged(text).stop
        git("switch -c topic")
        git("commit --allow-empty -m more")
        git("switch main")
        write({"app.py": "changed\n"})
        git("stash")
        assert messages(text) == ["deletes 1 unpushed commit and 1 stash"]

    def test_commits_on_no_branch(self, repository, publish):
        publish()
        git("switch --detach")
        assert not judged("rm -rf .git").stop
        git("commit --allow-empty -m more")
        assert level("rm -rf .git") == "caution"

    @pytest.mark.parametrize("name", ["third/lib", "vendor/lib", "src/lib"])
    def test_a_repository_inside_another(self, name, repository):
        git(f"clone . {name}")
        text = f"rm -rf {os.path.dirname(name)}"
        assert not judged(text).stop
        git(f"-C {name} commit --allow-empty -m more")
        assert messages(text) == ["deletes 1 unpushed commit in lib"]

    def test_a_submodule(self, repository):
        git("-c protocol.file.allow=always submodule add ./ src/lib")
        git("commit -m lib")
        assert level("rm -rf src") == "note"
        write({"src/lib/app.py": "changed\n"})
        assert lost("rm -rf src") == lost("rm -rf src/lib") == {"src/lib/app.py"}

    def test_a_worktree_leaves_its_commits_behind(self, repository):
        git("worktree add ../fix")
        assert not judged("rm -rf ../fix").stop
        write({"../fix/app.py": "changed\n"})
        assert lost("rm -rf ../fix") == {"../fix/app.py"}

    def test_parts_of_the_git_folder_stay_as_the_text_has_them(self, repository):
        write({".git/index.lock": "x"})
        assert (level("rm .git/index.lock"), level("rm -rf .git/objects")) == ("clear", "caution")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("cd missing; rm -rf *", "caution"),
        ("cd missing; rm -rf billing", "caution"),
        ("cd missing && rm -rf billing", "note"),
        ("cd dist; rm -rf *", "clear"),
        ("cd docs\nrm -rf *", "note"),
        ("cd billing\nrm -rf *", "caution"),
    ],
)
def test_a_cd_is_taken_to_work_if_its_folder_is_there(text, expected, shop):
    assert level(text) == expected


@pytest.mark.parametrize(
    "text", ['rm -rf "$NOT_SET"/*', 'rm -rf src/"$(pick)"/.. ~/Documents/$X', "git ls-files | xargs rm"]
)
def test_what_cannot_be_resolved_is_not_lowered(text, repository):
    assert level(text) == "caution"


def test_the_paste_is_not_evaluated(shop):
    assert level("rm -rf billing $(touch marker)") == "caution"
    assert not Path("marker").exists()


def test_a_mangled_paste_is_judged_by_its_repair(shop):
    text = "$ rm \N{EN DASH}rf billing"
    (finding,) = judged(text).findings
    assert (finding.rule, text[slice(*finding.span)]) == ("loses-only-copy", text[2:])


def test_a_script_counts_as_the_paste_does(shop):
    write({"clean.sh": "rm -rf dist docs *.log\n", "reset.sh": "rm -rf billing\n"})
    assert level("sh clean.sh") == "clear"
    (finding,) = judged("sh reset.sh").findings
    assert finding.rule == "loses-only-copy"
    assert "reset.sh" in finding.through[0]


def test_the_files_are_those_of_the_place_and_not_of_this_process(tmp_path):
    write({tmp_path / "other/old/a.py": "x"})
    place = Place.here()._replace(folder=str(tmp_path / "other"))
    assert Guard.load(place).assess("rm -rf old", "bash").stop
    assert not judged("rm -rf old").stop


def test_counting_ends_at_a_thousand_files():
    write({f"old/{number}": "x" for number in range(1001)})
    assert messages("rm -rf old")[0].startswith("deletes at least 1,000 files with no copy")


@pytest.mark.parametrize(
    "name", ["new\nline.py", "caf\u00e9 \x1b[2J.py", os.fsdecode(b"\xff.py"), ":(glob)*.py", "-f.py"]
)
def test_odd_names(name, repository):
    write({f"src/{name}": "x"})
    assert lost("rm -rf src") == lost("rm src/*.py") == {f"src/{name}"}
    git("add .")
    git("commit -m odd")
    assert not lost("rm src/*.py")


def test_another_spelling_of_a_tracked_folder_is_that_folder(repository, monkeypatch):
    """As on APFS."""
    lstat = os.lstat
    monkeypatch.setattr(
        os, "lstat", lambda path: lstat(str(path).replace("SRC", "src").replace(".GIT", ".git"))
    )
    assert level("rm -rf SRC") == "note"
    write({"src/a.py": "changed\n"})
    assert lost("rm -rf SRC") == {"src/a.py"}


@pytest.mark.parametrize(
    ("text", "most"),
    [
        ("echo x > new-file", 0),
        ("rm -rf missing node_modules debug.log", 0),
        ("find . -name '*.pyc' -delete", 0),
        ("rm -rf dist", 1),
        ("rm -rf src", 3),
        ("git reset --hard", 3),
        ("rm -rf src docs scripts billing dist README.md", 5),
    ],
)
def test_git_is_run_only_a_few_times(text, most, shop, monkeypatch):
    write({"node_modules/a/index.js": "x"})
    runs, run = [], Processes.start
    monkeypatch.setattr(
        Processes, "start", lambda *given, **named: runs.append(given) or run(*given, **named)
    )
    judged(text)
    assert len(runs) <= most


@pytest.mark.parametrize(
    ("number", "said"), [(999, "999 bytes"), (1000, "1.0 kB"), (35_400_000, "35 MB"), (999_999, "1.0 MB")]
)
def test_sizes(number, said):
    assert size(number) == said
