"""The library's imports point one way, between rooms and within them, wherever they stand."""

import ast
from graphlib import TopologicalSorter

import funcspace
from funcspace.paths import PACKAGE, ROOT
from funcspace.publish.book.cache import RUNNER

MATHEMATICS = {"sampling", "stability", "kernels"}
MAY_IMPORT = {
    "top": set(),
    "kernels": set(),
    "sampling": set(),
    "stability": {"kernels"},
    "samples": set(),
    "images": set(),
    "sweeps": set(),
    "models": MATHEMATICS | {"samples"},
    "tasks": MATHEMATICS | {"models", "images", "sweeps"},
    "publish": set(),
    "publish.book": {"publish", "sweeps"},
}
FRONT_DOORS = {"funcspace", "funcspace.__main__", "funcspace.cli"}
MODULES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}


def imported_by(path):
    """Our modules that a file imports, also inside functions and for annotations."""
    names = set()
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            inner = (f"{node.module}.{alias.name}" for alias in node.names)
            names |= {name if name in MODULES else node.module for name in inner}
    return {name for name in names if name.partition(".")[0] == funcspace.__name__}


def room(module):
    if module in FRONT_DOORS:
        return "front door"
    folders = MODULES[module].relative_to(PACKAGE).parts[:-1]
    return ".".join(folders) or "top"


def test_no_import_runs_back():
    wrong = [
        (module, name)
        for module, path in MODULES.items()
        if module not in FRONT_DOORS
        for name in imported_by(path)
        if room(name) not in {room(module), "top", *MAY_IMPORT[room(module)]}
    ]
    assert wrong == []


def test_no_imports_form_a_circle():
    graph = {module: imported_by(path) - {module} for module, path in MODULES.items()}
    assert set(TopologicalSorter(graph).static_order()) == set(MODULES)


def test_no_chapter_or_study_imports_the_builder():
    paths = [*ROOT.glob("notebooks/*/*.py"), *ROOT.glob("data/*.py")]
    rooms = {(path.name, room(name)) for path in paths for name in imported_by(path)}
    assert rooms and [pair for pair in rooms if pair[1] == "publish.book"] == []


def test_the_cache_of_notebooks_watches_all_of_the_builder_that_executes_them():
    reached = ["funcspace.publish.book.execution"]
    for module in reached:
        reached += [n for n in imported_by(MODULES[module]) if room(n) == "publish.book"]
    assert {name.rpartition(".")[2] for name in reached} == set(RUNNER)
