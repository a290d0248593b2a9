import pytest

from tests.support.analysis import commands


@pytest.mark.parametrize(
    "text",
    [
        "if true; then hit",
        "hit; fi",
        "hit )",
        "echo $(hit",
        'echo "$(hit',
        "sh -c 'hit",
        "Here's how:\nhit",
        "see (the guide) first\nhit",
        "brew install <formula>\nhit",
        "[[ -f a\nhit",
        "cat <<E\n$(hit)",
        "echo \"a\"'${'; hit",
        "a=(1 2\n; hit",
    ],
)
def test_what_may_still_run_is_seen(text):
    assert ["hit"] in commands(text)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_line_that_no_shell_accepts_runs_nothing(shell):
    assert commands("hit <name>", shell) == []


@pytest.mark.parametrize(
    "text",
    [
        "# hit",
        "echo a # ; hit",
        "cat <<'E'\n$(hit)\nhit\nE",
        "cat <<E\n\\$(hit)\na\\\nE\nhit\nE",
        "echo '$(hit)'",
    ],
)
def test_what_is_only_text_is_not_a_command(text):
    assert ["hit"] not in commands(text)


def test_where_comments_are_off_a_hash_hides_nothing():
    assert commands("ls # ; hit", "zsh", comments=False) == [["ls", "#"], ["hit"]]
