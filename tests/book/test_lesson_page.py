"""Changing and running a lesson in Chromium, as a reader does."""

import json
import re

import pytest
from playwright.sync_api import expect

from tools.checks.site_checks import PHONE, faults_in_place
from tools.checks.student import PATIENCE, lesson_status, run_here, write
from tools.course import lesson_named

SOFTMAX, BEAMS = lesson_named("softmax").stem, lesson_named("beam-search").stem
MINE = "mine = 6 * 7\nprint(mine)"

expect.set_options(timeout=PATIENCE)


@pytest.fixture
def page(visitor):
    with visitor(viewport={"width": PHONE, "height": 640}) as page:
        yield page


def press(place, name):
    place.get_by_role("button", name=name, exact=True).click()


def run(cell):
    press(cell, "Run")
    return lesson_status(cell.page)


def code_of(cell):
    return "\n".join(cell.locator(".cm-line").all_text_contents())


def fetched(page, pattern):
    return [url.rpartition("/")[2] for url in page.requested if re.search(pattern, url)]


def cells_of(page):
    return json.loads(page.locator("#wp-page").text_content())["cells"]


def test_later_outputs_are_stale_until_they_run_again_and_an_edit_outlives_the_page(page):
    page.goto(f"book/{SOFTMAX}.html")
    page.get_by_role("button", name="Run here").wait_for()
    assert not fetched(page, r"pyodide|worker|\.zip")
    assert run_here(page, SOFTMAX).startswith("Ready")
    originals = [cell["source"] for cell in cells_of(page)]
    first, third, fifth = (page.locator(f"#cell-{number}") for number in (1, 3, 5))
    stale = page.locator(".cell[data-stale]")
    expect(stale).to_have_count(0)

    write(third, f"{originals[2]}\n{MINE}")
    expect(stale).to_have_count(len(originals) - 2)
    expect(third.locator(".wp-stale")).to_contain_text("this cell has changed")
    expect(fifth.locator(".wp-stale")).to_be_visible()
    expect(fifth.locator(".wp-badge")).to_have_text("Out of date")
    write(fifth, f"{originals[4]}\nprint(mine + 1)\nlater = 1")
    run(fifth)  # and the third with it
    expect(fifth.locator(".wp-text")).to_contain_text("43")
    expect(stale).to_have_count(len(originals) - 5)
    press(page, "Run the rest")
    lesson_status(page)
    expect(stale).to_have_count(0)

    write(first, "later")  # which only a cell below it sets
    assert run(first) == "An error in cell 1"
    assert run(fifth) == "An error in cell 1"
    press(first, "Restore the original")
    assert lesson_status(page).startswith("Ready")
    expect(stale).to_have_count(len(originals) - 1)
    assert faults_in_place(page) == []

    page.goto("book/practice.html")
    page.requested.clear()
    page.goto(f"book/{SOFTMAX}.html")
    assert "were kept" in lesson_status(page)
    third.scroll_into_view_if_needed()
    expect(third.get_by_role("textbox")).to_contain_text("mine = 6 * 7")
    expect(fifth.locator(".wp-stored")).to_be_visible()
    assert not fetched(page, r"pyodide|worker|\.zip")
    first.get_by_text("Other versions").click()
    press(first, "Use this")
    expect(first.get_by_role("textbox")).to_have_text("later")


def test_an_edit_of_a_cell_that_the_course_has_since_changed_or_removed_is_shown_apart(page):
    page.goto(f"book/{SOFTMAX}.html")
    third, fifth = cells_of(page)[2], cells_of(page)[4]
    page.context.route("**/worker.js", lambda route: route.abort())  # editing needs no Python
    press(page, "Run here")
    write(page.locator("#cell-3"), MINE)
    write(page.locator("#cell-5"), "print('<b>gone</b>')")

    def as_a_later_edition(route):
        html = route.fetch().text().replace(third["slot"], third["slot"][:-8] + "0" * 8)
        route.fulfill(content_type="text/html", body=html.replace(fifth["slot"], "cell:new:0"))

    page.route(f"**/book/{SOFTMAX}.html", as_a_later_edition)
    page.reload()
    cell, removed = page.locator("#cell-3"), page.locator(".wp-older", has_text="no longer has")
    expect(removed.locator("pre")).to_have_text("print('<b>gone</b>')")
    expect(cell.locator(".wp-older pre")).to_have_text(MINE)
    cell.scroll_into_view_if_needed()
    assert code_of(cell) == third["source"]
    assert faults_in_place(page) == []
    press(cell, "Use my edit")
    press(removed, "Discard")
    page.reload()
    expect(cell.get_by_role("textbox")).to_contain_text("mine = 6 * 7")
    expect(page.locator(".wp-older:visible")).to_have_count(0)


def test_a_cell_that_needs_a_download_keeps_its_output_until_a_stand_in_is_chosen(page):
    assert run_here(page, BEAMS).startswith("Ready")

    def cell_with(code):
        return page.locator(next(f"#{c['id']}" for c in cells_of(page) if code in c["source"]))

    loading, using, after = map(cell_with, ["load_gpt2", '"4 beams"', "best_of_n_results"])
    expect(loading.locator(".wp-gap")).to_contain_text("Lines 1–3 did not run here")
    origin = using.locator(".wp-gap a").first
    assert origin.get_attribute("href") == f"#{loading.get_attribute('id')}"
    expect(using.get_by_role("link", name="your own computer")).to_be_visible()
    expect(using.locator(".cell_output")).to_be_visible()
    expect(after.locator(".wp-badge")).to_have_text("Ran here")
    assert fetched(page, "safetensors") == []

    press(using, "Run it on story-base instead")
    assert lesson_status(page).startswith("Ready")
    assert fetched(page, "safetensors") == ["story-base.safetensors"]
    expect(using.locator(".wp-stand-in")).to_contain_text("The text describes distilgpt2")
    expect(using.locator(".wp-text")).to_contain_text("4 beams, total")
    expect(using.locator(".cell_output")).to_be_hidden()
    press(using, "Show the stored output too")
    expect(using.locator(".cell_output")).to_be_visible()
    expect(after.locator(".wp-stand-in")).to_have_count(0)

    page.get_by_label("in place of distilgpt2").uncheck()
    lesson_status(page)
    expect(page.locator(".wp-stand-in")).to_have_count(0)
    expect(using.locator(".wp-badge")).to_have_text("Not run here")
    page.get_by_label("in place of distilgpt2").check()
    lesson_status(page)
    assert faults_in_place(page) == []
