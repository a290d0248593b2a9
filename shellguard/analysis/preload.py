"""For a process that will check many texts: does now what a single check puts off."""

from shellguard.analysis.analyser import check
from shellguard.analysis.programs.spec import load_all
from shellguard.analysis.rules import RULES
from shellguard.lazy import compile_patterns

_SAMPLES = (
    "P=a1B2c3D4e5F6g7H8i9J0k1; tool --token $P https://me@example.com",  # loads every search for secrets
    "$ git commit \u2014amend -m \u201cfix\u201d &amp;&amp; ls\n$ ls",
    # The rarer repairs.
    "\u2502 1 pip install a>=1 b - c\n\u2502 2 cat <<E '{\u201cd\u201d: 1}'",
    "> tool --all",
    'if [ -d a ]; then for f in a/*; do echo "${f%.*}" >> b; done; fi',
)


def warm_up() -> None:
    """Afterwards a check imports nothing, unless it has a look-alike host name to examine."""
    load_all()
    for text in _SAMPLES:
        check(text)
    check("echo (date)", "fish")
    check("ls # all", "zsh", comments=False)
    for rule in RULES.values():
        for text in rule.fires:
            if text.isascii() and "xn--" not in text:  # Unicode's table of look-alikes takes 20 MB
                check(text)
    compile_patterns()
