"""The system's Python can be older than the tests' own: Debian 12 has 3.11.2, whose `re` has faults."""

import json
import resource
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.paste import secret_shapes
from tests.supervisor.support import PYTHON

_READ_ALL = """
import json, sys
from shellguard.analysis import check
from shellguard.paste.secrets import redact
print(json.dumps([[redact(text), repr(check(text, shell))] for shell, text in json.load(sys.stdin)]))
"""


def read_with(python, cases):
    done = subprocess.run(
        [python, "-c", _READ_ALL],
        input=json.dumps(cases),
        env={
            "PYTHONPATH": f"{Path(__file__).parents[1]}:{sysconfig.get_path('purelib')}",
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
    ]
    cases = [(shell, text + end) for text in texts for shell, end in (("bash", ""), ("fish", " '\\"))]
    assert read_with(PYTHON, cases) == read_with(sys.executable, cases)
