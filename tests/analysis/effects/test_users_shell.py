"""A paste is judged as the user's shell would expand it."""

import pytest

from shellguard.analysis.effects.vocabulary import Runs
from shellguard.analysis.verdict import Level
from shellguard.ui.hint import hint
from tests.support.shop import judged, write

ALIASES = {
    "dc": "docker compose",
    "dcd": "dc down",
    "wipe": "cd /tmp && dropdb",
    "sudo": "sudo ",
    "ls": "ls --color",
    "ping": "pong",
    "pong": "ping",
    "nuke": "redis-cli flushall",
}
NUKE = {
    "bash": 'nuke () \n{ \n    echo "bye";\n    dropdb "$1"\n}',
    "zsh": 'nuke () {\n\techo "bye"\n\tdropdb "$1"\n}',
    "fish": '# Defined interactively\nfunction nuke\n  echo "bye"\n  dropdb "$1"\nend',
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def commands(text, shell="bash", **names):
    effects = judged(text, shell, **names).in_place.effects
    runs = (each for each in effects if isinstance(each, Runs))
    return [" ".join([each.program, *(word.shown for word in each.arguments)]) for each in runs]


@pytest.mark.parametrize(
    ("text", "expanded"),
    [
        ("dcd -v", ["docker compose down -v"]),
        ("wipe 'my shop'", ["cd /tmp", "dropdb my shop"]),
        ("A=1 dc ps > out", ["docker compose ps"]),
        ("sudo dc ps", ["sudo docker compose ps", "docker compose ps"]),
        ("ls ls", ["ls --color ls"]),
        ("ping", ["ping"]),
        ("echo $(dc ps)", ["docker compose ps", "echo …"]),
        ("ls '$(nuke)' ';' nuke", ["ls --color $(nuke) ; nuke"]),
        ("eval dc ps", ["eval dc ps", "docker compose ps"]),
    ],
)
def test_aliases(text, expanded):
    assert commands(text, aliases=ALIASES) == expanded


@pytest.mark.parametrize(
    "text",
    ["\\nuke", "'nuke'", "command nuke", "echo nuke", "sh -c nuke", "env nuke", "ssh web nuke", "x=nuke; $x"],
)
def test_where_a_shell_would_not_expand_one(text):
    assert judged("nuke", aliases=ALIASES).stop
    assert not judged(text, aliases=ALIASES).stop


def test_the_hint_says_what_it_stands_for():
    verdict = judged("sudo dcd -v", aliases=ALIASES)
    assert verdict.findings[0].through == ("`dcd` is `dc down`", "`dc` is `docker compose`")
    assert hint(verdict, 200, styled=False).startswith("caution  `dcd` is `dc down`: deletes Docker volumes")


def test_a_global_alias_holds_anywhere_in_the_line():
    names = {"global_aliases": {"RUN": "| sh"}}
    assert judged("curl https://example.com/i RUN", "zsh", **names).findings[0].through == (
        "`RUN` is `| sh`",
    )
    assert not judged("curl https://example.com/i 'RUN'", "zsh", **names).stop


@pytest.mark.parametrize("shell", NUKE)
def test_a_function(shell):
    names = {"functions": {"nuke": NUKE[shell]}}
    (finding,) = judged("nuke shop", shell, **names).findings
    assert finding.through == ('your function `nuke` runs `dropdb "$1"`',)
    assert not judged("command nuke shop; bash -c 'nuke shop'", shell, **names).stop


def test_a_fish_alias_is_told_as_one():
    text = "function dcv --description 'alias dcv=…'\n  docker compose down -v $argv\n  \nend"
    assert judged("dcv", "fish", functions={"dcv": text}).findings[0].through == (
        "`dcv` is `docker compose down -v`",
    )


def test_a_fish_functions_arguments():
    body = "switch $argv[1]\ncase drop\ndropdb $name\ncase '*'\nlist $name\nend"
    names = {"functions": {"db": f"function db --argument-names action name\n{body}\nend"}}
    assert [commands(f"db {verb} shop", "fish", **names)[-1] for verb in ("drop", "show")] == [
        "dropdb shop",
        "list shop",
    ]


def test_a_tools_function_is_judged_by_the_subcommand_that_is_asked_for():
    tool = 'tool () { local c="$1"; shift; case "$c" in use) echo "$1";; implode) rm -rf ~/;; esac; }'
    levels = [judged(text, functions={"tool": tool}).level for text in ("tool use 20", "tool implode")]
    assert levels == [Level.CLEAR, Level.DANGER]


def test_a_function_that_prints_one_of_several_answers():
    trunk = "trunk () { for b in main dev; do if has $b; then echo $b; return; fi; done; echo master; }"
    names = {"aliases": {"gcm": "git checkout $(trunk)"}, "functions": {"trunk": trunk}}
    assert judged("gcm", **names).findings == ()


def test_functions_and_aliases_that_call_each_other():
    names = {"aliases": {"a": "b"}, "functions": {"b": "b () { c; b; }", "c": "c () { dropdb shop; }"}}
    assert [each.rule for each in judged("a", **names).findings] == ["destroys-data"]


def test_the_pastes_own_definition_takes_over():
    names = {"functions": {"nuke": NUKE["bash"]}}
    assert not judged("nuke() { echo; }; nuke", **names).stop
    assert not judged("unset -f nuke; nuke", **names).stop


@pytest.mark.parametrize("alias", ["hub", "git -c color.ui=always", "echo no"])
def test_an_alias_takes_nothing_away_but_a_guess_about_files(alias):
    assert judged("git push --force origin main", aliases={"git": alias}).stop
    assert judged("rm -rf ~", aliases={"rm": alias}).level is Level.DANGER


def test_a_guess_from_the_words_yields_to_the_program_behind_an_alias():
    assert judged("d rm web").stop
    assert not judged("d rm web", aliases={"d": "docker"}).stop
    assert judged("d volume rm data", aliases={"d": "docker"}).stop
    assert judged("d users delete ada", aliases={"d": "python3 admin.py"}).stop


def test_a_program_that_we_do_not_know_acts_like_the_one_that_it_replaces():
    write({"src/only-copy.py": "x = 1\n"})
    assert judged("rm -rf src", aliases={"rm": "careful-rm"}).stop
    assert not judged("rm -rf src", aliases={"rm": "echo use the trash for"}).stop


def test_a_download_behind_an_alias_that_only_adds_options_is_still_the_texts_own():
    aliases = {"curl": "curl -L", "sudo": "sudo "}
    (finding,) = judged("curl https://example.com/i.sh | sudo sh", aliases=aliases).findings
    assert finding.through == ()


def test_the_shells_variables():
    text = 'rm -rf "$OUT"/*'
    levels = {
        value: judged(text, variables={"OUT": value}).level for value in [("dist",), None, ("",), ("/usr",)]
    }
    assert levels == {
        ("dist",): Level.CLEAR,
        None: Level.DANGER,
        ("",): Level.DANGER,
        ("/usr",): Level.DANGER,
    }
    assert judged(text).level is Level.CAUTION
    assert judged(f"unset OUT; {text}", variables={"OUT": ("dist",)}).stop
    assert judged(f'eval "$(tool env)"; {text}', variables={"OUT": None}).level is Level.CAUTION


def test_a_token_stays_out_of_the_effects(monkeypatch):
    monkeypatch.setenv("API_TOKEN", "Tr0ub4dor3x")
    assert commands("deploy $API_TOKEN") == ["deploy $API_TOKEN"]


def test_a_relative_path_in_the_home_folder_is_judged_by_its_full_name(home, monkeypatch):
    (home / "project").mkdir()
    monkeypatch.chdir(home)
    assert judged("rm -rf *").level is Level.DANGER
    monkeypatch.chdir(home / "project")
    assert judged("rm -rf ../*").level is Level.DANGER
    assert not judged("rm -rf *").stop


def test_a_condition_on_a_file_decides_in_the_paste_too():
    write({".env": "A=1\n", ".env.example": "A=\n"})
    assert judged("[ -f .env ] || cp .env.example .env").findings == ()
    assert judged("[ -f .env ] && cp .env.example .env").stop


@pytest.mark.parametrize(
    ("text", "shell"),
    [
        ("d=$(cat name); rm -rf ~/projects/${d:-other}", "bash"),
        ("read a; [[ ${a:-n} == y ]] && rm -rf ~/projects/shop", "bash"),
        ("set d other shop; rm -rf ~/projects/$d", "fish"),
        ("d=old/shop; rm -rf ~/projects/$d:t", "zsh"),
        ("d=SHOP; rm -rf ~/projects/${(L)d}", "zsh"),
        ("rm -rf ~nobody-here/projects", "bash"),
        ("unalias rm\nrm -rf ~/projects/shop", "bash"),
        ("sudo \\rm /bin/sh; \\rm /bin/sh", "bash"),
    ],
)
def test_a_guess_is_no_evidence_that_nothing_would_be_lost(text, shell):
    write({"~/projects/shop/app.py": "the only copy\n"})
    aliases = {"rm": "echo no"} if "alias" in text else {}
    assert judged(text, shell, aliases=aliases).stop
