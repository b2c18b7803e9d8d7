// What a slide takes from its lesson is drawn as large as its column allows.

const LARGEST = 2.6;
const SMALLEST = 0.8;
const HALVINGS = 6;

function fitsAt(column: HTMLElement, zoom: number): boolean {
  column.style.setProperty("--zoom", zoom.toFixed(3));
  return column.scrollHeight <= column.clientHeight && column.scrollWidth <= column.clientWidth;
}

function fit(column: HTMLElement): void {
  if (fitsAt(column, LARGEST)) return;
  let fitting = SMALLEST;
  let tooLarge = LARGEST;
  for (let i = 0; i < HALVINGS; i++) {
    const middle = (fitting + tooLarge) / 2;
    if (fitsAt(column, middle)) fitting = middle;
    else tooLarge = middle;
  }
  fitsAt(column, fitting);
}

/** Every slide has the same size in any window, so this is done once, before reveal.js starts. */
export async function fitAll(): Promise<void> {
  for (const drawing of document.querySelectorAll<SVGSVGElement>(".wt svg")) {
    drawing.style.width = `${drawing.viewBox.baseVal.width}px`;
    drawing.style.maxWidth = "none";
  }
  const slides = [...document.querySelectorAll<HTMLElement>(".slides > section")];
  for (const slide of slides) slide.style.display = "block";
  document.body.getBoundingClientRect(); // a font is fetched only when a layout needs it
  await Promise.all([document.fonts.ready, ...[...document.images].map((plot) => plot.decode())]);

  for (const column of document.querySelectorAll<HTMLElement>(".column")) fit(column);
  for (const slide of slides) slide.style.removeProperty("display");
}
