"""A box's output on its way to a pipe or a terminal."""

import io
import os
import re
from unittest.mock import patch

import pyte
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shellguard.ui.run.output import BoxOutput

COLUMNS = 12


class Screen(io.TextIOWrapper):
    def isatty(self):
        return True

    def fileno(self):
        return -1


def shown(pieces, encoding="utf-8", kind=io.TextIOWrapper, **options):
    stream = kind(io.BytesIO(), encoding, newline="")
    output = BoxOutput(stream, **options)
    for piece in pieces:
        output.write(piece)
    output.close()
    return stream.buffer.getvalue().decode(encoding)


def on_screen(*pieces, no_colour="", **options):
    with (
        patch.dict(os.environ, TERM="xterm", NO_COLOR=no_colour),
        patch("os.get_terminal_size", return_value=os.terminal_size((COLUMNS, 24))),
    ):
        return shown(pieces, kind=Screen, **options)


@pytest.mark.parametrize(
    ("output", "text"),
    [
        ("\x1b[1;31mred\x1b(B\x1b[m", "red"),
        ("a\r\nb\tc\r\r\n", "a\nb\tc\n"),
        ("bad\rgood", "bad\ngood"),
        ("\r1%\r2%\r\n\x1b[?2004l\rnext\n\r\n\r\n", "1%\n2%\nnext\n\n\n"),
        ("bad\b\b\b", "bad^H^H^H"),
        ("\x1b]52;c;aGk=\x07\x1bP$q\x1b\\\x1bc\x1b[2 q", ""),
        ("\x1b]8;;http://localhost\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("\x1b]0;never ended\nnext", "^[]0;never ended\nnext"),
        ("\x1b\x1b[m[2J", "^[[2J"),
        ("\x9b2J\u202e", "<U+009B>2J<U+202E>"),
        ("cut \x1b[3", "cut ^[[3"),
    ],
)
def test_output_stays_text(output, text):
    assert shown([output]) == text


def test_a_terminal_without_utf8_gets_escapes_not_a_crash():
    assert shown(["café"], "ascii") == "caf\\xe9"


@given(st.lists(st.text("\x1b[];0m(\\\r\n\x07\x9b\ud800a")))
def test_no_control_gets_through_however_the_output_is_split(pieces):
    assert shown(pieces).replace("\n", "").isprintable()
    assert shown(pieces) == shown(["".join(pieces)])


@pytest.mark.parametrize(
    ("asked", "kept"),
    [
        ("1;31", "1;31"),
        ("92;4", "4;32"),
        ("38;5;196", "31"),
        ("38;2;0;200;255", "36"),
        ("38:2::0:0:90", "34"),
        ("31;41", "31"),
        ("48;5;1;32", "32"),
        ("1;22;33", "33"),
        *(
            (hiding, None)
            for hiding in ("8", "30", "37", "97", "2", "5", "7", "40", "38;5;232", "38;2;9;9;9")
        ),
    ],
)
def test_colour_is_kept_unless_it_could_hide_text(asked, kept):
    assert on_screen(f"\x1b[{asked}ma") == (f"│ \x1b[0;{kept}ma\x1b[0m\n" if kept else "│ a\n")


def test_no_colour():
    assert on_screen("\x1b[31ma", no_colour="1") == "│ a\n"


def test_colour_goes_on_in_the_next_row_and_never_touches_the_gutter():
    rows = ["a" * 10, "a", "b"]
    assert on_screen("\x1b[31m" + "a" * 11 + "\nb") == "".join(f"│ \x1b[0;31m{x}\x1b[0m\n" for x in rows)


def test_typing_can_be_taken_back_as_far_as_the_gutter():
    assert on_screen("ab\b \b\a", "\b\b\b\x1b[Kc", typed_into=True) == "│ ab\b \b\b\x1b[Kc\n"


PIECES = [
    "\x1b[31m",
    "\x1b[8m",
    "\x1b[K",
    "\x1b[1K",
    "\x1b[A",
    "\x1b",
    "[",
    "\b",
    "\r",
    "\n",
    "\t",
    "語",
    "abc",
    "\u0301",
]


@settings(deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30), st.booleans())
def test_the_gutter_survives_and_no_colour_is_left_on(pieces, typed_into):
    written = on_screen(*pieces, typed_into=typed_into)
    screen = pyte.Screen(COLUMNS, 80)
    pyte.Stream(screen).feed(written.replace("\n", "\r\n").replace("\u0301", ""))
    for row in (screen.buffer[y] for y in range(screen.cursor.y)):
        assert (row[0].data, row[1].data, row[0].fg) == ("│", " ", "default")
    assert screen.cursor.attrs == screen.default_char
    assert "\x1b" not in re.sub(r"\x1b\[(?:0|0;31)m" + r"|\x1b\[K" * typed_into, "", written)
