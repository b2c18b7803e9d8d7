"""Print the built site as one book, and link to it from the welcome page: python -m tools.site.pdf

The pages' articles are put into one document, which Chromium prints twice: the first printing finds
the page numbers for the contents. book/_static/paper.css has the look of it.
"""

import io
import sys
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from posixpath import dirname, normpath
from typing import NamedTuple

import yaml
from bs4 import BeautifulSoup, Tag
from playwright.sync_api import Browser
from pypdf import PdfReader, PdfWriter

from tools import ROOT
from tools.checks.site_checks import chromium, find_chromium, served
from tools.course import TITLE, read_course
from tools.edition.staging import STAGED

FILE = "the-worked-transformer.pdf"
WELCOME = "book/index"
ONLY_ON_SCREEN = "book/playground", "book/practice", "book/library"
_LINK = '<span id="as-a-book"></span>'
_NUMBERS = """@page { size: A4; @bottom-center { content: counter(page); font: 9pt sans-serif } }
@page :first { @bottom-center { content: none } }"""
_NO_CHINESE = (
    "warning: no Chinese font was found, so Chinese will print as empty boxes. "
    "Install Noto Sans CJK (on Debian or Ubuntu: sudo apt-get install fonts-noto-cjk)"
)
_DRAWN = """letters => [...letters].map(letter => {
  const canvas = document.createElement("canvas");
  canvas.getContext("2d").fillText(letter, 20, 20);
  return canvas.toDataURL();
})"""


class Chapter(NamedTuple):
    part: str
    name: str  # such as book/01-softmax


def chapters(source: Path = ROOT) -> Iterator[Chapter]:
    yield Chapter("", WELCOME)
    for part in yaml.safe_load((source / "_toc.yml").read_bytes())["parts"]:
        for entry in part["chapters"]:
            for name in (one["file"] for one in (entry, *entry.get("sections", []))):
                if name not in ONLY_ON_SCREEN:
                    yield Chapter(part["caption"], name)


def _read(site: Path, name: str) -> BeautifulSoup:
    return BeautifulSoup((site / f"{name}.html").read_text(encoding="utf-8"), "html.parser")


def _id(name: str, place: str = "") -> str:
    return f"{name.replace('/', '-')}-{place}"


def _article(site: Path, name: str, names: set[str]) -> Tag:
    """A page's article, with its links turned into links within the book, or into plain text."""
    (article,) = _read(site, name).select("article")
    for tag in article.select("script, .headerlink"):
        tag.extract()
    for tag in article.select("section[id], span[id]"):
        tag["id"] = _id(name, str(tag["id"]))
    for link in article.select("a[href]:not([href^='http'])"):
        path, _, place = str(link.attrs.pop("href")).partition("#")
        target = normpath(f"{dirname(name)}/{path}").removesuffix(".html") if path else name
        if target in names:
            link["href"] = f"#{_id(target, place)}"
        else:
            link.unwrap()
    article.name, article.attrs = "div", {"class": "chapter", "id": _id(name)}
    return article


def _front(name_of_book: str, titles: dict[Chapter, str]) -> str:
    edition = "" if name_of_book == TITLE else f"<p>An edition of {TITLE}</p>"
    lines, last = [], ""
    for (part, name), title in titles.items():
        lines += [f"<h2>{escape(part)}</h2>"] * (part != last)
        lines += [f'<a class="{dirname(name)}" href="#{_id(name)}">{escape(title)}<i></i><span>']
        lines, last = [*lines, "</span></a>"], part
    return (
        f'<style>{_NUMBERS}</style><div class="cover"><h1>{escape(name_of_book)}</h1>{edition}'
        "<p>How Transformers compute, with every number computed and checked</p></div>"
        f'<div class="chapter contents"><h1>Contents</h1>{"".join(lines)}</div>'
    )


def has_font_for(letters: str, browser: Browser) -> bool:
    """Whether they are all drawn differently. Without a font, each is the same empty box."""
    with browser.new_page() as page:
        return len(set(page.evaluate(_DRAWN, letters))) == len(letters)


def _printed(site: Path, browser: Browser, document: BeautifulSoup) -> PdfWriter:
    with served(site) as address, browser.new_page(color_scheme="light") as page:
        page.route(
            "**/whole.html", lambda r: r.fulfill(body=str(document), content_type="text/html")
        )
        page.goto(f"{address}book/whole.html", timeout=0)
        page.evaluate("async () => { await MathJax.startup.promise; await document.fonts.ready }")
        draft = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True)))
        numbers = {
            f"#{name.lstrip('/')}": (draft.get_destination_page_number(place) or 0) + 1
            for name, place in draft.named_destinations.items()
        }
        fill = "(all, at) => all.forEach(a => a.lastChild.textContent = at[a.hash])"
        page.locator(".contents a").evaluate_all(fill, numbers)
        # A clone would copy the colour profile for each image, and then warn of the extra objects.
        return PdfWriter(io.BytesIO(page.pdf(prefer_css_page_size=True)), incremental=True)


def write(
    site: Path, browser: Browser, chosen: Sequence[Chapter], name_of_book: str = TITLE
) -> Path:
    articles = {one: _article(site, one.name, {name for _, name in chosen}) for one in chosen}
    titles = {one: article.select("h1")[0].get_text() for one, article in articles.items()}
    document = _read(site, "book/notation")  # any page that loads MathJax
    for tag in document.select("script:not([src*='mathjax' i]), title"):
        if "MathJax" not in tag.get_text():
            tag.extract()
    frame = '<main class="bd-main"><div class="bd-content"><article class="bd-article bd-book">'
    document.select("body")[0].clear()
    front = _front(name_of_book, titles)
    document.select("body")[0].append(BeautifulSoup(frame + front, "html.parser"))
    document.select("article")[0].extend(list(articles.values()))
    document.select("html")[0]["data-theme"] = "light"

    book = _printed(site, browser, document)
    places = {name.lstrip("/"): place for name, place in book.named_destinations.items()}
    parts = {}
    for (part, name), title in titles.items():
        number = book.get_destination_page_number(places[_id(name)])
        if part and part not in parts:
            parts[part] = book.add_outline_item(title=part, page_number=number)
        book.add_outline_item(title=title, page_number=number, parent=parts.get(part))
    book.add_metadata({"/Title": name_of_book})
    book.write(site / FILE)

    welcome = site / f"{WELCOME}.html"
    link = f'The whole course is also <a href="../{FILE}">one PDF, of {len(book.pages)} pages</a>.'
    welcome.write_bytes(welcome.read_bytes().replace(_LINK.encode(), link.encode()))
    return site / FILE


def main() -> None:
    site = ROOT / "_build" / "html"
    if not (site / f"{WELCOME}.html").is_file():
        sys.exit("error: the site is not built. Run make pdf, which builds it first")
    if (program := find_chromium()) is None:
        sys.exit("error: Chromium was not found. Install it, or set CHROMIUM to its path")
    source = ROOT / STAGED if (ROOT / STAGED).is_dir() else ROOT  # each build empties _build
    with chromium(program) as browser:
        if not has_font_for("术语词", browser):
            print(_NO_CHINESE, file=sys.stderr)
        print(
            "The book is", write(site, browser, list(chapters(source)), read_course(source).title)
        )


if __name__ == "__main__":
    main()
