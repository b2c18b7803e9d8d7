"""Finding things in the built site: search, the contents, the reference pages and the map."""

import json
import random
import re
import tomllib
from pathlib import Path

import pytest
from bs4 import BeautifulSoup

from tools import ROOT, lessons
from tools.checks.site_checks import PHONE
from tools.checks.student import PATIENCE
from tools.course import lesson_named
from tools.site import runtime
from tools.site.search_index import INDEX

QUERIES = tomllib.loads(Path(__file__).with_name("queries.toml").read_text(encoding="utf-8"))
# In the window, and not under the bar at its top.
UNCOVERED = """element => {
  const { left, top } = element.getBoundingClientRect();
  return document.elementFromPoint(left + 2, top + 2) === element;
}"""


@pytest.fixture(scope="module")
def page(browser, address):
    size = {"width": PHONE, "height": 600}
    with browser.new_page(base_url=address, viewport=size, reduced_motion="reduce") as page:
        page.set_default_timeout(PATIENCE)
        yield page


@pytest.fixture(scope="module")
def search(page, site, unavailable):
    if runtime.script_in(site) is None:
        unavailable("the site was built without npm")
    page.goto("search.html?q=softmax")
    page.wait_for_selector("#find li")

    def results(query):
        page.locator("#find input").fill(query)
        read = "all => all.map(li => [li.firstChild.getAttribute('href'), li.lastChild.innerText])"
        return page.locator("#find li").evaluate_all(read)

    return results


@pytest.mark.parametrize(
    ("query", "lesson"),
    [
        ("1.73", "encoder-layer"),
        ("残差", "encoder-layer"),
        ("注意力机制", "attention"),
        ("layer norm", "encoder-layer"),
        ("LayerNorm", "encoder-layer"),
        ("top-p", "sampling"),
        ("kv cache", "real-models"),
        ("length penalty", "beam-search"),
        ("束搜索", "beam-search"),
    ],
)
def test_the_first_result_is_a_section_of_the_lesson_that_teaches_it(search, query, lesson):
    address, excerpt = search(query)[0]
    assert re.fullmatch(rf"book/{lesson_named(lesson).stem}\.html#[\w-]+", address)
    assert len(excerpt.split()) > 10


def leads_to(address, places):
    """Whether an address is one of some places, each written as "lesson" or "lesson#section"."""
    name, section = re.fullmatch(r"(?:book/(?:\d+-)?)?(.+)\.html#(.*)", address).groups()
    return bool({name, f"{name}#{section}"} & set(places.split()))


def missed(search, queries, among):
    """The queries for which none of the first few results is a wanted place."""
    return [
        query
        for query, places in queries.items()
        if not any(leads_to(address, places) for address, _ in search(query)[:among])
    ]


@pytest.mark.every_lesson
@pytest.mark.parametrize("kind", QUERIES["first"])
def test_a_students_query_finds_the_best_section_first(search, kind):
    assert missed(search, QUERIES["first"][kind], among=1) == []


@pytest.mark.every_lesson
def test_a_looser_query_finds_it_among_the_first_three(search):
    assert missed(search, QUERIES["first-three"], among=3) == []


@pytest.mark.every_lesson
@pytest.mark.parametrize(("among", "share"), [(1, 0.7), (3, 0.8)])
def test_most_queries_that_search_was_not_tuned_on_find_it_too(search, among, share):
    queries = QUERIES["held-out"]
    found = len(queries) - len(missed(search, queries, among))
    print(f"{found} of {len(queries)} are among the first {among}")
    assert found >= share * len(queries)


@pytest.mark.parametrize(
    ("american", "british"),
    [
        ("normalization", "normalisation"),
        ("neighbors", "neighbours"),
        ("labeled", "labelled"),
        ("center", "centre"),
        ("gray", "grey"),
    ],
)
def test_both_spellings_find_the_same(search, american, british):
    assert search(american) == search(british) != []


def test_the_page_says_when_it_searched_for_something_else(search, page):
    status = page.locator("#find [role=status]")
    search("beam serach")
    assert status.inner_text().startswith("Searched for “beam search”.")
    assert {"beam", "search"} <= {mark.lower() for mark in page.locator("mark").all_inner_texts()}
    search("Beam search")
    assert status.inner_text().startswith("Found")
    search("softmax zzzqqq")
    assert "only some of these words" in status.inner_text()


def test_any_one_slip_in_a_long_word_is_corrected(search):
    rng = random.Random(0)
    for word in ("temperature", "backpropagation", "perplexity", "contamination", "distillation"):
        best, _ = search(word)[0]
        i = rng.randrange(1, len(word) - 1)
        start, letter, following, end = word[:i], word[i], word[i + 1], word[i + 2 :]
        for middle in (following, following + letter, "q" + following, letter * 2 + following):
            assert search(start + middle + end)[0][0] == best, start + middle + end


def test_a_hit_in_the_glossary_lands_on_its_own_entry(search, visitor):
    with visitor(viewport={"width": PHONE, "height": 600}) as tab:
        # The first three stand in earlier entries too.
        for term in ("token", "mask", "softmax", "top-p (nucleus sampling)"):
            tab.goto(next(found for found, _ in search(term) if "glossary" in found))
            entry = tab.locator("tr:target strong")
            assert entry.inner_text() == term
            tab.wait_for_function(UNCOVERED, arg=entry.element_handle())


def test_a_name_in_the_library_leads_to_the_section_that_teaches_it(visitor):
    with visitor() as tab:
        tab.goto("book/library.html")
        link = tab.locator('[id="worked.core.rope"] + dd .source-links a').last
        heading = link.inner_text().partition("→ ")[2]
        link.click()
        tab.wait_for_url(f"**/{lesson_named('modern-decoder').stem}.html#*")
        assert "RoPE" in heading
        assert tab.locator("section:target > h2").inner_text().startswith(heading)


def test_every_link_of_the_library_leads_to_a_section(site):
    library = BeautifulSoup((site / "book" / "library.html").read_bytes(), "html.parser")
    for target in {link["href"] for link in library.select(".source-links a + a")}:
        page, _, section = target.partition("#")
        assert f'<section id="{section}"' in (site / "book" / page).read_text(encoding="utf-8")


@pytest.mark.parametrize("query", ["", "zzzqqq", "((", "<img src=x onerror=zzzqqq>"])
def test_a_query_that_matches_nothing_finds_nothing(search, query):
    assert search(query) == []


def test_every_indexed_section_exists_and_none_shows_tex(site):
    sections = json.loads((site / INDEX).read_bytes())
    for name in {section["address"].partition("#")[0] for section in sections}:
        html = (site / name).read_text(encoding="utf-8")
        for section in (one for one in sections if one["address"].startswith(f"{name}#")):
            place = section["address"].partition("#")[2]
            assert html.count(f' id="{place}"') == 1
            assert not re.search(r"\\(frac|sqrt|text|sum|operatorname|\()", section["text"])


def test_the_contents_close_once_a_section_is_chosen(page):
    page.goto(f"book/{lesson_named('encoder-layer').stem}.html")
    page.locator(".bd-header-article .secondary-toggle").click()
    page.locator(".bd-sidebar-secondary a.nav-link").last.click()
    page.locator(".bd-sidebar-secondary").wait_for(state="hidden", timeout=5000)


@pytest.mark.parametrize("name", ["glossary", "notation"])
def test_a_reference_page_links_to_sections(name):
    text = (ROOT / "book" / f"{name}.md").read_text(encoding="utf-8")
    assert ".ipynb#" in text
    assert re.findall(r"\]\(\S+\.ipynb\)", text) == []


def test_the_map_links_to_every_lesson(site):
    welcome = BeautifulSoup((site / "book" / "index.html").read_bytes(), "html.parser")
    linked = {link["href"] for link in welcome.select("article svg a")}
    assert linked == {f"{path.stem}.html" for path in lessons()}
