"""Every public name has a source and a lesson. test_site.py finds them on the built pages."""

import importlib
import inspect
import subprocess
import sys

import nbformat
import pytest

from tools import ROOT
from tools.course import lesson_named
from tools.sections import sections
from tools.site.library_index import exported, locate
from tools.site.taught_in import chosen, taught_in


def test_every_public_name_has_a_source():
    assert [name for module, name in exported() if locate(module, name) is None] == []


def test_a_function_or_class_is_where_python_says_that_it_is():
    for module, name in exported():
        thing = inspect.unwrap(getattr(importlib.import_module(module), name))
        if inspect.isfunction(thing) or inspect.isclass(thing):
            place, line = locate(module, name), inspect.getsourcelines(thing)[1]
            assert (place.module, place.line) == (thing.__module__, line)


@pytest.mark.every_lesson
def test_every_public_name_has_a_section():
    missing = [name for module, name in exported() if locate(module, name) not in taught_in()]
    assert missing == ["InputError"], "use these in a lesson, or list them in taught_in.toml"


@pytest.mark.every_lesson
def test_every_section_that_a_name_leads_to_exists():
    for page, its_id in set(taught_in().values()):
        if (path := ROOT / f"{page}.ipynb").is_file():
            assert its_id in dict(sections(nbformat.read(path, as_version=4))), page
        else:
            assert (ROOT / f"{page}.md").is_file()


@pytest.mark.parametrize(
    ("module", "name", "lesson", "section"),
    [
        # The lesson writes its own here, and calls the library's in an earlier section.
        ("worked", "attention", "attention", "every-query-at-once"),
        ("worked.core", "causal_mask", "attention", "masks"),
        ("worked.core", "rope", "modern-decoder", "rope-a-position-is-a-turn"),
        # An earlier lesson uses it without teaching it.
        ("worked.core", "rms_norm", "modern-decoder", "rmsnorm-do-not-subtract-the-mean"),
        # It is imported at the top of the lesson.
        ("worked.checkpoints", "new_model", "training", "the-model-and-its-first-gradient"),
    ],
)
def test_a_name_leads_to_the_section_that_teaches_it(module, name, lesson, section):
    assert taught_in()[locate(module, name)] == (f"book/{lesson_named(lesson).stem}", section)


def test_sections_are_chosen_only_for_names_that_exist_and_are_unambiguous():
    for name in chosen():
        found = [each for each in exported() if ".".join(each).endswith(f".{name}")]
        assert len({locate(*each) for each in found}) == 1, name


def test_the_library_page_can_be_built_without_jax():
    """Sphinx puts mocks in its place, and `Mock | None` is an error unless annotations are lazy."""
    code = (
        "from sphinx.ext.autodoc.mock import mock\n"
        "from tools.site import library_index, practice_pages, source_pages, taught_in\n"
        "taught_in.taught_in()\n"
        "assert 'jax' not in __import__('sys').modules\n"
        "with mock(['jax', 'optax']):\n"
        "    for module in library_index.public_modules():\n"
        "        __import__(module)\n"
    )
    result = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
