"""Build and check some decks without the site: python -m tools.slides NAME ... [--tie] [--pdf]

Each goes to _build/decks, with contact sheets that show every step of every slide.
"""

import argparse
import shutil
import sys
from collections.abc import Iterator

from tools import ROOT
from tools.checks.site_checks import chromium, find_chromium, served
from tools.checks.slide_checks import contact_sheets, faults_of, print_deck
from tools.course import TITLE, Lesson, read_course
from tools.site import runtime
from tools.slides import rules
from tools.slides.cells import cells_of, offers
from tools.slides.source import read_deck, read_source, source_of
from tools.slides.ties import with_ties
from tools.slides.writing import address_of, write_decks
from worked.errors import InputError

OUT = ROOT / "_build" / "decks"


def _tie(lesson: Lesson) -> None:
    path = source_of(lesson)
    text, new = with_ties(read_source(lesson), f"slides/{path.name}", cells_of(lesson))
    path.write_text(text, encoding="utf-8")
    for line in new:
        print(line)


def _look_at(lessons: list[Lesson], sheets: bool, pdf: bool) -> Iterator[str]:
    """Write the files that were asked for, and give the faults that only a browser shows."""
    if (program := find_chromium()) is None:
        raise InputError("Chromium was not found. Install it, or set CHROMIUM to its path")
    with chromium(program) as browser, served(OUT) as site:
        page = browser.new_page(device_scale_factor=0.5)
        for lesson in lessons:
            address = site + address_of(lesson)
            yield from faults_of(page, address)
            print("The deck is", OUT / address_of(lesson))
            if pdf:
                (path := OUT / f"{lesson.stem}.pdf").write_bytes(print_deck(page, address))
                print("Its PDF is", path)
            if sheets:
                shutil.rmtree(OUT / lesson.name, ignore_errors=True)
                print(*contact_sheets(page, address, OUT / lesson.name), sep="\n")


def _run(arguments: argparse.Namespace) -> Iterator[str]:
    course = read_course()
    lessons = [course.lesson(name) for name in arguments.lessons]
    for lesson in lessons:
        if arguments.cells:
            print(*offers(cells_of(lesson)), sep="\n")
            continue
        if arguments.tie:
            _tie(lesson)
        yield from rules.faults(read_deck(lesson), cells_of(lesson))
    if not arguments.cells and not arguments.no_browser:
        write_decks(lessons, OUT, TITLE)
        yield from _look_at(lessons, sheets=not arguments.no_sheets, pdf=arguments.pdf)


def main() -> None:
    parser = argparse.ArgumentParser(description="Build and check decks, without the site.")
    parser.add_argument("lessons", nargs="+", help="names in course.toml, such as softmax")
    for flag, words in {
        "--cells": "only list what a slide can point at",
        "--tie": "first tie the numbers that are not tied, and print each new tie",
        "--no-browser": "check only the pointers, the numbers and the words",
        "--no-sheets": "draw no contact sheets",
        "--pdf": "print each deck too",
    }.items():
        parser.add_argument(flag, action="store_true", help=words)
    faults = []
    try:
        for fault in _run(parser.parse_args()):
            faults.append(fault)
    except (InputError, runtime.Missing) as error:
        faults.append(str(error))
    sys.exit("\n".join(dict.fromkeys(faults)) or None)


if __name__ == "__main__":
    main()
