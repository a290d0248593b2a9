from graphlib import TopologicalSorter

import grimp


def test_no_module_imports_itself_by_way_of_others():
    """Imports inside functions count. Those for types alone do not: the walker's parts name the walker."""
    graph = grimp.build_graph("shellguard", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert "shellguard.analysis.analyser" in imports["shellguard.guard.assess"]
    TopologicalSorter(imports).prepare()  # raises CycleError, which names one
