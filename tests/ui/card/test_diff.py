import pytest
from hypothesis import given
from hypothesis import strategies as st

from shellguard.analysis.text import Edit, Repair, Span, before_and_after
from shellguard.ui.card.diff import changed_lines, diff_lines
from tests.ui.card.cards import repair


def drawn(text, mended):
    return [
        sign + (mended.text if sign == "+" else text)[start:end]
        for sign, (start, end), _ in diff_lines(text, mended)
    ]


@pytest.mark.parametrize(
    ("text", "changes", "expected"),
    [
        ("$ a\n$ b", [("$ ", ""), ("$ ", "")], ["-$ a", "+a", "-$ b", "+b"]),
        ("```\na\n```", [("```\n", ""), ("\n```", "")], ["-```", " a", "-```"]),
        ("a\n  -b\nc", [("\n  ", " ")], ["-a", "-  -b", "+a -b", " c"]),
        ("a\r\n\r\nb\r\n", [("\r", ""), ("\r", ""), ("\r\n", "")], ["-a\r", "+a", "-\r", "+", "-b\r", "+b"]),
        ("a\u2028b", [("\u2028", "\n")], ["-a\u2028b", "+a", "+b"]),
    ],
    ids=["prompts", "fences", "a broken line", "line ends", "a line split"],
)
def test_a_repaired_line_stands_under_what_it_came_from(text, changes, expected):
    assert drawn(text, repair(text, ["damage"], *changes)) == expected


@given(st.lists(st.tuples(*[st.text("ab\n", max_size=4)] * 3), min_size=1))
def test_the_diff_holds_both_texts_whole(stretches):
    text, repaired, edits = "", "", []
    for kept, removed, added in stretches:
        edits.append(Edit(Span(len(text + kept), len(text + kept + removed)), added))
        text, repaired = text + kept + removed, repaired + kept + added
    mended = Repair(repaired, ("damage",), tuple(edits))
    lines = drawn(text, mended)
    assert "\n".join(line[1:] for line in lines if line[0] != "+") == text.removesuffix("\n")
    assert "\n".join(line[1:] for line in lines if line[0] != "-") == repaired.removesuffix("\n")
    placed = [repaired[slice(*new)] for _, new in before_and_after(edits)]
    assert placed == [added for *_, added in stretches]


@given(*[st.lists(st.sampled_from("abcd"), min_size=1, max_size=30)] * 2)
def test_the_changes_to_a_script_turn_the_old_one_into_the_new(old, new):
    old_text, new_text = "\n".join(old), "\n".join(new)
    lines = list(changed_lines(old_text, new_text))
    removed = {span.start // 2 for sign, span, _ in lines if sign == "-"}
    rebuilt = [line for index, line in enumerate(old) if index not in removed]
    for sign, span, number in lines:
        if sign == "+":
            rebuilt.insert(number - 1, new_text[slice(*span)])
    assert rebuilt == new
    assert bool(lines) == (old != new)


def test_one_change_in_a_very_long_script_is_shown_with_only_its_neighbours():
    old = "".join(f"echo {number}\n" for number in range(20_000))
    signs = [line.sign for line in changed_lines(old, old.replace("echo 9000\n", "true\n"))]
    assert "".join(signs) == "   -+   "
