import pkgutil
from importlib import import_module

from shellguard.analysis import programs
from shellguard.analysis.programs.index import PROGRAMS_IN
from shellguard.analysis.programs.registry import REGISTERED


def test_the_index_names_what_each_module_registers():
    for module in pkgutil.iter_modules(programs.__path__):
        import_module(f"{programs.__name__}.{module.name}")
    listed = {(family, name) for family, names in PROGRAMS_IN.items() for name in names.split()}
    assert listed == {(module.rpartition(".")[2], name) for module, name in REGISTERED}
