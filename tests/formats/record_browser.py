"""Record what the built site saves, and the progress file that it exports.

python -m tests.formats.record_browser NEW_FILE NEW_PROGRESS_FILE

As with the other samples, add a file for a new version, and never write an old one again.
"""

import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tools import ROOT
from tools.checks.site_checks import chromium, find_chromium, served
from tools.checks.student import (
    PATIENCE,
    check,
    download,
    edit_a_lesson_and_answer_its_quiz,
    exercise,
    write,
)

ANSWERS = {
    "softmax_row": "def softmax_row(z):\n    return np.exp(z) / np.exp(z).sum()",
    "softmax": "def softmax(z, axis=-1):\n    return np.exp(z) / np.exp(z).sum()",
    "entropy": "def entropy(p):\n    # 熵, still to do",
    "cross_entropy": "def cross_entropy(logits, targets):\n    return 'kept for an undo'",
}


def main(path, progress_path):
    with chromium(find_chromium()) as browser, served(ROOT / "_build" / "html") as address:
        page = browser.new_page(base_url=address)
        page.set_default_timeout(PATIENCE)
        page.goto("exercises/01-softmax.html")
        for name, source in ANSWERS.items():
            check(page, name, source) if "softmax" in name else write(exercise(page, name), source)
        exercise(page, "cross_entropy").get_by_role("button", name="Reset").click()
        shown = {
            name: {
                "mark": exercise(page, name).locator(".wp-badge").inner_text(),
                "undo": "Undo reset" if name == "cross_entropy" else None,
                "lines": source.split("\n"),
            }
            for name, source in ANSWERS.items()
        }
        storage = {
            k: v for k, v in sorted(page.evaluate("({...localStorage})").items()) if "/" in k
        }
        edit_a_lesson_and_answer_its_quiz(page, "01-softmax", "print('an edit')")
        page.goto("book/practice.html")
        with TemporaryDirectory() as folder, open(progress_path, "xb") as progress:
            progress.write(download(page, Path(folder), "Export progress").read_bytes())
    with open(path, "x", encoding="utf-8") as file:
        file.write(json.dumps({"storage": storage, "shown": shown}, indent=2) + "\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
