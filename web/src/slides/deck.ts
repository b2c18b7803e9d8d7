// A deck of slides: set its maths, fit each slide, and hand it to reveal.js.

import katex from "katex";
import Reveal from "reveal.js";
import Notes from "reveal.js/plugin/notes";
import { fitAll } from "./fit";

function setMaths(): void {
  for (const formula of document.querySelectorAll<HTMLElement>(".math")) {
    // The speaker view is another window, which has none of KaTeX's style.
    const output = formula.closest(".notes") ? "mathml" : "htmlAndMathml";
    const displayMode = formula.matches(".block");
    const tex = formula.textContent;
    try {
      katex.render(tex, formula, { displayMode, output });
    } catch (error) {
      formula.textContent = tex;
      formula.dataset.error = String(error);
    }
  }
}

/** The browser's own printing would show one slide, so its keys lead to the view for printing. */
function printOnKeys(event: KeyboardEvent): void {
  if ((event.ctrlKey || event.metaKey) && event.key === "p") {
    event.preventDefault();
    document.getElementById("print")?.click();
  }
}

async function start(): Promise<void> {
  setMaths();
  await fitAll();

  const query = new URLSearchParams(location.search);
  const isForPrinting = query.has("print-pdf");
  const deck = new Reveal({
    width: 1280,
    height: 720,
    margin: 0,
    minScale: 0.1,
    maxScale: 4,
    center: false,
    hash: true,
    fragmentInURL: true,
    transition: "none",
    controlsTutorial: false,
    scrollActivationWidth: 0,
    pdfMaxPagesPerSlide: 1,
    plugins: [Notes],
  });
  deck.on(isForPrinting ? "pdf-ready" : "ready", () => {
    document.documentElement.dataset.ready = "";
    if (query.has("dialog")) print();
  });
  await deck.initialize();
  if (isForPrinting) return;

  addEventListener("keydown", printOnKeys);
  for (const tick of document.querySelectorAll<HTMLElement>(".track button")) {
    tick.addEventListener("click", () => {
      const frames = [...(tick.closest(".slider")?.children ?? [])];
      const place = frames.findIndex((frame) => frame.contains(tick)) + Number(tick.dataset.ahead);
      // The first frame is no step of its own: it shows until the second does.
      const step = Number(frames[place || 1]?.getAttribute("data-fragment-index") ?? Number.NaN);
      if (!Number.isNaN(step)) deck.navigateFragment(place ? step : step - 1);
      tick.blur();
    });
  }
}

start();
