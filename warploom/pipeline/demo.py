"""The demo's inputs: this Python's standard library, as docstrings and as imports."""

import ast
import csv
import json
import logging
import re
import sys
import sysconfig
import warnings
from collections.abc import Container, Iterator
from pathlib import Path

from warploom.progress import advance

log = logging.getLogger(__name__)

# Tests, generated tables and bundled programs: their many alike files would drown the rest.
_LEFT_OUT = {"test", "tests", "idle_test", "encodings", "lib2to3", "turtledemo", "pydoc_data"}
_DOCTEST = re.compile(r"^[ \t]*>>>.*(\n[ \t]*\S.*)*", re.MULTILINE)  # with its output
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)


def write_inputs(folder: Path, library: Path | None = None) -> tuple[Path, Path]:
    """Write a document per module and an edge per import. Modules are parsed, never imported."""
    modules = dict(_modules(library or Path(sysconfig.get_path("stdlib"))))
    log.info("Reading the docstrings and imports of Python's %s standard modules.", len(modules))
    documents, links = folder / "docstrings.jsonl", folder / "imports.csv"
    with (
        documents.open("w", encoding="utf-8") as texts,
        links.open("w", encoding="utf-8", newline="") as edges,
    ):
        rows = csv.writer(edges)
        rows.writerow(("source", "target"))
        for done, (name, path) in enumerate(modules.items(), start=1):
            nodes = list(_statements(_parse(path)))
            package = name if path.stem == "__init__" else name.rpartition(".")[0]
            print(json.dumps({"id": name, "text": _docstrings(nodes)}), file=texts)
            rows.writerows((name, other) for other in sorted(_imports(nodes, package, modules)))
            advance("Reading the standard library", done, len(modules))
    return documents, links


def _modules(library: Path) -> Iterator[tuple[str, Path]]:
    for top in sorted(sys.stdlib_module_names):
        for path in [*library.glob(f"{top}.py"), *sorted((library / top).rglob("*.py"))]:
            parts = path.relative_to(library).with_suffix("").parts
            if _LEFT_OUT.isdisjoint(parts):
                yield ".".join(parts).removesuffix(".__init__"), path


def _parse(path: Path) -> ast.Module:
    with warnings.catch_warnings(action="ignore"):  # about escapes in strings, and the like
        return ast.parse(path.read_bytes())


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """The node and the statements under it. Expressions, most of a tree, hold none."""
    yield node
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _statements(child)


def _docstrings(nodes: list[ast.AST]) -> str:
    found = (ast.get_docstring(node) for node in nodes if isinstance(node, _DOCUMENTED))
    return "\n\n".join(_DOCTEST.sub("", text) for text in found if text)


def _imports(nodes: list[ast.AST], package: str, modules: Container[str]) -> set[str]:
    names = set()
    for node in nodes:
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            parent = package.rsplit(".", node.level - 1)[0] if node.level else ""
            origin = ".".join(filter(None, [parent, node.module]))
            members = (f"{origin}.{alias.name}" for alias in node.names)
            names |= {member if member in modules else origin for member in members}
    return {name for name in names if name in modules}
