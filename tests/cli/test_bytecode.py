import os
import py_compile
from importlib.util import module_from_spec

import pytest

from shellguard.cli.bytecode import Importer


@pytest.fixture
def source(tmp_path):
    path = tmp_path / "sample.py"
    path.write_text("answer = 1\n")
    py_compile.compile(path, invalidation_mode=py_compile.PycInvalidationMode.TIMESTAMP)
    return path


def find(source, package="shellguard"):
    return Importer().find_spec(f"{package}.sample", [str(source.parent)])


def test_current_bytecode_is_run(source):
    spec = find(source)
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    assert (module.answer, module.__file__, module.__package__) == (1, str(source), "shellguard")


@pytest.mark.parametrize(("text", "seconds_later"), [("answer = 2\n", 5), ("answer = 22\n", 0)])
def test_a_changed_source_is_left_to_python(source, text, seconds_later):
    changed = source.stat().st_mtime + seconds_later
    source.write_text(text)
    os.utime(source, (changed, changed))
    assert find(source) is None


def test_so_is_another_package_and_a_module_that_has_gone(source):
    assert find(source, "other") is None
    source.unlink()
    assert find(source) is None
