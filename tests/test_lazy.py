"""The stand-ins behave as what they stand in for."""

import copy
import re
import sys
import typing

import pytest

from shellguard import lazy


@pytest.fixture(params=[typing.NamedTuple, lazy.NamedTuple], ids=["standard", "lazy"])
def point(request):
    class Point(request.param):
        x: int
        y: int = 2

        @property
        def total(self):
            return self.x + self.y

    return Point


def test_fields_are_given_by_place_by_name_or_by_default(point):
    assert point(1) == point(y=2, x=1) == (1, 2)
    assert (point(1, 3).y, point(1).total, repr(point(1))) == (3, 3, "Point(x=1, y=2)")
    assert point(1)._asdict() == {"x": 1, "y": 2}


def test_a_copy_keeps_its_type_and_the_fields_that_were_not_replaced(point):
    assert [point(1)._replace(y=None), point(1)._replace(x=5)] == [(1, None), (5, 2)]
    assert type(point(1)._replace()) is type(copy.deepcopy(point(1))) is point


def test_a_match_statement_takes_fields_by_place(point):
    match point(1):
        case point(first, second):
            assert (first, second) == (1, 2)
        case _:
            pytest.fail("it did not match its own class")


def test_misuse_is_refused(point):
    for misuse in (point, lambda: point(1, 2, 3), lambda: point(1)._replace(z=1)):
        with pytest.raises((TypeError, ValueError)):
            misuse()
    for name in ("x", "z"):
        with pytest.raises(AttributeError):
            setattr(point(1), name, 0)


def test_a_pattern_takes_flags():
    assert lazy.regex("a.", re.DOTALL).search("ba\n").span() == (1, 3)


@pytest.mark.parametrize(
    ("source", "text"),
    [(r"(?:ab)*+a", "aba"), (r"(a|\))++b", "a)b"), (r"\)++", "))"), (r"(?:\\){1,2}+a", "\\a")],
)
def test_the_workaround_for_old_pythons_changes_no_match(monkeypatch, source, text):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "version_info", (3, 11, 2))
        pattern = lazy.compiled(source)
    assert pattern.fullmatch(text) and not pattern.fullmatch(text + "x")
