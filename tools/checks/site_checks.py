"""Check the built site in headless Chromium, as a reader would meet it."""

import os
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from html.parser import HTMLParser
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from axe_playwright_python.base import AXE_SCRIPT
from playwright.sync_api import Browser, Page, sync_playwright
from playwright.sync_api import TimeoutError as BrowserTimeout

DESKTOP, PHONE = 1280, 360
HEIGHT = 240  # only widths matter here, and a low window is quicker to paint
MOST_BYTES = 1_500_000
LEAST_TEXT = 12  # px
_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "chrome")


def find_chromium() -> str | None:
    """The program that CHROMIUM names, or else the first of the usual names on the PATH."""
    names = [os.environ["CHROMIUM"]] if os.environ.get("CHROMIUM") else _BROWSERS
    return next(filter(None, map(shutil.which, names)), None)


@contextmanager
def chromium(program: str) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


class _Handler(SimpleHTTPRequestHandler):
    def end_headers(self) -> None:
        # Intercepting requests would refuse outside ones too, but it turns off the browser's cache.
        allowed = "'self' 'unsafe-inline' 'unsafe-eval' data: blob:"
        self.send_header("Content-Security-Policy", f"default-src {allowed}")
        self.send_header("Cache-Control", "no-store" if ".html" in self.path else "max-age=3600")
        super().end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def served(folder: Path) -> Iterator[str]:
    """Serve a folder on this machine, and give its address. Its pages may load nothing else."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(_Handler, directory=folder)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


class _Links(HTMLParser):
    """The addresses that a page refers to, and the places in it that can be linked to."""

    def __init__(self, page: Path) -> None:
        super().__init__()
        self.addresses: list[str] = []
        self.places: set[str | None] = set()
        self.feed(page.read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = dict(attrs)
        self.places.add(attributes.get("id"))
        if address := attributes.get({"a": "href", "img": "src"}.get(tag, "")):
            self.addresses.append(address)


def broken_links(site: Path) -> Iterator[str]:
    """Every link within the site whose file, or whose place in that file, is missing."""
    links = cache(_Links)
    for page in sorted(site.glob("[!_]*/*.html")):
        for address in links(page).addresses:
            link = urlsplit(address)
            if link.scheme or link.netloc:
                continue
            target = (page.parent / unquote(link.path)).resolve() if link.path else page
            if not target.exists() or (link.fragment and link.fragment not in links(target).places):
                yield f"{page.relative_to(site)}: broken link to {address}"


def heavy_pages(site: Path) -> Iterator[str]:
    """Every page whose HTML is too large. A slider holds all its frames, so it adds up quickly."""
    for page in sorted(site.glob("[!_]*/*.html")):
        if (size := page.stat().st_size) > MOST_BYTES:
            yield f"{page.relative_to(site)}: {size:,} bytes, and the limit is {MOST_BYTES:,}"


def _maths(page: Page) -> Iterator[str]:
    page.evaluate(
        "async () => { await window.MathJax?.startup?.promise; await document.fonts.ready }"
    )
    for formula in page.locator("article .math:not(:has(mjx-container))").all_inner_texts():
        yield f"maths was not rendered: {formula}"
    bad = 'article :is(mjx-merror, mjx-mtext[style*="color: red"])'
    if count := page.locator(bad).count():
        yield f"maths has an error in it, in {count} places"
    stray = """() => [...document.querySelectorAll('article :is(p, td, summary)')]
        .filter(e => !e.closest('.cell')).flatMap(e => [...e.childNodes])
        .filter(n => n.nodeType == Node.TEXT_NODE && /\\$.+\\$/.test(n.data)).map(n => n.data)"""
    for words in page.evaluate(stray):
        yield f"maths was left as text: {words}"


def _sliders(page: Page) -> Iterator[str]:
    for slider in page.locator(".wt-slider").all():
        control, figure = slider.locator("input"), slider.locator("> div")
        name = control.get_attribute("aria-label")
        control.press("Home")
        first = figure.inner_html()
        for _ in range(int(control.get_attribute("max") or 0)):
            page.keyboard.press("ArrowRight")
            if figure.inner_html() != first:
                break
        else:
            yield f"the keyboard does not change the figure of the slider '{name}'"
        before = figure.inner_html()
        control.click(position={"x": 2, "y": 10})
        if not before != figure.inner_html() == first:
            yield f"the mouse does not change the figure of the slider '{name}'"


def _alt_texts(page: Page) -> Iterator[str]:
    for alt in page.evaluate("[...document.querySelectorAll('article img')].map(i => i.alt)"):
        if " " not in alt:
            yield f"an image has no alt text: {alt!r}"


def _clipped_labels(page: Page) -> Iterator[str]:
    outside = """() => [...document.querySelectorAll('.wt svg text')].filter(label => {
        const a = label.getBoundingClientRect(), b = label.ownerSVGElement.getBoundingClientRect();
        return a.width && (a.left < b.left - 1 || a.right > b.right + 1
            || a.top < b.top - 3 || a.bottom > b.bottom + 3);
    }).map(label => label.textContent)"""
    for words in page.evaluate(outside):
        yield f"a label is cut off by the edge of its figure: {words}"


def _overflow(page: Page) -> Iterator[str]:
    # The theme clips the article, so the page's own width would not show what has been cut off.
    sticking_out = """() => [...document.querySelectorAll('article *')].filter(e => {
        if (e.getBoundingClientRect().right <= innerWidth + 1 || !e.checkVisibility()) return false;
        if (e.closest('mjx-assistive-mml')) return false;
        for (let p = e.parentElement; !p.matches('article'); p = p.parentElement)
            if (['auto', 'scroll'].includes(getComputedStyle(p).overflowX)) return false;
        return true;
    }).map(e => e.outerHTML.slice(0, 80))"""
    for markup in page.evaluate(sticking_out)[:1]:
        yield f"overflows at phone width: {markup}"
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        yield "overflows at phone width: the page scrolls sideways"


# Output is a table if three of its lines have a gap of two spaces. Each is measured on one line.
_WRAPPED_COLUMNS = r"""() => [...document.querySelectorAll('.cell_output pre')].flatMap(e => {
    const rows = e.textContent.split('\n').filter(line => /\S  +\S/.test(line));
    if (rows.length < 3 || !e.checkVisibility()) return [];
    const trial = e.cloneNode();
    e.after(trial);
    trial.style.whiteSpace = 'pre';
    trial.textContent = rows.map(row => row.trimEnd()).join('\n');
    const wraps = trial.scrollWidth > trial.clientWidth + 1;
    trial.remove();
    return wraps ? [rows[0].slice(0, 60)] : [];
})"""


def _hard_to_read(page: Page) -> Iterator[str]:
    cut = """() => [...document.querySelectorAll('article table')].filter(
        t => t.checkVisibility() && t.scrollWidth > t.parentElement.clientWidth + 1
    ).map(t => `${t.scrollWidth} px: ${t.innerText.replace(/\\s+/g, ' ').slice(0, 60)}`)"""
    for words in page.evaluate(cut):
        yield f"a table is cut off at phone width: {words}"
    formulas = """() => [...document.querySelectorAll('article div.math')].filter(
        e => [e, ...e.querySelectorAll('mjx-container')].some(
            box => box.scrollWidth > box.clientWidth + 2)
    ).map(e => e.querySelector('mjx-assistive-mml')?.textContent.slice(0, 60))"""
    for words in page.evaluate(formulas):
        yield f"a formula is cut off at phone width: {words}"
    for words in page.evaluate(_WRAPPED_COLUMNS):
        yield f"a printed table wraps at phone width: {words}"
    sizes = """() => [...document.querySelectorAll('article .cell_output pre')].map(
        e => parseFloat(getComputedStyle(e).fontSize))"""
    if min(page.evaluate(sizes), default=LEAST_TEXT) < LEAST_TEXT:
        yield f"printed output is under {LEAST_TEXT} px at phone width"


def _menu(page: Page) -> Iterator[str]:
    on_screen = """() => document.querySelector('.bd-sidebar-primary a.reference')
        .getBoundingClientRect().left >= 0"""
    try:
        page.wait_for_function(f"!({on_screen})()", timeout=5000)
        page.locator(".bd-header-article .primary-toggle").click(timeout=5000)
        page.wait_for_function(on_screen, timeout=5000)
    except BrowserTimeout:
        yield "the menu does not open at phone width"


_OURS = "article :is(.wt, .wp, table, details:not([class]))"  # figures, editors, tables and hints

# axe-core takes seconds over a whole lesson. So everything that is not ours is taken out of the
# page, and contrast is measured only for sets of colours that have not yet passed in this tab.
_AXE = """async ours => {
    const kept = new Set(document.querySelectorAll(ours));
    const prune = parent => [...parent.children].forEach(child => {
        if (kept.has(child)) return;
        if ([...kept].some(e => child.contains(e))) prune(child); else child.remove();
    });
    prune(document.body);
    document.querySelectorAll('mjx-math').forEach(glyphs => glyphs.remove());

    const colours = e => {
        const found = [getComputedStyle(e).color, getComputedStyle(e).fontSize];
        for (; e; e = e.parentElement) found.push(getComputedStyle(e).backgroundColor);
        return found.filter(colour => colour != 'rgba(0, 0, 0, 0)').join();
    };
    const texts = [...document.querySelectorAll(`${ours}, ${ours} :not(style, svg *)`)].filter(
        e => [...e.childNodes].some(n => n.nodeType == Node.TEXT_NODE && /\\w/.test(n.data)));
    const run = async (elements, options, where) => {
        const settings = {resultTypes: ['violations'], preload: false, selectors: false};
        const {violations} = await axe.run(elements, {...settings, ...options});
        return violations.map(v => `${v.id}${where}: ${v.help}: ${v.nodes[0].html.slice(0, 100)}`);
    };

    const faults = await run([...kept], {rules: {'color-contrast': {enabled: false}}}, '');
    for (const theme of ['light', 'dark']) {
        document.documentElement.dataset.theme = theme;
        const fresh = new Map(texts.map(e => [colours(e), e]).filter(([c]) => !sessionStorage[c]));
        if (!fresh.size) continue;
        const faint = await run([...fresh.values()], {runOnly: ['color-contrast']}, ` (${theme})`);
        if (!faint.length) fresh.forEach((_, c) => sessionStorage[c] = 'passed');
        faults.push(...faint);
    }
    return faults;
}"""


def _accessibility(page: Page) -> Iterator[str]:
    """What axe-core finds in our own markup. This takes the page apart, so it comes last."""
    if page.locator(_OURS).count():
        page.add_style_tag(content="* { transition: none !important }")
        page.evaluate(AXE_SCRIPT)
        for violation in page.evaluate(_AXE, _OURS):
            yield f"not accessible: {violation}"


def faults_in_place(page: Page) -> list[str]:
    """What is wrong with a page as it now stands, on a phone. The page is of no use afterwards."""
    page.set_viewport_size({"width": PHONE, "height": HEIGHT})
    page.evaluate("document.querySelectorAll('article details').forEach(d => d.open = true)")
    return [*_menu(page), *_overflow(page), *_hard_to_read(page), *_accessibility(page)]


@contextmanager
def reader(browser: Browser, site: str) -> Iterator[Callable[[str], list[str]]]:
    """A function that says what is wrong with a page of the site served at the address `site`.

    All pages open in one tab, which saves starting a process and compiling MathJax for each.
    """
    faults: list[str] = []

    def page_faults(name: str) -> list[str]:
        faults.clear()
        page.set_viewport_size({"width": DESKTOP, "height": HEIGHT})
        page.goto(site + name)
        if page.locator("#wp-page").count():
            page.wait_for_selector(".wp:not(.wq):visible, .wp-run-here, .wp-not-loaded:visible")
        if page.locator(".wq ~ script").count():
            page.wait_for_selector(".wq-live")
        page.evaluate("document.querySelectorAll('[data-result]').forEach(d => d.open = true)")
        faults.extend([*_maths(page), *_clipped_labels(page), *_sliders(page), *_alt_texts(page)])
        faults.extend(faults_in_place(page))
        return faults + [f"outside request to {url}" for url in page.evaluate("refused")]

    with browser.new_context(reduced_motion="reduce") as context:
        page = context.new_page()
        page.add_init_script(
            "window.refused = [];"
            "addEventListener('securitypolicyviolation', event => refused.push(event.blockedURI))"
        )
        page.on("pageerror", lambda error: faults.append(f"script error: {error.message}"))
        page.on("response", lambda r: None if r.status < 400 else faults.append(f"missing {r.url}"))
        yield page_faults
