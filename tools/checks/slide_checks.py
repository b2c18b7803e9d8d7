"""Look at a deck in Chromium: whether all of each slide is in sight, and large enough to read."""

from collections.abc import Iterator
from pathlib import Path

from playwright.sync_api import Page

LEAST_TEXT = 20  # px, on a slide of 1280 by 720
LEAST_LABEL = 16  # in a picture or a plot
PLOT_LABEL = 15  # a plot's 11 points, at the width that the lesson gives it
ACROSS, DOWN = 3, 4  # the pages on a contact sheet

# This measures where each piece of text and each picture is, and trusts nothing that the page's
# own fitting has found. A step that has not been shown yet is hidden, but has its place.
_FAULTS = """([leastText, leastLabel, plotLabel]) => {
  const sizeOf = (element, scale) => {
    const widthOf = e => e.getBoundingClientRect().width / scale;
    if (element.matches('img')) return plotLabel * widthOf(element) / element.getAttribute('width');
    const size = parseFloat(getComputedStyle(element).fontSize), svg = element.closest('svg');
    if (!svg) return size * element.currentCSSZoom;
    return size * widthOf(svg) / svg.viewBox.baseVal.width;
  };
  const pieces = box => [...box.querySelectorAll('*'), box].filter(e =>
    e.matches('img, .katex-html, .wt svg, .wt text') || !e.closest('.katex, svg, sub, sup') &&
    [...e.childNodes].some(n => n.nodeType == Node.TEXT_NODE && n.data.trim()));
  const boundsOf = element => {
    if (element.matches('img, svg, text')) return element.getBoundingClientRect();
    const range = document.createRange();
    range.selectNodeContents(element);
    if (!element.matches('.katex-html')) return range.getBoundingClientRect();
    const first = element.firstElementChild.getBoundingClientRect();
    const last = element.lastElementChild.getBoundingClientRect();
    return {left: first.left, top: first.top, right: last.right, bottom: last.bottom};
  };
  const named = e => JSON.stringify((e.alt || e.textContent).trim().slice(0, 40));

  return [...document.querySelectorAll('.sheet')].flatMap(sheet => {
    sheet.parentElement.style.display = 'block';
    const whole = sheet.getBoundingClientRect(), scale = whole.width / 1280, faults = [];
    for (const error of sheet.parentElement.querySelectorAll('.math[data-error]'))
      faults.push(`maths has an error in it: ${error.dataset.error}`);
    let most = [4], least = [0];
    for (const box of sheet.querySelectorAll('h1, h2, .question, .column, footer')) {
      const room = box.matches('.column') ? box.getBoundingClientRect() : whole;
      for (const piece of pieces(box)) {
        const at = boundsOf(piece), size = sizeOf(piece, scale);
        const beyond = Math.max(room.left - at.left, at.right - room.right,
          room.top - at.top, at.bottom - room.bottom) / scale;
        if (beyond > most[0]) most = [beyond, piece];
        const limit = piece.closest('.wt, footer') ? leastLabel : leastText;
        if (!piece.matches('svg') && limit - size > least[0] + 0.05)
          least = [limit - size, piece, size, limit];
      }
    }
    if (most[1]) faults.push(`overflows by ${Math.round(most[0])} px: ${named(most[1])}`);
    if (least[1]) faults.push(
      `too small, at ${least[2].toFixed(1)} px where the least is ${least[3]}: ${named(least[1])}`);
    return faults.map(fault => `${sheet.dataset.place}: ${fault}`);
  });
}"""

_SIDE_BY_SIDE = f"""
html.reveal-print, .reveal-print body {{ width: {ACROSS * 1296}px !important; background: #555 }}
html.reveal-print .reveal .slides {{ display: grid !important; gap: 16px; background: #555;
  grid-template-columns: repeat({ACROSS}, 1280px) }}
html.reveal-print .reveal .slides .pdf-page {{ height: 720px !important }}
"""


def open_deck(page: Page, address: str) -> None:
    page.goto(address)
    page.wait_for_selector("html[data-ready]", state="attached")


def faults_of(page: Page, address: str) -> list[str]:
    """What is wrong with the slides at this address. The page is of no use afterwards."""
    open_deck(page, address)
    return list(page.evaluate(_FAULTS, [LEAST_TEXT, LEAST_LABEL, PLOT_LABEL]))


def print_deck(page: Page, address: str) -> bytes:
    """A PDF with a page for every step of every slide."""
    open_deck(page, f"{address}?print-pdf")
    return page.pdf(prefer_css_page_size=True, print_background=True)


def contact_sheets(page: Page, address: str, folder: Path) -> Iterator[Path]:
    """Pictures of all the pages of the PDF, several to each."""
    open_deck(page, f"{address}?print-pdf")
    page.add_style_tag(content=_SIDE_BY_SIDE)
    rows = -(-page.locator(".pdf-page").count() // ACROSS)
    for number, row in enumerate(range(0, rows, DOWN), start=1):
        page.set_viewport_size({"width": ACROSS * 1296, "height": min(DOWN, rows - row) * 736})
        page.locator(".reveal .slides").evaluate(
            "(slides, up) => slides.style.translate = `0 -${up}px`", row * 736
        )
        page.screenshot(path=(path := folder / f"sheet-{number}.png"))
        yield path
