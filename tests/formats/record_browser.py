"""Record what the built site saves: python -m tests.formats.record_browser NEW_FILE

As with the other samples, add a file for a new version, and never write an old one again.
"""

import json
import sys

from tools import ROOT
from tools.checks.site_checks import chromium, find_chromium, served
from tools.checks.student import check, exercise, write

ANSWERS = {
    "softmax_row": "def softmax_row(z):\n    return np.exp(z) / np.exp(z).sum()",
    "softmax": "def softmax(z, axis=-1):\n    return np.exp(z) / np.exp(z).sum()",
    "entropy": "def entropy(p):\n    # 熵, still to do",
    "cross_entropy": "def cross_entropy(logits, targets):\n    return 'kept for an undo'",
}


def main(path):
    with chromium(find_chromium()) as browser, served(ROOT / "_build" / "html") as address:
        page = browser.new_page()
        page.goto(f"{address}exercises/01-softmax.html")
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
    with open(path, "x", encoding="utf-8") as file:
        file.write(json.dumps({"storage": storage, "shown": shown}, indent=2) + "\n")


if __name__ == "__main__":
    main(sys.argv[1])
