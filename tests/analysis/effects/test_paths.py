from fnmatch import fnmatchcase

from hypothesis import given, settings
from hypothesis import strategies as st

from shellguard.analysis.effects.paths import matches


@settings(derandomize=True, deadline=None, max_examples=500, database=None)
@given(st.text("ab/\n", max_size=5), st.text("ab/*", max_size=5))
def test_a_pattern_matches_as_the_standard_library_has_it(name, pattern):
    assert matches(name, pattern) == fnmatchcase(name, pattern)
