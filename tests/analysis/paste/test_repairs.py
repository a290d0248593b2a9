import html
import os
import re
import shutil
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shellguard.analysis.analyser import check
from shellguard.analysis.limits import Budget
from shellguard.analysis.paste import repairs
from shellguard.analysis.paste.repairs.passes import run_passes
from shellguard.analysis.syntax import parse
from shellguard.analysis.syntax.source import Source
from shellguard.analysis.syntax.tree import HereDocument, Sequence
from shellguard.analysis.text import Dialect, Span
from shellguard.analysis.verdict import Level
from tests.analysis.paste import mangled
from tests.support.analysis import corpus, rules

LONG = "docker run --rm --interactive --tty --name a-rather-long-name --volume"
DAMAGED = [
    *((case["text"], case["repaired"]) for case in corpus("repairs") if case["repaired"]),
    ("git commit -m “it’s done”", 'git commit -m "it’s done"'),
    ("git commit -m “it's done”", 'git commit -m "it\'s done"'),
    ("sh -c ‘echo “a b”’", "sh -c 'echo \"a b\"'"),
    ('grep "a b” file', 'grep "a b" file'),
    ("cut -d‘ ‘ -f1", "cut -d' ' -f1"),
    ("head -n „5″", 'head -n "5"'),
    ("now=‘date +%s‘", "now=`date +%s`"),
    ('sh -c "$(curl –fsSL https://a.example)"', 'sh -c "$(curl -fsSL https://a.example)"'),
    ("git log –oneline –n 3", "git log --oneline -n 3"),
    ("tar –xzvf a.tgz –strip-components=1", "tar -xzvf a.tgz --strip-components=1"),
    ("find . –name a — type f", "find . -name a -type f"),
    ("kubectl exec web – ls", "kubectl exec web -- ls"),
    ("sudo apt‑get install ‐‐yes jq", "sudo apt-get install --yes jq"),
    ("go test ./…", "go test ./..."),
    ("ls ˜/bin ｜ wc", "ls ~/bin | wc"),
    ("convert a.png -resize 20×30 b.png", "convert a.png -resize 20x30 b.png"),
    ("Git status", "git status"),
    ("\ufeffls", "ls"),
    ("awk '{\u200bprint $1}\u200b\u200b' f", "awk '{print $1}' f"),
    ("jq '.a\u00a0| \"x\u00a0y\"' f", "jq '.a | \"x\u00a0y\"' f"),
    ("cat <<E\r\na\r\nE\r\n", "cat <<E\na\nE"),
    ("echo &quot;a&quot; &gt; b &amp;&amp; echo &#39;c&#39;", "echo \"a\" > b && echo 'c'"),
    ("ping <http://a.example|a.example>", "ping a.example"),
    ("curl <https://a.example/x|the docs>", "curl https://a.example/x"),
    ("curl [https://a.example](https://a.example)", "curl https://a.example"),
    ("`make test`", "make test"),
    ("```make test```", "make test"),
    ("First:\n```sh\ncd app\n```\nthen it's:\n```\nmake\n```\nDone.", "cd app\nmake"),
    ("• npm ci\n• npm test", "npm ci\nnpm test"),
    ("Build Bot  10:42 AM\nmake test", "make test"),
    ("Build Bot\n  10:42\n$ make test", "make test"),
    ("% ls", "ls"),
    ("❯ ls", "ls"),
    ("> npm install\n> npm test", "npm install\nnpm test"),
    ("(venv) dev@box:~/app$ ls\na b\n(venv) dev@box:~/app$ ", "ls"),
    ("[root@box app]# ls", "ls"),
    ("dev@box app % ls", "ls"),
    ("➜  app git:(main) ✗ ls", "ls"),
    ("$ npm test\n\n> app@1.0.0 test\n> jest", "npm test"),
    ("$ git --version\ngit version 2.39.5", "git --version"),
    ("$ cd app\nmake", "cd app\nmake"),
    ("$ for f in a b; do\n> echo $f\n> done\na\nb", "for f in a b; do\necho $f\ndone"),
    ("$ for f in a b; do\n  echo $f\ndone\na\nb", "for f in a b; do\n  echo $f\ndone"),
    ("$ cat <<E\n$ kept\nE\nout\n$ ls", "cat <<E\n$ kept\nE\nls"),
    ("$ cat <<E\n> a\n> E\na", "cat <<E\na\nE"),
    ("$ docker run \\\n    alpine\nhello", "docker run \\\n    alpine"),
    ("$ echo 'a\nb'\na\nb", "echo 'a\nb'"),
    ("docker run \\\n\n  --rm alpine", "docker run \\\n  --rm alpine"),
    ("docker run \\ --rm alpine", "docker run --rm alpine"),
    ("rsync -a a/ b/\n  --dry-run\n  --verbose", "rsync -a a/ b/ --dry-run --verbose"),
    ("docker run -d\n  -p 80:80\n  nginx", "docker run -d -p 80:80 nginx"),
    ("cd app\n```sh\nmake clean\n```\nmake", "cd app\nmake clean\nmake"),
    ("$ sudo apt update\n./install.sh", "sudo apt update\n./install.sh"),
    ("$ ls\n$ cd x\n./configure\nmake", "ls\ncd x\n./configure\nmake"),
    ("$ cat deploy.sh\nterraform apply", "cat deploy.sh"),
    ("$ export A=1 && make\nrm a.o", "export A=1 && make"),
    ("$ sort a.txt \\\n> sorted.txt", "sort a.txt \\\n> sorted.txt"),
    (
        "$ brew install \\\nwget curl htop tmux neovim ripgrep jq",
        "brew install \\\nwget curl htop tmux neovim ripgrep jq",
    ),
    (
        "curl –data x; mysql –uroot; rm —rf a; find . —name a",
        "curl --data x; mysql -uroot; rm -rf a; find . -name a",
    ),
    ("cat a\n| wc -l", "cat a | wc -l"),
    (f"{LONG}\n  data:/data alpine", f"{LONG} data:/data alpine"),
]
SOUND = [
    *(case["text"] for case in corpus("repairs") if not case["repaired"]),
    "cd Bob’s\\ files",
    "echo 他说“你好”",
    "echo done — really",
    "open 2019–2020.pdf",
    "echo 'a\u00a0b' \"&amp;\" '<https://a.example>'",
    "open Screenshot\\ at\\ 9.41.00\u202fAM.png",
    "ls # it’s “fine” – really\u00a0so",
    "cat <<E\n“a” – b\n```\nc\n```\n--d\nE",
    "> empty.log",
    "shutdown -c 10:42\nls",
    "cut -d \\  -f1 a",
    "args=(\n  --a\n  --b\n)",
    "case $1 in\n  -h|--help) usage;;\nesac",
    "[[ -f a\n  && -f b ]]",
    "cat a |\n  wc -l",
    "if true; then\n  ls\nfi",
    f"{LONG} a:/a alpine\n  ls",
    "`ssh-agent`",
    "echo 'a\n$ b'",
    "Usage: tool [options]\n  -a  all of it",
    "--- a/f\n+++ b/f\n@@ -1 +1 @@\n-echo “a”\n+echo b",
]


DAMAGED += mangled.MARGINS + mangled.FRAMES + mangled.WRAPS + mangled.HYPHENS
DAMAGED += mangled.ANGLES + mangled.UNQUOTED + mangled.JSON
SOUND += mangled.SOUND_MARGINS + mangled.SOUND_FRAMES + mangled.SOUND_WRAPS + mangled.SOUND_HYPHENS
SOUND += mangled.SOUND_ANGLES + mangled.SOUND_UNQUOTED + mangled.SOUND_JSON
BASH, ZSH, STOCK_ZSH = Dialect(), Dialect("zsh"), Dialect("zsh", comments=False)


def repair(text, dialect=BASH):
    return repairs.repair(text, dialect, Budget())


@pytest.mark.parametrize(
    ("text", "meant", "dialect"),
    [
        *((*case, BASH) for case in DAMAGED),
        *((*case, ZSH) for case in mangled.GLOBS),
        *((*case, STOCK_ZSH) for case in mangled.COMMENTS),
    ],
    ids=ascii,
)
def test_damage_is_repaired_once_and_for_all(text, meant, dialect):
    mended = repair(text, dialect)
    assert mended.text.strip() == meant
    assert repair(mended.text, dialect) is None
    for (start, end), replacement in reversed(mended.edits):
        text = text[:start] + replacement + text[end:]
    assert text == mended.text


@pytest.mark.parametrize("text", SOUND, ids=ascii)
def test_a_sound_paste_is_left_alone(text):
    assert repair(text) is None


@pytest.mark.parametrize("text", mangled.SOUND_GLOBS + mangled.SOUND_COMMENTS, ids=ascii)
def test_a_sound_paste_is_left_alone_in_a_stock_zsh(text):
    assert repair(text, STOCK_ZSH) is None


@pytest.mark.parametrize("shell", ["bash", "fish"])
def test_only_zsh_needs_quotes_around_patterns(shell):
    assert not [text for text, _ in mangled.GLOBS if repair(text, Dialect(shell))]


def test_comments_stay_where_the_shell_has_them():
    assert repair("# install\nnpm ci  # don't wait", ZSH) is None


@pytest.mark.parametrize(
    ("text", "shell", "printed"),
    [
        ("  cat <<E\n  a\n    b\n  E\n  echo c", "bash", "a\n  b\nc\n"),
        ("\tcat <<E\n\ta\n\tE", "bash", "a\n"),
        ("echo https://a.example/?b=1&c=$((1))d", "bash", "https://a.example/?b=1&c=1d\n"),
        ('a=x; echo "$a"/b?c=1&d={1,2}', "bash", "x/b?c=1&d=1 x/b?c=1&d=2\n"),
        ("a=x; echo https://a.example/?b=$a&c=2", "bash", "https://a.example/?b=x&c=2\n"),
        ("echo pip install a>=1,<2", "bash", "pip install a>=1,<2\n"),
        ("echo pip install a[b] .[c]", "zsh", "pip install a[b] .[c]\n"),
        ("echo https://a.example/?b=1", "zsh", "https://a.example/?b=1\n"),
        ("echo a # b", "zsh", "a\n"),
        ("echo a # (b)", "zsh", "a\n"),
        ("echo a # it's\necho b # that's", "zsh", "a\nb\n"),
    ],
    ids=ascii,
)
def test_a_real_shell_gets_the_paste_wrong_and_its_repair_right(text, shell, printed, tmp_path):
    if not (program := shutil.which(shell)):
        pytest.skip(f"needs {shell}")

    def output(code):
        command = [program, "-f", "-i", "+Z"] if shell == "zsh" else [program]
        options = {"cwd": tmp_path, "env": {"HOME": str(tmp_path), "PATH": os.defpath}, "timeout": 60}
        done = subprocess.run(
            command,
            input=f"{code}\n",
            capture_output=True,
            text=True,
            start_new_session=True,
            check=False,
            **options,
        )
        return done.stdout

    assert output(repair(text, STOCK_ZSH if shell == "zsh" else BASH).text) == printed
    assert output(text) != printed


@pytest.mark.parametrize("text", mangled.SQL, ids=ascii)
def test_bare_sql_says_what_it_is_and_names_a_client(text):
    verdict = check(text)
    (finding,) = (each for each in verdict.findings if each.rule == "not-a-command")
    assert "SQL" in finding.message and "psql" in finding.advice
    assert not verdict.stop or text.startswith("mysql> ")  # which would write a file


@pytest.mark.parametrize("text", mangled.NOT_SQL, ids=ascii)
def test_a_command_named_like_a_verb_of_sql_is_a_command(text):
    assert "not-a-command" not in rules(text)


@pytest.mark.parametrize("text", ["SELECT * FROM t WHERE price > cost", "DROP TABLE t; rm -rf ~"])
def test_sql_is_stopped_if_a_shell_would_do_harm_with_it(text):
    assert check(text).stop


def test_a_comment_that_would_run_counts_although_the_repair_drops_it():
    verdict = check("ls # ; rm -rf ~", "zsh", comments=False)
    assert verdict.repaired == "ls" and verdict.level is Level.DANGER


def test_the_damage_is_named():
    assert repair("$ git commit \u2014amend -m “a”").damage == (
        "copied prompts",
        "typographic dashes",
        "curly quotes",
    )


@pytest.mark.parametrize(
    "text",
    [
        "$ rm -rf ~",
        "$ ls\nrm -rf ~",
        "echo “a; rm -rf ~ ”",
        "│ rm -rf ~ │",
        "│ ls │\n│ Then; rm -rf ~ │",
        "> rm -rf ~",
        "  cat <<E\n  E\n  rm -rf ~",
        "rm -\nrf ~",
        "rm - rf ~",
        "⏺ Bash(ls)\n  ⎿ a; rm -rf ~",
    ],
)
def test_the_graver_of_the_two_texts_counts(text):
    verdict = check(text)
    assert verdict.repair and verdict.level is Level.DANGER


@pytest.mark.parametrize(
    "text",
    [
        'Traceback (most recent call last):\n  File "a.py", line 1\n    main()\nValueError: no',
        "TypeError: x is undefined\n    at main (a.js:1:2)",
        "2026-01-02 03:04:05 INFO started",
        "diff --git a/f b/f\n--- a/f\n+++ b/f\n@@ -1 +1 @@\n-rm -rf ~\n+ls",
        '{"name": "app"}',
    ],
)
def test_what_is_not_a_command_is_noted_and_not_stopped(text):
    assert "not-a-command" in rules(text)
    assert not check(text).stop


def shape(node):
    if isinstance(node, HereDocument):
        return shape(node.body)
    if isinstance(node, tuple):
        return (type(node).__name__, *(shape(each) for each in node if not isinstance(each, Span)))
    return node


def tree(text):
    return [shape(node) for node in parse(Source(text, Dialect(), Budget())) if node != Sequence()]


def outside_quotes(pattern, replacement):
    return lambda text: re.sub(
        f"""('[^']*'|"[^"]*")|{pattern}""", lambda match: match[1] or match.expand(replacement), text
    )


def each_command(prefix, suffix=""):
    return lambda text: "\n".join(prefix + line + suffix for line in text.split("\n"))


# In the order in which they can happen to one text, each with its alternatives.
MANGLINGS = [
    [outside_quotes("fi", "\ufb01"), outside_quotes("~", "\u02dc")],
    [
        outside_quotes("--", "\u2014"),
        outside_quotes("-", "\u2010"),
        outside_quotes(r"(?<= )-(?=\w\b)", "\u2013"),
    ],
    [outside_quotes(r"(https://[\w./]+)", r"<\2>")],
    [lambda text: html.escape(text, quote=False)],
    [outside_quotes(" ", "\u00a0"), outside_quotes(" ", "\u200b ")],
    [lambda text: re.sub("'([^']*)'", "‘\\1’", re.sub('"([^"]*)"', "“\\1”", text))],
    [each_command("$ "), each_command("dev@box:~$ ", "\n42 lines of output")],
    ["```sh\n{}\n```".format, "Build Bot  9:05 AM\n{}".format],
    [lambda text: text.replace("\n", "\r\n") + "\r\n"],
]
arguments = st.sampled_from(
    [
        "-v",
        "--force",
        "--dry-run",
        "config.yml",
        "~/bin",
        "'a b'",
        '"c $d"',
        "https://a.example/x",
        "main",
        "$HOME",
    ]
)
simple = st.builds(
    lambda name, words: " ".join([name, *words]),
    st.sampled_from(["git log", "npm run", "make", "curl", "ls"]),
    st.lists(arguments, max_size=4),
)
line = st.builds(
    lambda joiner, parts: joiner.join(parts),
    st.sampled_from([" && ", " | ", "; "]),
    st.lists(simple, min_size=1, max_size=2),
)


@settings(derandomize=True, deadline=None, max_examples=600, database=None)
@given(
    st.lists(line, min_size=1, max_size=3).map("\n".join),
    st.tuples(*(st.sampled_from([str, *choices]) for choices in MANGLINGS)),
)
def test_mangling_a_sound_command_and_repairing_it_gives_the_same_tree(sound, manglings):
    assert repair(sound) is None
    text = sound
    for mangle in manglings:
        text = mangle(text)
    mended = repair(text)
    assert tree(mended.text if mended else text) == tree(sound)
    assert not mended or repair(mended.text) is None


SCRAPS = [
    *" \t\n\r`$%#>\\-*&;:<[]()|~",
    *(
        "ls",
        "Git",
        "git ",
        "1. ",
        "```",
        "~~~",
        "&amp;",
        "&#39;",
        "<https://a.b>",
        "[a](https://a.b)",
        "me@box:~",
        *("pip install a", "apt", " - ", "get", "a.org/?b=1", "&c=2", ">=1", "[c]"),
    ),
]


@settings(derandomize=True, deadline=None, max_examples=2000, database=None)
@given(st.lists(st.sampled_from(SCRAPS), max_size=5).map("".join), st.sampled_from(["", " ls -l", " --all"]))
def test_a_text_with_no_sign_of_damage_has_no_repair(start, end):
    for dialect in (BASH, STOCK_ZSH):
        assert repairs.may_be_damaged(start + end, dialect) or not run_passes(start + end, dialect, Budget())
