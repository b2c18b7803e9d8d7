"""The built site has no faults, and each kind of fault is found when it is planted."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from bs4 import BeautifulSoup
from packaging.requirements import Requirement

from tools import ROOT, lessons
from tools.build import build
from tools.checks.site_checks import (
    MOST_BYTES,
    broken_links,
    find_chromium,
    heavy_pages,
    reader,
)
from tools.course import lesson_named
from tools.public_names import public_names
from tools.repository import PLACEHOLDER, configured
from tools.site.library_index import exported, locate, source
from tools.site.taught_in import taught_in
from worked_grader.links import HEADINGS


def pages(entry):
    if isinstance(entry, list):
        return [page for item in entry for page in pages(item)]
    inner = [entry.get(key, []) for key in ("parts", "chapters", "sections")]
    return [f"{entry[key]}.html" for key in ("root", "file") if key in entry] + pages(inner)


WIDE_ROW = "column  " * 12 + "\n"


@pytest.fixture(scope="module")
def check(browser, address):
    with reader(browser, address) as read:
        yield read


@pytest.mark.parametrize("page", pages(yaml.safe_load((ROOT / "_toc.yml").read_text())))
def test_a_page_has_no_faults(check, page):
    assert check(page) == []


def test_no_link_is_broken(site):
    assert list(broken_links(site)) == []


def test_no_page_is_too_heavy(site):
    assert list(heavy_pages(site)) == []


def test_each_lesson_has_its_sliders_and_colab_buttons_only_if_they_lead_somewhere(site):
    for path in lessons():
        html = (site / "book" / f"{path.stem}.html").read_text(encoding="utf-8")
        button = f'href="{configured().colab_link(f"book/{path.name}")}">Open in Colab'
        assert (button in html) != configured().is_placeholder
        assert 'class="wt-slider"' in html
    for path in site.rglob("*.html"):
        assert not re.search(rf'href="[^"]*{PLACEHOLDER}', path.read_text(encoding="utf-8")), path


def test_a_page_of_source_has_no_faults(check):
    assert check("source/worked.models.decoder.html") == []


def test_each_public_name_links_to_its_lesson_and_to_the_code_that_runs(site):
    library = BeautifulSoup((site / "book" / "library.html").read_bytes(), "html.parser")
    links = [[a["href"] for a in line("a")] for line in library.select(".source-links")]
    for module, name in exported():
        place = locate(module, name)
        expected = [f"../source/{place.module}.html#{place.name}"]
        if section := taught_in().get(place):
            expected.append(f"{section.page.removeprefix('book/')}.html#{section.id}")
        assert expected in links
    shown = ""
    for path in (site / "source").iterdir():
        page = BeautifulSoup(path.read_bytes(), "html.parser")
        assert "".join(code.text for code in page.select(".source pre")) == source(path.stem)
        shown += "".join(f" {line['id']} " for line in page.select(".source .line[id]"))
    methods = (re.fullmatch(r"worked[a-z_.]*\.([A-Z]\w*\.\w+)", name) for name in public_names())
    assert [method[1] for method in methods if method and f" {method[1]} " not in shown] == []


@pytest.fixture
def planted(site):
    """Write a copy of a lesson with some of its text replaced."""
    path = site / "book" / "planted.html"

    def plant(*changes):
        html = (site / "book" / f"{lesson_named('softmax').stem}.html").read_text(encoding="utf-8")
        for old, new in changes:
            assert old in html
            html = html.replace(old, new)
        path.write_text(html, encoding="utf-8")
        return "book/planted.html"

    yield plant
    path.unlink()


def test_planted_faults_are_found(check, planted):
    extra = {
        "outside request to http://localhost:": (  # the same server, under another name
            '<script>fetch(location.href.replace("127.0.0.1", "localhost"))</script>'
        ),
        "script error: planted": '<script>throw new Error("planted")</script>',
        "missing http": '<img src="absent.png">',
        "no alt text": "",
        "maths has an error": r'<span class="math">\(\nosuchmacro\)</span>',
        "maths was not rendered": '<span class="math">x^2</span>',
        "maths was left as text": "<p>$x^2$</p>",
        "overflows at phone width": '<div style="width:500px">wide</div>',
        "a table is cut off": f"<div><table><tr><td>{'1' * 80}</td></tr></table></div>",
        "a formula is cut off": f'<div class="math">\\[{"x + " * 40}x\\]</div>',
        "a printed table wraps": f'<div class="cell_output"><pre>{WIDE_ROW * 3}</pre></div>',
        "output is under 12 px": '<div class="cell_output"><pre style="font-size:9px"></pre></div>',
        "the menu does not open": "<style>.primary-toggle{pointer-events:none}</style>",
        "cut off by the edge": '<div class="wt"><svg><text x="-20" y="20">half</text></svg></div>',
        "accessible: svg-img-alt": '<div class="wt"><svg role="img"></svg></div>',
        "accessible: label": '<div class="wt"><input type="range"></div>',
        "accessible: empty-table-header": "<table><tr><th></th></tr><tr><td>1</td></tr></table>",
        "accessible: summary-name": "<details><summary></summary>A hint</details>",
        "color-contrast (light)": '<div class="wt" style="color:#ddd">pale</div>',
        "color-contrast (dark)": '<div class="wt" style="color:#222">dim</div>',
        "the keyboard does not change": "",
        "the mouse does not change": "",
    }
    page = planted(("</article>", "".join(extra.values()) + "</article>"), ("oninput=", "data-x="))
    found = "\n".join(check(page))
    assert [fault for fault in extra if fault not in found] == []


def test_planted_broken_links_are_found(site, planted):
    planted(("</article>", '<a href="absent.html"></a><a href="notation.html#x"></a></article>'))
    assert [fault.rpartition(" ")[2] for fault in broken_links(site)] == [
        "absent.html",
        "notation.html#x",
    ]


def test_a_planted_heavy_page_is_found(site, planted):
    page = planted(("</article>", " " * MOST_BYTES + "</article>"))
    assert [Path(fault.partition(":")[0]) for fault in heavy_pages(site)] == [Path(page)]


def test_a_warning_fails_the_build(tmp_path, monkeypatch):
    monkeypatch.setattr("tools.site.runtime.add_to", lambda *_: None)  # slow, and no part of this
    shutil.copy(ROOT / "_config.yml", tmp_path)
    shutil.copy(ROOT / "course.toml", tmp_path)
    shutil.copytree(ROOT / "book" / "_static", tmp_path / "book" / "_static")
    (tmp_path / "_toc.yml").write_text("format: jb-book\nroot: book/index\n")
    (tmp_path / "book" / "index.md").write_text("# Title\n\n[a link](absent.md)\n")
    result = build(tmp_path, source=tmp_path)
    assert result.returncode != 0
    assert "absent.md" in result.stdout


@pytest.mark.parametrize(
    ("ci", "outcome"), [("", pytest.skip.Exception), ("true", pytest.fail.Exception)]
)
def test_without_chromium_it_skips_but_never_in_ci(monkeypatch, unavailable, ci, outcome):
    monkeypatch.setenv("CHROMIUM", os.fspath(Path("no", "such", "browser")))
    monkeypatch.setenv("CI", ci)
    assert find_chromium() is None
    with pytest.raises(outcome):
        unavailable("no Chromium")


def test_a_build_for_publishing_fails_without_the_exercises_python(tmp_path):
    command = [sys.executable, "-m", "tools.build", "--require-python", tmp_path]
    no_npm = os.environ | {"PATH": str(tmp_path)}
    result = subprocess.run(command, cwd=ROOT, env=no_npm, capture_output=True, encoding="utf-8")
    assert result.returncode == 1
    assert result.stderr.startswith("error: the exercises' Python could not be built: npm was not")
    assert "--require-python" in (ROOT / ".github/workflows/book.yml").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("system", "machine", "has_jax"),
    [
        ("darwin", "x86_64", False),
        ("win32", "ARM64", False),
        ("darwin", "arm64", True),
        ("linux", "x86_64", True),
    ],
)
def test_jax_is_installed_only_where_it_has_a_wheel(system, machine, has_jax):
    lines = (ROOT / "requirements.txt").read_text(encoding="utf-8").splitlines()
    assert not any(re.search(r"\btrain\b", line) for line in lines if line.startswith("-e"))
    pins = [Requirement(line) for line in lines if line.startswith(("jax", "optax"))]
    computer = {"sys_platform": system, "platform_machine": machine}
    assert [pin.marker.evaluate(computer) for pin in pins] == [has_jax, has_jax]


def test_each_section_that_a_report_can_link_to_is_there(site):
    for lesson in json.loads(HEADINGS.read_bytes()).values():
        page = BeautifulSoup((site / f"{lesson['page']}.html").read_bytes(), "html.parser")
        ids = [section["id"] for section in page.select("article section section:not(#quiz)")]
        assert ids == list(lesson["sections"])
