import ast
import importlib
import re
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest

import worked
from tools import ROOT, book_notebooks
from tools.checks.notebook_rules import code_cells, syntax_tree
from tools.public_names import promised, public_modules, public_names


def test_the_promised_names():
    promised = {"softmax", "layer_norm", "attention", "top_k", "top_p", "min_p", "beam_search"}
    assert set(worked.__all__) == promised
    assert all(callable(getattr(worked, name)) for name in promised)


@pytest.mark.every_lesson
def test_nothing_that_was_promised_has_gone():
    assert sorted(promised() - public_names()) == []


@pytest.mark.every_lesson
def test_nothing_is_public_by_accident():
    new = sorted(public_names() - promised())
    assert new == [], "if these are meant, run: python -m tools.public_names"


def names_used(path):
    """What a notebook's code takes from the library, as in "worked.core.softmax"."""
    modules, imported, used = set(public_modules()), {"worked": "worked"}, set()
    for _, cell in code_cells(nbformat.read(path, as_version=4)):
        for node in ast.walk(syntax_tree(cell)):
            match node:
                case ast.ImportFrom(str(module)) if module.startswith("worked"):
                    imported |= {n.asname or n.name: f"{module}.{n.name}" for n in node.names}
                case ast.Attribute(ast.Name(name), attribute) if imported.get(name) in modules:
                    used.add(f"{imported[name]}.{attribute}")
    return {*used, *imported.values()}


@pytest.mark.parametrize("path", book_notebooks(), ids=lambda path: path.stem)
def test_a_notebook_uses_only_public_names(path):
    """Readers save copies of lessons, and those copies install the latest library."""
    modules = {name: importlib.import_module(name) for name in public_modules()}
    public = {*modules, *(f"{m}.{name}" for m in modules for name in modules[m].__all__)}
    assert sorted(names_used(path) - public) == []


@pytest.mark.parametrize("page", ["README.md", "book/library.md"])
def test_the_examples_on_a_page_run(page):
    examples = re.findall(r"(?s)```python\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"))
    assert examples
    for example in examples:
        exec(example, {})


def test_the_reading_order_has_each_file_of_core_and_decoding_once():
    library = Path(worked.__file__).parent
    paths = [*library.glob("core/[!_]*.py"), *library.glob("decoding/[!_]*.py")]
    assert {f"{path.parent.name}.{path.stem}" for path in paths} <= set(worked.READING_ORDER)
    assert len(set(worked.READING_ORDER)) == len(worked.READING_ORDER)
    for name in worked.READING_ORDER:
        importlib.import_module(f"worked.{name}")


def test_importing_worked_loads_nothing_heavier_than_numpy():
    code = (
        "import sys, numpy, numpy.random, numpy.typing; before = set(sys.modules); import worked; "
        "print(*{name.partition('.')[0] for name in set(sys.modules) - before} "
        "- sys.stdlib_module_names)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["worked"]
