"""Writing the folder that an edition is built from.

It is laid out as the repository is, and has only what the edition shows. So no step of the build
can list a lesson that was left out, or print a solution that was withheld.
"""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path

import jinja2
import tomli_w
import yaml
from markdown_it import MarkdownIt

from tools.course import FIELDS, LIST, Course, read_course
from tools.edition.file import Edition
from tools.edition.withholding import write_withheld
from tools.site.course_map import MAP, course_map
from tools.site.listings import FOR_INSTRUCTORS, table_of_contents, with_listings

STAGED = Path("_build", "edition")
# What a site is built from. A file that has a lesson's name belongs to that lesson.
CONTENT = (
    "book/*.*",
    "book/_static/**/*.*",
    "docs/own-model.md",
    "exercises/*.ipynb",
    "exercises/solutions/*.ipynb",
    "exercises/checks/*.*",
    "quizzes/*.*",
    "slides/*.*",
)
SHARED_WELCOME = "## How to use it"  # from here on, an edition's welcome page is the course's


def _wanted(edition: Edition) -> Iterator[Path]:
    """Among the sets only the edition's own files count, since a clone may hold someone's work."""
    root = edition.course.root
    shown = {lesson.stem for lesson in edition.lessons if lesson not in edition.withheld}
    for path in (path for pattern in CONTENT for path in sorted(root.glob(pattern))):
        name = path.relative_to(root)
        if name.parts[0] == "exercises":
            wanted = path.stem in shown or path.name == "headings.json"
        else:
            wanted = edition.course.find(path.stem) not in edition.left_out
        if wanted and path.is_file() and name != Path(f"{FOR_INSTRUCTORS}.md"):
            yield name


def _list_of_lessons(edition: Edition) -> str:
    """The text of its course.toml."""
    parts = [
        {
            "title": part.title,
            "lessons": [{key: getattr(one, key) for key in FIELDS} for one in part.lessons],
        }
        for part in edition.parts
    ]
    settings = {
        "title": edition.title,
        "full_course": edition.full_course,
        "withheld": [lesson.name for lesson in edition.withheld],
        "numbers": {lesson.name: lesson.number for lesson in edition.lessons},
    }
    return tomli_w.dumps({"edition": settings, "parts": parts})


def _config(edition: Edition) -> str:
    config = yaml.safe_load((edition.course.root / "_config.yml").read_bytes())
    config["title"] = edition.title
    config["sphinx"]["config"]["extensions"].append("tools.edition.left_out")
    return yaml.safe_dump(config, allow_unicode=True, sort_keys=False)


def _plain(text: str) -> str:
    """Markdown that shows this text as it is."""
    return re.sub(r"[][\\`*_{}<>#$&~]", r"\\\g<0>", text)


def _welcome(edition: Edition) -> str:
    full = (edition.course.root / "book" / "index.md").read_text(encoding="utf-8")
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters["plain"] = _plain
    shared = full[full.index(SHARED_WELCOME) :]
    return templates.get_template("welcome.md").render(edition=edition, shared=shared)


def stage(edition: Edition, folder: Path) -> Course:
    """Write it all into `folder`, and give the course that the folder then holds."""

    def write(name: str | Path, text: str) -> None:
        (folder / name).write_text(text, encoding="utf-8")

    for name in _wanted(edition):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(edition.course.root / name, folder / name)
    for lesson in edition.withheld:
        write_withheld(lesson, folder)

    write(LIST, _list_of_lessons(edition))
    course = read_course(folder)
    write("_config.yml", _config(edition))
    write("_toc.yml", table_of_contents(course))
    write(MAP, course_map(course))
    write("book/about.html", MarkdownIt(options_update={"html": False}).render(edition.about))
    write("book/index.md", _welcome(edition))
    for page in folder.glob("book/*.md"):
        write(page, with_listings(page.read_text(encoding="utf-8"), course))
    return course
