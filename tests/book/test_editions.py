"""The two example editions, built and used."""

import json
import re
import shutil
from dataclasses import replace

import pytest
from bs4 import BeautifulSoup
from pypdf import PdfReader

from tools import ROOT
from tools.checks import leaks
from tools.checks.site_checks import broken_links, reader
from tools.checks.student import check, exercise
from tools.course import read_course
from tools.edition.file import read_edition
from tools.edition.staging import CONTENT, STAGED
from tools.site import pdf
from worked_grader.catalogue import load_set

COURSE = read_course()
TERM = read_edition(ROOT / "editions" / "twelve-weeks.toml", COURSE)
FULL = "https://example.org/full"
ODD = "C# & *Q* [é](x) $1 $2"
SHORT = read_edition(ROOT / "editions" / "four-weeks.toml", COURSE)
SHORT = replace(
    SHORT,
    title=ODD,
    about="**Room 4** <b>upstairs</b>",
    full_course=FULL,
    parts=[replace(SHORT.parts[0], title=ODD), *SHORT.parts[1:]],
)
SHOWN, HIDDEN = COURSE.lesson("softmax"), COURSE.lesson("multi-head-attention")


def sources():
    paths = [path for pattern in (*CONTENT, "*.toml", "*.yml") for path in ROOT.glob(pattern)]
    return {path: path.stat().st_mtime_ns for path in paths}


@pytest.fixture(scope="module")
def site(built_once):
    """The twelve-week edition, in the place of the full course."""
    before = sources()
    built = built_once("term", edition=TERM)
    assert sources() == before
    return built


@pytest.fixture(scope="module")
def short(built_once):
    return built_once("short", edition=SHORT)


def soup(site, page):
    return BeautifulSoup((site / f"{page}.html").read_bytes(), "html.parser")


def lessons_in(addresses):
    stems = (re.search(r"(?<![^/])\d\d-[a-z-]+", address) for address in addresses)
    return list(dict.fromkeys(stem[0] for stem in stems if stem))


def assert_lists_just_its_lessons(site, edition):
    stems = [lesson.stem for lesson in edition.lessons]
    welcome = soup(site, "book/index")
    for place in (".bd-sidebar-primary", "article svg", "#the-lessons"):
        assert lessons_in(link["href"] for link in welcome.select(f"{place} a[href]")) == stems
    captions = [caption.get_text() for caption in welcome.select(".caption-text")]
    assert captions[1:-1] == [part.title for part in edition.parts]
    assert welcome.select("article h1")[0].get_text().removesuffix("#") == edition.title
    assert (
        lessons_in(row["data-set"] for row in soup(site, "book/practice")("tr", {"data-set": True}))
        == stems
    )
    found = json.loads((site / "sections.json").read_bytes())
    assert sorted(lessons_in(section["address"] for section in found)) == sorted(stems)
    decks = [
        lesson.stem for lesson in edition.lessons if (ROOT / f"slides/{lesson.name}.md").exists()
    ]
    assert lessons_in(path.name for path in sorted(site.glob("slides/*.html"))) == decks
    quizzes = {path.stem.rpartition("-")[0] for path in site.glob("quizzes/[0-9]*")}
    assert quizzes == set(stems)

    assert list(broken_links(site)) == []
    left_out = "|".join(lesson.stem for lesson in edition.left_out)
    for page in site.glob("[!_]*/*.html"):
        assert not re.search(rf'href="[\w./]*({left_out})\.', page.read_text("utf-8")), page


def test_the_term_lists_just_its_lessons(site):
    assert_lists_just_its_lessons(site, TERM)
    text = (site / "book" / f"{COURSE.lesson('modern-decoder').stem}.html").read_text("utf-8")
    assert re.search(r'<span title="Not in this edition">[Ll]esson \d+</span>', text)


@pytest.mark.pages
def test_the_short_edition_links_to_the_full_course_and_its_titles_stay_text(short):
    assert_lists_just_its_lessons(short, SHORT)
    training = COURSE.lesson("training")
    assert soup(short, "book/glossary").select(f'a[href^="{FULL}/book/{training.stem}.html#"]')
    assert soup(short, f"book/{training.stem}").select(
        f'a[href="{FULL}/book/{training.stem}.html"]'
    )
    assert all(
        soup(short, f"exercises/{one.stem}").select("[data-solution]") for one in SHORT.lessons
    )
    assert "<strong>Room 4</strong> &lt;b&gt;upstairs" in str(soup(short, "book/index"))
    assert soup(short, f"slides/{SHOWN.stem}").select("p.course")[0].get_text() == ODD
    assert soup(short, "book/glossary").title.get_text().endswith(ODD)


def test_no_file_of_the_site_has_a_withheld_solution(site):
    secrets = leaks.secrets_of(TERM)
    assert all(secrets.values())
    # The one set that is shown proves that the search finds a solution in a page and in an archive.
    shown = {"shown": leaks.pieces_of(SHOWN)["softmax/temperature_for_entropy"]}
    found = set(leaks.found_in(site.rglob("*"), secrets | shown))
    assert {(name, file) for name, file in found if name != "shown"} == set()
    assert any(file.endswith(f"exercises/{SHOWN.stem}.html") for _, file in found)
    assert any(
        file.endswith(f".zip/worked_grader/course/solutions/{SHOWN.master.name}")
        for _, file in found
    )


def test_the_pdf_has_the_editions_title_and_no_withheld_solution(site, browser, tmp_path):
    chapters = list(pdf.chapters(site.parents[1] / STAGED))
    assert lessons_in(one.name for one in chapters) == [one.stem for one in TERM.lessons]
    copy = shutil.copytree(site, tmp_path / "site", ignore=shutil.ignore_patterns("page", "source"))
    chosen = [
        one
        for one in chapters
        if one.name in (f"exercises/{SHOWN.stem}", f"exercises/{HIDDEN.stem}")
    ]
    book = pdf.write(copy, browser, chosen, TERM.title)
    assert TERM.title in " ".join(PdfReader(book).pages[0].extract_text().split())
    assert list(leaks.found_in([book], leaks.secrets_of(TERM))) == []
    assert len(set(leaks.found_in([book], leaks.pieces_of(SHOWN)))) == len(leaks.pieces_of(SHOWN))


def test_the_books_opening_has_the_whole_map_on_a_page_and_no_decks(site, browser, tmp_path):
    copy = shutil.copytree(site, tmp_path / "site", ignore=shutil.ignore_patterns("page", "source"))
    book = PdfReader(pdf.write(copy, browser, [pdf.Chapter("", pdf.WELCOME)], TERM.title))
    opening, *rest = (" ".join(page.extract_text().split()) for page in book.pages[2:])
    assert all(words in opening for words in ("A map of the course", "Week 1:", "Week 12:"))
    assert not any("The slides" in page for page in rest)


def test_the_welcome_page_has_no_faults(browser, address):
    with reader(browser, address) as faults:
        assert faults("book/index.html") == []


def test_the_page_marks_a_withheld_set_and_names_a_known_mistake(visitor):
    chosen = load_set(HIDDEN.name)
    split, layer = chosen.exercises["split_heads"], chosen.exercises["multi_head_attention"]
    mistake = split.checks.mistakes[0]
    with visitor(viewport={"width": 1000, "height": 400}) as page:
        page.goto(f"exercises/{HIDDEN.stem}.html")
        assert page.locator("[data-solution]").count() == 0
        wrong = chosen.master.edited(split.name, [mistake])[split.name]
        assert mistake.headline in check(page, split.name, wrong)
        right = chosen.master.code[layer.name]
        assert "4 of 4 points" in check(page, layer.name, right)  # with split_heads still wrong
        report = check(page, layer.name, right.replace("x.astype(float)", "2.0 * x"))
        assert "had to call your own split_heads and join_heads" in report
        assert exercise(page, layer.name).get_by_text("Try this input").count() == 1
        recordings = [url.rpartition("/")[2] for url in page.requested if ".recorded/" in url]
        assert "multi_head_attention.json" in recordings
        assert len(recordings) < len(chosen.exercises)
