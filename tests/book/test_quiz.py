"""A lesson's quiz in Chromium, as a student answers it."""

import pytest
from bs4 import BeautifulSoup
from playwright.sync_api import expect

from tools.checks.site_checks import faults_in_place
from tools.course import lesson_named, read_course
from tools.quiz.reading import quiz_of, quizzes_of

LESSON = lesson_named("multi-head-attention")
PAGE = f"book/{LESSON.stem}.html"


@pytest.fixture
def item():
    return quiz_of(LESSON).items[0]


def first_wrong(item):
    return next(choice for choice in item.choices if not choice.is_right)


def answer(page, choice):
    page.check(f"input[value='{choice.key}']")
    page.keyboard.press("Enter")


def reasons(page):
    return page.locator(".wq-why:visible")


def test_every_quiz_is_in_its_lessons_page_before_the_sources(site):
    for quiz in quizzes_of(read_course()):
        html = (site / "book" / f"{quiz.lesson.stem}.html").read_text(encoding="utf-8")
        ending = BeautifulSoup(html[html.index('<section id="quiz">') :], "html.parser")
        assert [section["id"] for section in ending("section")] == ["quiz", "sources"]
        assert len(ending.select("#quiz .wq-question")) == len(quiz.items)


def test_a_wrong_option_says_why_and_the_answers_are_kept(visitor, item):
    with visitor() as page:
        page.goto(PAGE)
        question = page.locator(".wq-question").first
        question.get_by_role("button", name="Check").click()
        expect(question.get_by_role("status")).to_have_text("Choose an option first.")
        expect(page.locator(".wq-answers")).to_be_hidden()

        answer(page, first_wrong(item))
        expect(reasons(page)).to_have_text([f"Wrong. {first_wrong(item).why.striptags()}"])
        expect(question.get_by_role("status")).to_contain_text(first_wrong(item).why.striptags())
        other_tab = page.context.new_page()
        other_tab.goto(PAGE)
        expect(reasons(other_tab)).to_have_count(1)

        answer(page, item.right)
        answer(page, quiz_of(LESSON).items[1].right)
        total = f"2 of {len(quiz_of(LESSON).items)} right, 1 at the first try"
        for tab in (page, other_tab):
            expect(tab.locator(".wq-total")).to_have_text(total)
            expect(reasons(tab)).to_have_count(2 * len(item.choices))
        assert faults_in_place(other_tab) == []

        page.get_by_role("button", name="Start again").click()
        expect(reasons(page)).to_have_count(0)
        expect(page.locator(".wq input:checked, .wq input:disabled")).to_have_count(0)


def test_the_keyboard_moves_through_the_options_without_answering(visitor, item):
    with visitor() as page:
        page.goto(PAGE)
        page.wait_for_selector(".wq-live")
        page.locator(".wq input").first.press("Space")
        for _ in range(len(item.choices) + item.choices.index(item.right)):
            page.keyboard.press("ArrowDown")
        expect(reasons(page)).to_have_count(0)
        page.keyboard.press("Tab")
        page.keyboard.press("Enter")
        expect(page.locator(".wq-said").first).to_contain_text("Right at the first try.")
        expect(page.get_by_role("button", name="Check").first).to_be_focused()


def test_an_answer_to_a_question_that_has_changed_does_not_count(visitor, site, item):
    with visitor() as page:
        page.goto(PAGE)
        page.wait_for_selector(".wq-live")
        answer(page, item.right)
        changed = (site / PAGE).read_text(encoding="utf-8").replace(item.right.key, "00000000")
        page.route(
            f"**/{PAGE}", lambda route: route.fulfill(body=changed, content_type="text/html")
        )
        page.reload()
        expect(page.locator(".wq-total")).to_contain_text("0 of")
        expect(reasons(page)).to_have_count(0)


def test_without_scripts_and_on_paper_the_answers_follow_the_questions(visitor, item):
    with visitor(java_script_enabled=False) as page:
        page.goto(PAGE)
        reason = page.locator(f"[data-key='{first_wrong(item).key}']")
        assert not reason.is_visible()
        page.locator(".wq summary").press("Enter")
        assert first_wrong(item).why.striptags() in reason.inner_text()
    with visitor() as page:
        page.goto(PAGE)
        page.emulate_media(media="print")
        shown = "all => all.filter(e => e.checkVisibility()).length"
        assert page.locator(".wq :is(input, button, .wq-why)").evaluate_all(shown) == 0
        count = len(item.choices) * len(quiz_of(LESSON).items)
        assert page.locator(".wq-answers p").evaluate_all(shown) == count


def test_an_instructor_downloads_a_quiz(visitor):
    with visitor() as page:
        page.goto("book/instructors.html")
        page.get_by_role("link", name="the page of quizzes").click()
        with page.expect_download() as started:
            page.get_by_label(f"{quiz_of(LESSON).title}, for Moodle").click()
        assert started.value.suggested_filename == f"{LESSON.stem}-moodle.xml"
        assert b'<question type="multichoice">' in started.value.path().read_bytes()
        assert faults_in_place(page) == []
