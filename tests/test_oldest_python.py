"""The system's Python can be older than the tests' own: Debian 12 has 3.11.2, whose `re` has faults."""

import ast
import importlib
import json
import re
import resource
import subprocess
import sys
import sysconfig
from contextlib import suppress
from pathlib import Path

from tests.analysis.paste import secret_shapes
from tests.supervisor.support import PYTHON

ROOT = Path(__file__).parents[1]
_READ_ALL = """
import json, sys
from shellguard.analysis.analyser import check
from shellguard.analysis.paste.secrets import redact
print(json.dumps([[redact(text), repr(check(text, shell))] for shell, text in json.load(sys.stdin)]))
"""


def read_with(python, cases):
    done = subprocess.run(
        [python, "-c", _READ_ALL],
        input=json.dumps(cases),
        env={
            "PYTHONPATH": f"{ROOT}:{sysconfig.get_path('purelib')}",
            "PYTHONHASHSEED": "0",
        },
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30)),  # one fault is a loop
        capture_output=True,
        text=True,
        check=True,
    )
    return json.loads(done.stdout)


def test_the_systems_python_reads_pastes_as_ours_does():
    rows = (Path(__file__).parent / "corpus/syntax.jsonl").read_text().splitlines()
    texts = [
        *(shape.replace("§", "hunter2!x") for shape in secret_shapes.CERTAIN),
        *secret_shapes.NOT_SECRETS,
        *(json.loads(row)["text"] for row in rows),
        "git commit -m \u2018it\u2019s done\u2019 -q",
    ]
    cases = [(shell, text + end) for text in texts for shell, end in (("bash", ""), ("fish", " '\\"))]
    assert read_with(PYTHON, cases) == read_with(sys.executable, cases)


def patterns_given_to_re(path):
    """Those that are written out, or built from the module's constants."""
    module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    for node in ast.walk(ast.parse(path.read_text())):
        match node:
            case ast.Call(ast.Attribute(ast.Name("re")), [pattern, *_]):
                with suppress(NameError):
                    yield eval(ast.unparse(pattern), dict(vars(importlib.import_module(module))))


def test_no_possessive_group_is_compiled_without_the_workaround():
    found = [
        (path.name, pattern)
        for path in (ROOT / "shellguard").rglob("*.py")
        for pattern in patterns_given_to_re(path)
        if re.search(r"(?<!\\)(?:\\\\)*\)(?:[*+?]|\{[\d,]+\})\+", str(pattern))
    ]
    assert found == []
