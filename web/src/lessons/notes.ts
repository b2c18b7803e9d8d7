/** What a lesson says about a cell that did not run as it is written, and the offer of a stand-in. */

import { button, make } from "../dom";
import type { LessonPage } from "../lesson";
import type { Gap } from "../protocol";

type Words = (Node | string)[];

export const link = (words: string, href: string) => Object.assign(make("a", "", words), { href });

const shortName = (model: string) => model.slice(model.indexOf("/") + 1);
const publishedIn = (page: LessonPage) => Object.keys(page.standIns).map(shortName).join(" and ");
const oursIn = (page: LessonPage) => Object.values(page.standIns).join(" and ");

/** Such as "Lines 2 and 5–7". */
function linesOf(gaps: Gap[]): string {
  const runs: [number, number][] = [];
  for (const [first, last] of gaps.map(({ lines }) => lines)) {
    const before = runs.at(-1);
    if (before && first <= before[1] + 1) before[1] = Math.max(before[1], last);
    else runs.push([first, last]);
  }
  const list = runs.map(([first, last]) => (first === last ? `${first}` : `${first}–${last}`));
  const words = new Intl.ListFormat("en-GB").format(list);
  return `${/\D/.test(words) ? "Lines" : "Line"} ${words}`;
}

function reasons(page: LessonPage, number: number, gaps: Gap[]): Words {
  const firstOfEach = gaps.filter((gap, i) => gaps.findIndex(({ why }) => why === gap.why) === i);
  return firstOfEach.flatMap(({ why, cell, name }) => {
    const origin = cell === null || cell === number ? undefined : page.cells[cell - 1];
    if (!origin || !name) return [`This cell ${why}. `];
    const from = link(`cell ${cell}`, `#${origin.id}`);
    return [make("code", "", name), " depends on ", from, `, which ${why}. `];
  });
}

function elsewhere({ colab, ownComputer }: LessonPage): Words {
  const own = link("on your own computer", ownComputer);
  return ["Run it ", ...(colab ? [link("in Colab", colab), " or "] : []), own, "."];
}

interface LeftOut {
  number: number;
  gaps: Gap[];
  inPart: boolean;
  /** What pressing the offer of a stand-in does, if one would let the whole cell run. */
  accept?: () => void;
}

export function gapNote(page: LessonPage, { number, gaps, inPart, accept }: LeftOut): HTMLElement {
  const what = inPart ? `${linesOf(gaps)} did not run here. ` : "Not run here. ";
  const words = [make("b", "", what), ...reasons(page, number, gaps), ...elsewhere(page)];
  if (accept) words.push(" ", button(`Run it on ${oursIn(page)} instead`, accept));
  return make("p", "wp-note wp-gap", ...words);
}

export function standInNote(page: LessonPage): HTMLElement {
  const head = make("b", "", `This is the output of ${oursIn(page)}, a stand-in. `);
  const rest = `The text describes ${publishedIn(page)}, whose numbers and words are different.`;
  return make("p", "wp-note wp-stand-in", head, rest);
}

export function standInOffer(page: LessonPage, tick: HTMLInputElement): HTMLElement {
  const label = make(
    "label",
    "wp-tick",
    tick,
    `Use ${oursIn(page)} in place of ${publishedIn(page)}`,
  );
  const words =
    `The page cannot download ${publishedIn(page)}. The course's own small model can stand in for ` +
    "it, so that more cells run. It knows only simple stories, such as “Once upon a time, a " +
    "little fox…”, and its results are not those that the text describes.";
  return make("div", "wp wp-panel wp-offer", label, make("p", "", words));
}
