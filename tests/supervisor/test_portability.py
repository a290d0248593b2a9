"""A box's machine may have only Python 3.10 and its standard library. The tests run on a newer one."""

import ast
import sys
from pathlib import Path

from shellguard import supervisor

NEWER_THAN_3_10 = {
    *("tomllib", "Self", "Never", "LiteralString", "assert_never", "override", "StrEnum", "UTC"),
    *("ExceptionGroup", "add_note", "file_digest", "batched", "HTTPMethod"),
}


def nodes():
    for file in Path(supervisor.__file__).parent.rglob("*.py"):
        yield from ast.walk(ast.parse(file.read_text(), file, feature_version=(3, 10)))


def test_it_imports_only_the_standard_library():
    modules = {node.module for node in nodes() if isinstance(node, ast.ImportFrom) and not node.level}
    modules |= {alias.name for node in nodes() if isinstance(node, ast.Import) for alias in node.names}
    assert "os" in modules
    assert {module.partition(".")[0] for module in modules} <= sys.stdlib_module_names


def test_it_uses_none_of_the_common_names_that_came_after_python_3_10():
    names = {getattr(node, field, None) for node in nodes() for field in ("id", "attr", "name", "module")}
    assert "suppress" in names
    assert not names & NEWER_THAN_3_10
