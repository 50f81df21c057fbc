"""Rules that hold for all of the source."""

import ast
import re
from collections import defaultdict

from tests.support import ROOT

SOURCES = {
    path.relative_to(ROOT).as_posix(): ast.parse(path.read_bytes())
    for package in ("stream_miner", "batch")
    for path in (ROOT / package).rglob("*.py")
}
INTERNALS = re.compile(r"(numba(?!\.typed)|llvmlite|ctypes\.pythonapi)\b")


def names_used(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            yield f"{node.value.id}.{node.attr}"


def test_only_the_jit_package_touches_the_internals_of_numba_or_cpython():
    users = [path for path, tree in SOURCES.items() if any(map(INTERNALS.match, names_used(tree)))]
    assert {path.rpartition("/")[0] for path in users} == {"stream_miner/jit"}, users


def test_no_two_classes_share_a_name():
    places = defaultdict(list)
    for path, tree in SOURCES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.ClassDef):
                places[node.name].append(path)
    shared = {name: paths for name, paths in places.items() if len(paths) > 1}
    assert not shared


def test_a_function_that_counts_no_references_returns_only_numbers_and_records():
    """Its caller would release an array or a struct once too often, and so corrupt the heap."""
    uncounted = {"hot", "inline"}
    returned = {
        (path, node.name): set(re.findall(r"[\w.]+", ast.unparse(node.returns)))
        for path, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.FunctionDef)
        and uncounted & set(map(ast.unparse, node.decorator_list))
    }
    plain = {"None", "bool", "float", "int", "np.uint64", "tuple", "range", "EventRow", "Tally"}
    assert returned and not {name: kinds for name, kinds in returned.items() if kinds - plain}
