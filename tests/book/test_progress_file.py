"""Exporting and importing all progress, in Chromium. None of this needs Python in the page."""

import json
import random
from contextlib import contextmanager

import nbformat
import pytest
from playwright.sync_api import expect

from tools import ROOT
from tools.checks.student import (
    PATIENCE,
    code_in,
    download,
    edit_a_lesson_and_answer_its_quiz,
    exercise,
    open_file,
    write,
)
from tools.course import lesson_named

SET = lesson_named("softmax").stem
SAMPLES = sorted((ROOT / "tests" / "formats" / "progress").glob("*.json"))
PREFIX = "worked-transformer/"
FILL = """() => { for (let size = 2 ** 22, i = 0; size >= 1; i++)
    try { localStorage['filler ' + i] = 'x'.repeat(size) } catch { size /= 2 } }"""
REFUSE = """Object.defineProperty(window, 'localStorage',
    {get() { throw new DOMException('denied', 'SecurityError') }})"""

expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def computer(visitor):
    @contextmanager
    def at(address):
        with visitor(viewport={"width": 1000, "height": 400}) as page:
            page.context.route("**/worker.js", lambda route: route.fulfill(status=503))
            page.goto(address)
            yield page

    return at


@pytest.fixture(scope="module")
def listing(computer):
    with computer("book/practice.html") as page:
        yield page


@pytest.fixture
def page(computer):
    with computer(f"exercises/{SET}.html") as page:
        yield page


def entry(text, at=1, earlier=()):
    old = [{"text": one, "at": 0, "mark": None, "by": "reset"} for one in earlier]
    return {"version": 2, "text": text, "at": at, "mark": None, "earlier": old}


def progress(entries, **changes):
    file = {"format": "worked-transformer progress", "version": 1, "entries": entries}
    return json.dumps(file | changes, ensure_ascii=False).encode()


def take(page, data):
    return open_file(page, "progress.json", data, "Import progress")


def exported(page, folder):
    return json.loads(download(page, folder, "Export progress").read_bytes())["entries"]


def storage(page):
    return page.evaluate("({...localStorage})")


def start_with(page, entries):
    items = {PREFIX + id: json.dumps(one) for id, one in entries.items()}
    page.evaluate("items => { localStorage.clear(); Object.assign(localStorage, items) }", items)


def versions(*entries):
    return {old["text"] for one in entries for old in (one, *one["earlier"])} - {None}


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.stem)
def test_a_file_that_a_release_exported_is_imported_whole(listing, tmp_path, sample):
    start_with(listing, {})
    assert "took 4 answers, 1 edited cell and 1 quiz answer" in take(listing, sample.read_bytes())
    recorded, now = json.loads(sample.read_bytes())["entries"], exported(listing, tmp_path)
    for id, then in recorded.items():
        assert (now[id]["text"], now[id]["mark"]) == (then["text"], then["mark"])
        assert versions(now[id]) == versions(then)


def test_a_lessons_edit_and_its_quiz_move_too_and_the_header_gives_the_edit(computer, tmp_path):
    with computer(f"book/{SET}.html") as page:
        icon = page.get_by_role("button", name="Download this page")
        icon.hover()
        expect(page.get_by_role("button", name="All progress")).to_be_visible()
        expect(page.get_by_role("button", name="With your edits")).to_be_hidden()
        edit_a_lesson_and_answer_its_quiz(page, SET, "print('an edit')")
        reason = page.locator(".wq-why:visible").first.inner_text()
        icon.hover()
        file = download(page, tmp_path, "All progress (.json)")
    with computer("book/practice.html") as page:
        take(page, file.read_bytes())
        page.goto(f"book/{SET}.html")
        expect(page.locator("#cell-3").get_by_role("textbox")).to_have_text("print('an edit')")
        expect(page.locator(".wq-why:visible").first).to_have_text(reason, use_inner_text=True)
        page.get_by_role("button", name="Download this page").hover()
        edited = nbformat.read(download(page, tmp_path, "With your edits (.ipynb)"), 4)
    nbformat.validate(edited)
    original = nbformat.read(ROOT / "book" / f"{SET}.ipynb", 4)
    pairs = enumerate(zip(edited.cells, original.cells, strict=True))
    (place,) = [i for i, (new, old) in pairs if new.source != old.source]
    assert edited.cells[place].source == "print('an edit')"
    assert edited.cells[:place] == original.cells[:place]
    assert not any(cell.get("outputs") for cell in edited.cells[place:])


def test_a_merge_keeps_every_version_and_shows_the_latest_in_either_order(listing, tmp_path):
    rng = random.Random(0)
    texts, times = [None, *"abcd熵"], iter(rng.sample(range(1, 1000), 400))
    ids = [f"{SET}/{kind}{i}" for kind in ("f", "cell:", "quiz:") for i in range(40)]

    def drawn():
        text, *earlier = rng.sample(texts, rng.randint(1, 3))
        return entry(text, next(times), earlier)

    one, other = ({id: drawn() for id in ids if rng.random() < 0.8} for _ in range(2))
    for here, there in ((one, other), (other, one)):
        start_with(listing, here)
        take(listing, progress(there))
        merged = exported(listing, tmp_path)
        for id in ids:
            sides = [side[id] for side in (here, there) if id in side]
            latest = max(sides, key=lambda e: (e["text"] is not None, e["at"]), default=entry(None))
            assert merged.get(id, entry(None))["text"] == latest["text"]
            assert versions(merged.get(id, entry(None))) == versions(*sides)
        assert "nothing that is not here" in take(listing, progress(there))


def test_a_page_that_has_another_number_in_the_file_is_the_same_page(listing):
    start_with(listing, {f"{SET}/softmax": entry("here")})
    take(listing, progress({f"{n}-softmax/softmax": entry(str(n), n) for n in (77, 78)}))
    (saved,) = [json.loads(text) for key, text in storage(listing).items() if PREFIX in key]
    assert (saved["text"], versions(saved)) == ("78", {"here", "77", "78"})


GOOD = {f"{SET}/entropy": entry("# 熵")}
BAD = {
    "empty": (b"", "it is empty"),
    "a picture": ((ROOT / "book/_static/favicon.svg").read_bytes(), "not a progress file"),
    "other JSON": (b"null", "not a progress file"),
    "a notebook": ((ROOT / f"exercises/{SET}.ipynb").read_bytes(), "Use Open"),
    "cut short": (progress(GOOD)[:-9], "cut short"),
    "UTF-16": (progress(GOOD).decode().encode("utf-16"), "not text in UTF-8"),
    "newer": (progress(GOOD, version=2), "a newer release"),
    "a newer entry": (progress(GOOD | {"a/b": {"version": 3}}), "a newer release"),
    "no entries": (progress(None), "entries are missing"),
    "a bad entry": (progress(GOOD | {"a/b": entry(7)}), "damaged, at a/b"),
    "a bad mark": (progress(GOOD | {"a/b": entry("") | {"mark": {"points": 9}}}), "at a/b"),
    "a bad name": (progress(GOOD | {"<img src=x>": entry("")}), "damaged, at <img src=x>"),
    "too many": (progress({f"a/{i}": entry("") for i in range(5001)}), "limit of 5,000 entries"),
    "too large": (progress(GOOD) + b" " * 20_000_000, "limit of 20 MB"),
    "no room": (progress(GOOD | {"a/b": entry("x" * 6_000_000)}), "no room"),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_is_refused_with_its_cause_and_changes_nothing(listing, case):
    data, words = BAD[case]
    start_with(listing, {f"{SET}/entropy": entry("mine", at=0)})
    before = storage(listing)
    said = take(listing, data)
    assert words in said
    assert said.endswith("Nothing has changed.")
    assert storage(listing) == before


def test_a_file_that_notepad_has_saved_again_is_the_same(listing, tmp_path):
    start_with(listing, {})
    text = json.dumps(json.loads(progress(GOOD)), indent=2, ensure_ascii=False)
    take(listing, text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert exported(listing, tmp_path) == GOOD


def test_what_a_newer_release_saved_is_neither_overwritten_nor_silently_left_out(listing, tmp_path):
    start_with(listing, {f"{SET}/entropy": {"version": 3}})
    before = storage(listing)
    assert "a newer release has saved work" in take(listing, progress({"a/b": entry("")} | GOOD))
    assert storage(listing) == before
    assert exported(listing, tmp_path) == {}
    expect(listing.locator(".wp-transfer")).to_contain_text(f"The file lacks entropy in {SET}")


def test_the_browser_is_asked_to_keep_work_and_the_last_export_is_shown(page, tmp_path):
    page.add_init_script("""window.asked = 0;
        navigator.storage.persist = async () => ++asked > 0;
        navigator.storage.persisted = async () => asked > 0;""")
    page.reload()
    panel = page.locator(".wp-transfer")
    expect(panel).to_contain_text("Never exported")
    expect(panel).to_contain_text("A browser may clear")
    code_in(page, "softmax").press_sequentially("# two")
    expect(panel).to_contain_text("has agreed to keep")
    assert page.evaluate("asked") == 1
    exported(page, tmp_path)
    expect(panel).to_contain_text("No changes since")
    write(exercise(page, "softmax"), "# more")
    expect(panel).to_contain_text("Your work has changed since")


def test_an_import_reaches_other_tabs_and_later_typing_wins_over_a_fast_clock(page, tmp_path):
    future = progress({f"{SET}/softmax": entry("# from the future", at=4e12)})
    other = page.context.new_page()
    other.goto("book/practice.html")
    take(other, future)
    expect(code_in(page, "softmax")).to_have_text("# from the future")
    write(exercise(page, "softmax"), "# later")
    take(page, future)
    assert exported(page, tmp_path)[f"{SET}/softmax"]["text"] == "# later"


def test_a_tab_that_missed_a_change_does_not_write_over_it(page, tmp_path):
    code_in(page, "softmax").wait_for()
    start_with(page, {f"{SET}/softmax": entry("# unheard of")})  # a tab gets no event of its own
    write(exercise(page, "softmax"), "# mine")
    assert versions(exported(page, tmp_path)[f"{SET}/softmax"]) == {"# mine", "# unheard of"}


def test_with_full_storage_leaving_is_questioned_and_the_export_is_whole(page, tmp_path):
    write(exercise(page, "entropy"), "# saved")
    page.evaluate(FILL)
    write(exercise(page, "softmax"), "# not saved")
    expect(exercise(page, "softmax").get_by_role("alert")).to_contain_text("All progress")
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda dialog: dialog.dismiss())
        page.close(run_before_unload=True)
    assert asked.value.type == "beforeunload"
    page.get_by_role("button", name="Download this page").hover()
    file = download(page, tmp_path, "All progress (.json)").read_bytes()
    assert versions(*json.loads(file)["entries"].values()) == {"# saved", "# not saved"}


def test_with_no_storage_a_file_still_carries_the_work_in_and_out(page, tmp_path):
    page.route("**/set-*.js", lambda route: (page.evaluate(REFUSE), route.continue_()))
    page.reload(wait_until="commit")
    assert "until you leave this page" in take(page, progress(GOOD | {"a/b": entry("elsewhere")}))
    expect(code_in(page, "entropy")).to_have_text("# 熵")
    write(exercise(page, "softmax"), "# new")
    assert versions(*exported(page, tmp_path).values()) == {"# 熵", "elsewhere", "# new"}
