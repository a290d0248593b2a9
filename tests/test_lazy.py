"""The stand-ins behave as what they stand in for."""

import copy
import re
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


def test_a_named_tuple(point):
    for _ in range(2):  # the first use writes the methods
        assert point(1) == point(y=2, x=1) == (1, 2)
        assert point(1)._replace(y=None) == (1, None)
        assert type(point(1)._replace()) is type(copy.deepcopy(point(1))) is point
    assert (point(1, 3).y, point(1).total, repr(point(1))) == (3, 3, "Point(x=1, y=2)")
    assert (point(1)._asdict(), point._field_defaults) == ({"x": 1, "y": 2}, {"y": 2})
    assert point._fields == point.__match_args__ == ("x", "y")


def test_misuse_is_refused(point):
    for misuse in (point, lambda: point(1, 2, 3), lambda: point(1)._replace(z=1)):
        with pytest.raises((TypeError, ValueError)):
            misuse()
    for name in ("x", "z"):
        with pytest.raises(AttributeError):
            setattr(point(1), name, 0)


def test_a_pattern():
    assert lazy.regex("a.", re.DOTALL).search("ba\n").span() == (1, 3)
