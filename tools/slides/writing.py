"""Write decks into a site, with the one script and style that they share."""

import shutil
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from tools.course import Lesson
from tools.site import runtime
from tools.slides.page import FOLDER, page

ASSETS = Path("_static", "slides")


def _add_assets(site: Path) -> str:
    """reveal.js, KaTeX and our own script, in a folder that is named for its contents."""
    runtime.install()
    sources = [runtime.WEB / "package-lock.json", runtime.WEB / "slides.mjs"]
    name = runtime.digest([*sources, *sorted(runtime.WEB.glob("src/slides/*"))])
    built = runtime.KEPT / "slides" / name
    if not built.is_dir():
        built.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=runtime.KEPT) as scratch:
            runtime.node("slides.mjs", Path(scratch))
            shutil.copytree(scratch, built, dirs_exist_ok=True)
    shutil.copytree(built, site / ASSETS / name, dirs_exist_ok=True)
    return f"../{ASSETS.as_posix()}/{name}"


def address_of(lesson: Lesson) -> str:
    """From the top of the site."""
    return f"{FOLDER}/{lesson.stem}.html"


def write_decks(lessons: Iterable[Lesson], site: Path, course_title: str) -> None:
    assets = _add_assets(site)
    (site / FOLDER).mkdir(exist_ok=True)
    for lesson in lessons:
        (site / address_of(lesson)).write_text(page(lesson, assets, course_title), encoding="utf-8")
