"""What each shell tells a stand-in for the resident of a paste's aliases, functions and variables."""

import re
from pathlib import Path

import pytest

from shellguard.analysis.place import Names
from shellguard.hooks.shell.names import split_names
from tests.support.terminal import ENTER

HOOKS = Path(__file__).resolve().parents[3] / "shell-hooks"
# Each would make the file `evaluated` in a subscript, an arithmetic expression, a pattern or an `eval`.
TRAPS = [
    "a[$(touch evaluated)] ${a[`touch evaluated`]} ]$(touch evaluated)[ $a[$(touch evaluated)]",
    "*(e:'touch evaluated':) ${(e)trap} ${!trap} $trap $$trap ${trap@P} (touch evaluated)",
    "* ? [g]o @ @(go) {go,stop} ~ - -- -p --help -f +x ! # % $ ${ $1 \\ ' \" \x1e",
]
ODD_OPTIONS = {
    "bash": "set -au; shopt -s nocasematch extglob failglob; IFS=go; alias declare=false printf=false",
    "zsh": "setopt ksh_arrays no_unset glob_subst sh_word_split all_export rc_expand_param; IFS=go",
    "fish": "set -g IFS go",
}


def function(name, called, body):
    return f"function {called}; {body}; end" if name == "fish" else f"{called}() {{ {body}; }}"


def variable(name, called, *items):
    if name == "fish":
        return f"set -g {called} {' '.join(items)}"
    return f"{called}={items[0]}" if len(items) == 1 else f"{called}=({' '.join(items)})"


@pytest.fixture
def told(asking, resident):
    """What a shell with these lines in its rc file tells about a paste."""

    def paste(text, *lines, **options):
        shell = asking(after="\n".join(lines), **options)
        shell.paste(text)
        return shell.wait_until(lambda: resident.requests, "the check")[0].names

    return paste


def defined(names):
    return {*names.aliases, *names.global_aliases, *names.functions}


def test_names_are_followed_through_aliases_and_functions_and_no_others_are_told(told, name):
    names = told(
        "true;first|cat",
        "alias first='second -x'",
        function(name, "second", 'third "$where"'),
        function(name, "third", "second; echo é"),
        function(name, "unrelated", "echo $other"),
        variable(name, "where", "'a b'"),
        variable(name, "other", "c"),
    )
    assert defined(names) == {"first", "second", "third"}
    assert "second -x" in (names.functions if name == "fish" else names.aliases)["first"]
    assert re.fullmatch(r"(function )?third\b.*echo é.*(\}|end)", names.functions["third"], re.DOTALL)
    assert names.variables == {"where": ("a b",)}


def test_a_variable_is_told_with_its_items_or_as_unset(told, name):
    lines = variable(name, "list", "one", "'t w\no'"), variable(name, "empty", "''")
    names = told('echo $list "$empty$absent" $exported/x', *lines, env={"exported": "*"})
    assert names.variables == {"list": ("one", "t w\no"), "empty": ("",), "absent": None, "exported": ("*",)}


def test_the_hooks_own_variables_are_never_taken_for_the_users(told, name):
    source = "".join(path.read_text() for path in (HOOKS / name).iterdir())
    declared = " ".join(re.findall(r"(?:\blocal|set -l|^function \S+ -a) (.*)", source, re.MULTILINE))
    own = set(re.findall(r"(?<![\w$-])[a-z]{2,}\b", declared)) - {"status", "argv", "history", "version"}
    assert {"text", "folder", "word"} <= own
    own = sorted(own & set(re.findall(r"\$\{?(\w+)", source)) - {"functions", "aliases", "widgets"})
    names = told(" ".join(f"${each}" for each in own), *(variable(name, each, "mine") for each in own))
    assert set(names.variables.values()) == {("mine",)}
    assert name == "zsh" or sorted(names.variables) == own  # zsh cannot see past a local variable


def test_a_large_function_is_left_out_and_the_rest_is_bounded(asking, name, resident):
    words = "echo " + "x" * 1000
    many = [function(name, f"f{number}", words) for number in range(60)]
    shell = asking(after="\n".join([function(name, "large", "; ".join([words] * 13)), *many]))
    resident.folder.joinpath("offer-1").write_text(
        resident.folder.joinpath("offer-1").read_text().replace("4096", "32768")
    )
    shell.paste("large " + " ".join(f"f{number}" for number in range(60)))
    functions = shell.wait_until(lambda: resident.requests, "the check")[0].names.functions
    assert "large" not in functions and "f0" in functions and len(functions) < 20


@pytest.mark.parametrize("options", ["usual", "odd"])
def test_nothing_in_a_paste_is_evaluated_or_expanded(asking, name, resident, options):
    lines = [
        variable(name, "trap", "'a[$(touch evaluated)]'"),
        function(name, "go", "true"),
        "alias in-a-file=x",
    ]
    shell = asking(after="\n".join([*lines, ODD_OPTIONS[name] * (options == "odd")]))
    (shell.folder / "in-a-file").touch()
    shell.paste("\n".join([*TRAPS, "go"]))
    names = shell.wait_until(lambda: resident.requests, "the check")[0].names
    assert defined(names) == {"go"} and names.variables["trap"] == ("a[$(touch evaluated)]",)
    assert shell.files == ["in-a-file"]


def test_neither_a_paste_nor_a_value_can_pass_for_a_definition(told, name):
    forged = r"x\x1ealias\x1frm\x1ftrue\x1e"
    value = variable(name, "value", forged if name == "fish" else f"$'{forged}'")
    assert told("\x1ealias\x1frm\x1ftrue\x1e $value", value) == Names()
    assert split_names("\0alias\x1frm\x1ftrue\x1e\0rm") == (Names(), "alias\x1frm\x1ftrue\x1e\0rm")


@pytest.mark.shells("bash", "zsh")
def test_aliases_that_are_turned_off_are_not_told(told, name):
    off = {"bash": "shopt -u expand_aliases", "zsh": "setopt no_aliases"}[name]
    assert defined(told("short; long", "alias short=true", function(name, "long", "true"), off)) == {"long"}


@pytest.mark.shells("bash", "zsh")
def test_names_with_punctuation_are_found(told):
    lines = ["alias -- 'gpf!'=true ..=true -=true g.x=true", "a::b() { true; }"]
    assert defined(told("gpf!;..&&(-)|g.x `a::b`", *lines)) == {"gpf!", "..", "-", "g.x", "a::b"}


@pytest.mark.shells("zsh")
def test_global_aliases_are_told_apart(told):
    names = told("ls G x", "alias -g G='| search'", "alias search=grep")
    assert (names.global_aliases, names.aliases) == ({"G": "| search"}, {"search": "grep"})


@pytest.mark.shells("zsh", "fish")
def test_the_users_autoloaded_functions_are_told_and_the_shells_own_are_not(told, name, home):
    (folder := home.parent / "functions").mkdir()
    (folder / "mine").write_text("echo from a file\n")
    (folder / "mine.fish").write_text("function mine\necho from a file\nend\n")
    load = {
        "zsh": f"fpath+=({folder}); autoload -U mine zmv colors; colors",
        "fish": f"set -p fish_function_path {folder}",
    }
    names = told("mine; zmv; colors; ls; cd; prevd; . x; __shellguard_say", load[name])
    assert list(names.functions) == ["mine"] and "echo from a file" in names.functions["mine"]


def test_the_resident_is_told_of_exported_variables_only(asking, name, resident):
    resident.questions = ["KUBECONFIG", "HIDDEN", "MISSING", "EMPTY", "PATH"]
    shell = asking(env={"KUBECONFIG": "a b\n*", "EMPTY": ""}, after=variable(name, "HIDDEN", "1"))
    shell.paste("true")
    *answers, path = shell.wait_until(lambda: resident.requests, "the check")[0].told
    assert answers == ["KUBECONFIG=a b\n*", "", "", "EMPTY="]
    shell.send(ENTER)
    assert path == "PATH=" + shell.output_of("printenv PATH").replace("\n", "")


@pytest.mark.parametrize("questions", [["LONG"] * 3, ["a[$(touch evaluated)]"]], ids=["too much", "no name"])
def test_a_question_that_cannot_be_answered_blocks_nothing(asking, resident, questions):
    resident.questions, resident.answer = questions, "stop\tcaution  went on\n"
    shell = asking(env={"LONG": "x" * 1500})
    shell.replace_checker("cat > /dev/null; echo stop; echo caution  went cold", keep_resident=True)
    shell.paste("true")
    shell.wait_for(re.compile("went cold" if "LONG" in questions else "went (cold|on)"))
    assert shell.files == []
