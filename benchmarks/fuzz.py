"""Coverage-guided fuzzing of the word scanner and all that follows it. The texts are only analysed.

Needs atheris: python benchmarks/fuzz.py FOLDER -max_total_time=600 -max_len=200 -timeout=20
Keep what it finds in tests/analysis/effects/test_limits.py.
"""

import sys

import atheris

with atheris.instrument_imports(include=["shellguard"]):
    from shellguard.analysis.analyser import check
    from shellguard.analysis.text import SHELLS


def one_input(data: bytes) -> None:
    text = data.decode(errors="surrogateescape")
    for shell in SHELLS:
        for finding in check(text, shell, comments=len(data) % 2 == 0).findings:
            assert all(0 <= start <= end <= len(text) for start, end in finding.marks), finding


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
