"""The option parser, the matcher and the compiler, on a spec made for the purpose."""

import marshal
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shellguard
from shellguard.analysis.effects.values import Value
from shellguard.analysis.programs import spec
from shellguard.analysis.programs.compiler import SpecError, compile_specs
from shellguard.analysis.programs.invocation import Invocation
from shellguard.analysis.programs.matching import matching

SPECS = """
[[program]]
names = ["tool", "fork"]
aliases = { t = "tool", tool-box = "tool box" }
suffix = '[\\d.]+'
prefixes = ["beta", "+*"]
abbreviations = true
global_options = ["-C="]
options = ["-f|--force", "-n|--namespace=", "--replicas=", "--tag=...", "--colour=?", "--arg==", "--name="]
subcommand = [
    { match = "run, box run|start", options = ["-f|--file=", "-h="], options_first = true },
    { match = "clean", dry_run = ["-q"], help = ["help"] },
]
usage = [
    { match = "scale --replicas=0", says = "stops all", changes = "data" },
    { match = "mark --tag=prod*", says = "marks", changes = "data" },
    { match = "delete|rm ns !--keep", says = "deletes {}", changes = "data" },
    { match = "... wipe -f", says = "wipes", changes = "data", only = ["tool"] },
]

[[program]]
names = ["gotool"]
single_dash = true
options = ["-target=", "-destroy"]
"""


@pytest.fixture(autouse=True)
def specs(tmp_path, monkeypatch):
    (tmp_path / "tools.toml").write_text(SPECS)
    index = marshal.loads(compile_specs(tmp_path))
    monkeypatch.setattr(spec, "_index", lambda: index)


def parsed(line):
    name, *words = shlex.split(line)
    return Invocation(name, [Value(word) for word in words])


def said(line):
    return next((found.filled(found.usage.says) for found in matching(parsed(line), "changes")), None)


@pytest.mark.parametrize(
    "options",
    ["-n a", "-na", "-n=a", "-fn a", "-fna", "--namespace a", "--namespace=a", "--names a", "-n b -n a"],
)
def test_a_value_is_found_in_any_spelling_and_place(options):
    for line in (f"tool {options} get x", f"tool get {options} x", f"tool get x {options}"):
        assert (parsed(line).value("--namespace").text, parsed(line).words) == ("a", ["get", "x"])


@pytest.mark.parametrize(
    ("options", "is_on"),
    [
        ("-f", True),
        ("--for", True),
        ("--force=true", True),
        ("--force=false", False),
        ("-f=false", False),
        ("-f --no-force", False),
        ("--no-force -f", True),
        ("--force=false --force", True),
        ("-n -f", False),
        ("-- -f", False),
    ],
)
def test_the_last_word_on_a_flag_counts(options, is_on):
    assert parsed(f"tool get {options}").has("--force") is is_on


@pytest.mark.parametrize(
    ("line", "operands"),
    [
        ("tool --colour x", ["x"]),
        ("tool --arg name value x", ["x"]),
        ("tool get -- -n x", ["get", "-n", "x"]),
        ("tool beta +new get beta", ["get", "beta"]),
        ("tool run -f file image -n x", ["run", "image", "-n", "x"]),
        ("tool-box start -f file image -f", ["box", "start", "image", "-f"]),
        ("tool get run -f x", ["get", "run", "x"]),
        ("gotool --target a -target b apply", ["apply"]),
    ],
)
def test_operands(line, operands):
    assert parsed(line).words == operands


def test_a_global_option_counts_only_before_the_subcommand():
    invocation = parsed("tool -C there get -C x")
    assert [each.text for each in invocation.globals.values("-C")] == ["there"]
    assert invocation.words == ["get", "x"]


def test_one_dash_or_two():
    assert parsed("gotool --destroy").has("-destroy") and parsed("gotool -other").has("--other")
    assert not parsed("gotool -destroy").has("-d")


@pytest.mark.parametrize(
    ("line", "only_looks"),
    [
        ("tool delete ns x --help", True),
        ("tool delete ns x -h", True),
        ("tool help delete", True),
        ("tool clean help", True),
        ("tool clean -q", True),
        ("tool delete ns x --dry-run=client", True),
        ("tool delete ns x --dry-run=client --dry-run=none", False),
        ("tool delete ns x --help=false", False),
        ("tool delete ns help", False),
        ("tool delete ns x -q", False),
        ("tool -h host delete ns x", False),
        ("tool run -h", False),
        ("tool run image --help", False),
        ("tool delete ns x -n --help", False),
        ("tool delete ns x -- -h", False),
    ],
)
def test_help_and_dry_runs(line, only_looks):
    assert parsed(line).only_looks is only_looks


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("tool rm ns shop", "deletes shop"),
        ("t -n ns DELETE ns -f shop", "deletes shop"),
        ("tool3.1 --unheard-of value delete ns", "deletes"),
        ("tool --unheard-of delete ns shop", "deletes shop"),
        ("tool -n delete ns shop", None),
        ("tool rm ns shop --keep", None),
        ("tool scale --replicas 3 --replicas 0", "stops all"),
        ("tool scale --replicas=0 --replicas=3", None),
        ("tool mark --tag production --tag blue", "marks"),
        ("tool a b wipe --force", "wipes"),
        ("fork a b wipe --force", None),
    ],
)
def test_rows(line, words):
    assert said(line) == words


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('names = ["tool"]', "tool is described twice"),
        ('names = ["Other"]', "in lower case"),
        ('names = ["a"]\noption = []', "no key `option`"),
        ('names = ["a"]\noptions = ["force"]', "'force' is not an option"),
        ('names = ["a"]\nusage = [{ says = "x" }]', "needs `says` with one of"),
        ('names = ["a"]\nusage = [{ secret = ["-p"] }]', "declare it with `=`"),
        ('names = ["a"]\nusage = [{ runs = "{all}", only = ["b"] }]', "not in `names`"),
        ('names = ["a"', "Unclosed array"),
    ],
)
def test_a_mistake_in_a_spec_is_named(tmp_path, text, complaint):
    (tmp_path / "wrong.toml").write_text(text)
    with pytest.raises(SpecError, match=r"wrong\.toml") as raised:
        compile_specs(tmp_path)
    assert complaint in str(raised.value)


def test_the_manuals_example_teaches_a_program_in_one_file(tmp_path):
    package = shutil.copytree(Path(shellguard.__file__).parent, tmp_path / "copy/shellguard")
    manual = (Path(__file__).parents[3] / "docs/programs.md").read_text()

    def ask(*arguments):
        command = [sys.executable, "-m", "shellguard", *arguments]
        return subprocess.run(command, cwd=package.parent, capture_output=True, text=True, check=False).stdout

    assert "a guess" in ask("check", "vaultctl store rm orders")
    (package / "analysis/programs/specs/vaultctl.toml").write_text(manual.split("```toml")[1].split("```")[0])
    assert "deletes the store orders" in ask("check", "vaultctl -r eu store rm orders")
    explained = ask("explain", "vaultctl -t Tr0ub4dor3x store list")
    assert "Lists the stores" in explained and "Tr0ub4dor3x" not in explained
