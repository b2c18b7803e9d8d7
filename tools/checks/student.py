"""A student at the built site, for the tests, the benchmark and the README's picture."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Locator, Page

from worked.parts import PARTS
from worked_grader.catalogue import load_set

PATIENCE = 120_000  # ms. How long things take is for the benchmark to say


def exercise(page: Page, name: str) -> Locator:
    return page.locator(f'[data-exercise="{name}"]')


def code_in(page: Page, name: str) -> Locator:
    return exercise(page, name).get_by_role("textbox").first


def badge(page: Page, name: str) -> Locator:
    return exercise(page, name).locator(".wp-badge")


def write(place: Locator, source: str, editor: int = 0) -> None:
    """Replace what is in an editor, as pasting does."""
    place.get_by_role("textbox").nth(editor).press("ControlOrMeta+a")
    place.page.keyboard.insert_text(source)


def press(place: Locator, button: str) -> str:
    """Press one of an exercise's buttons, and give what it then shows."""
    place.get_by_role("button", name=button, exact=True).click()
    return shown(place)


def shown(place: Locator) -> str:
    output = place.locator(".wp-output")
    done = "output => output.ariaBusy == 'false'"
    place.page.wait_for_function(done, arg=output.element_handle(), timeout=PATIENCE)
    return output.inner_text()


def check(page: Page, name: str, source: str) -> str:
    write(exercise(page, name), source)
    return press(exercise(page, name), "Check")


def run_here(page: Page, lesson: str) -> str:
    """Open a lesson, run it all, and give what its bar then says."""
    page.goto(f"book/{lesson}.html")
    page.get_by_role("button", name="Run here").click()
    return lesson_status(page)


def lesson_status(page: Page) -> str:
    return page.locator('.wp-bar[data-busy="false"] .wp-status').inner_text(timeout=5 * PATIENCE)


def edit_a_lesson_and_answer_its_quiz(page: Page, lesson: str, source: str) -> None:
    """The third cell gets `source`, and the first question its first option."""
    page.goto(f"book/{lesson}.html")
    page.locator(".wq-live input").first.check()
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Run here").click()
    write(page.locator("#cell-3"), source)


def download(page: Page, folder: Path, button: str = "Download") -> Path:
    with page.expect_download() as started:
        page.get_by_role("button", name=button, exact=True).click()
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def open_file(page: Page, name: str, data: bytes, button: str = "Open") -> str:
    """Give a file to that button, and return what the page then says."""
    control = page.get_by_role("button", name=button, exact=True)
    with page.expect_file_chooser() as chooser:
        control.click()
    status = page.locator(".wp-panel").filter(has=control).locator(".wp-status")
    status.evaluate("line => line.replaceChildren()")  # it may name the same file already
    with TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(data)
        chooser.value.set_files(path)
        return status.filter(has_text=name).inner_text(timeout=PATIENCE)


def replies(page: Page) -> list[str]:
    """In the playground: the text of each stage's last reply, once they have all ended."""
    last = page.locator(".pg-replies").last
    last.wait_for(timeout=PATIENCE)
    page.locator('.pg-reply[aria-busy="true"]').first.wait_for(state="detached", timeout=PATIENCE)
    return last.locator(".pg-words").all_text_contents()


def say(page: Page, message: str) -> list[str]:
    box = page.locator(".pg-composer textarea")
    box.fill(message)
    box.press("Enter")
    return replies(page)


def store(page: Page, part: str, source: str | None = None, passed: bool = True) -> None:
    """Save a checked answer to a part's exercise, as another tab would. The default is right."""
    chosen = load_set(PARTS[part].set)
    source = source or chosen.master.code[part]
    mark = {"points": int(passed), "most": 1, "source": source}
    value = json.dumps({"version": 1, "source": source, "mark": mark, "previous": None})
    write = """([key, value]) => {
        localStorage.setItem(key, value);
        dispatchEvent(new StorageEvent("storage", { key }));
    }"""
    page.evaluate(write, [f"worked-transformer/{chosen.name}/{part}", value])
