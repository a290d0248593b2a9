"""Words are expanded as the real shells expand them."""

import subprocess

import pytest

from shellguard.analysis.effects.vocabulary import Deletes
from tests.support.analysis import commands, effects

BASH = [
    r"""show a\ b 'c d'"e" "" $'f\tg' "\a\$" """,
    "show a{b,c{d,e}}f {1..3} {a..c} {x} '{y,z}'",
    "x='a  b'; show $x \"$x\" p${x}q",
    'x=; show $x "$x" ${x:-d} "${x:+e}"',
    "x=a.tar.gz; show ${x%.*} ${x%%.*} ${x#*.} ${x##*.} ${x/a/b} ${x//a/b} ${x:2:3} ${x^^}",
    'a=(1 "2 3"); a+=(4); show "${a[@]}" "${a[*]}" ${a[1]} $a',
    'set -- a "b c" d; shift; show "$@" $1 "$2" $3',
    "IFS=,; x=a,b; show $x",
    "x=y; y=z; show ${!x}",
    "x=a; x+=b; (x=c); echo | x=d; x=e true; show $x",
    'f() { show "$2" "$1"; }; f a b',
    'show "$(echo a b)" $(printf "%s-%s\\n" 1 2 3 4)',
    "show $(echo aGk= | base64 -d) $(echo abc | rev) $(echo abc | tr a-c x-z) $(basename /a/b)",
    'read a b <<< "1 2 3"; show "$a" "$b"',
    'echo one > f; echo two >> f; show "$(<f)"',
    'show "$(cat <<-E\n\ta $(echo b)\n\tE\n)"',
]
ZSH = ["x='a b'; show $x ${=x}", "a=(p q); show $a ${a[1]}", "echo a | read x; show $x", "x=a; { show $x }"]
FISH = [
    "set x a 'b c'; show $x \"$x\"",
    "show (echo a b) a{b,c} 'it\\'s' \\x41",
    "function f; show $argv; end; f a b",
    "set x a; and set -a x b; show $x",
]


@pytest.mark.parametrize(
    ("shell", "text"),
    [(shell, text) for shell, texts in {"bash": BASH, "zsh": ZSH, "fish": FISH}.items() for text in texts],
)
def test_arguments_are_what_the_shell_passes(shell, text, tmp_path):
    (tmp_path / "show").write_text("#!/bin/sh\nprintf '%s\\0' \"$@\"\n")
    (tmp_path / "show").chmod(0o755)
    environment = {"PATH": f"{tmp_path}:/usr/bin:/bin", "HOME": str(tmp_path)}
    real = subprocess.run([shell, "-c", text], env=environment, cwd=tmp_path, capture_output=True, check=True)
    assert ["show", *real.stdout.decode().split("\0")[:-1]] in commands(text, shell)


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("rm ~/a/../b $HOME/c '~'", {"~/b", "~/c", "./~"}),
        ("cd /a; cd b; rm c ../d //e", {"/a/b/c", "/a/d", "/e"}),
        ("(cd /a); rm b", {"b"}),
        ("cd /a; cd /b; cd -; rm c", {"/a/c"}),
        ("test -d /a && cd /a; rm b", {"b", "/a/b"}),
        ("mkdir -p a && cd a; rm b", {"a/b"}),
        ("if test; then x=a; else x=b; fi; rm $x", {"a", "b"}),
        ("x=a; while test; do rm $x; x=b; done", {"a", "b"}),
        ("find /a -name '*.x' -o -name '*.y' | xargs rm", {"/a/**/*.x", "/a/**/*.y"}),
        ("rm -f -- -r a", {"-r", "a"}),
    ],
)
def test_a_path_is_followed_through_cd_and_branches(text, paths):
    assert {each.path for each in effects(text, Deletes)} == paths
