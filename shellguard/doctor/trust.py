"""Whether the record of remembered commands and approved policies can be read."""

from collections.abc import Iterator

from shellguard.doctor.result import Result
from shellguard.policy import trust


def check_trust() -> Iterator[Result]:
    if fault := trust.fault():
        yield Result("FAIL", "trust", fault)
