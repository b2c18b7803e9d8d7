/** An exercise page: its answers in order, the score, and keeping every mark up to date. */

import { Answer, type Exercise } from "./answer";
import { announcer, button, find, make, outOf, plural, wordsOf } from "./dom";
import { Examiner } from "./examiner";
import { callSource, offer, offerProgress } from "./header";
import { download, type Notebook, openButton } from "./notebook";
import { progressPanel } from "./storage/panel";

export interface SetPage {
  kind: "set";
  name: string;
  /** The given cells and the answers, in the notebook's order. */
  code: (string | Exercise)[];
  /** A digest of the solutions and checks. */
  checks: string;
  /** The students' notebook. */
  notebook: Notebook;
}

export function setUp(page: SetPage): void {
  const answers = new Map<string, Answer>();
  const [meter, total, rows] = [make("progress"), make("b"), make("ul", "wp-score")];
  const [lacking, marking] = [make("span"), make("span")];
  const markRest = button("Check now", () => markAll(), "wp-quiet");
  const standing = make("p", "wp-standing", lacking, " ", marking, markRest);
  marking.role = "status";

  function changed(): void {
    const all = [...answers.values()];
    for (const answer of all) answer.show();
    meter.max = all.reduce((sum, answer) => sum + answer.exercise.points, 0);
    meter.value = all.reduce((sum, answer) => sum + answer.points, 0);
    total.textContent = outOf(meter.value, meter.max);
    const unmarked = all.filter((answer) => answer.isUnmarked).length;
    const without = `${plural(unmarked, "answer")} still to be checked`;
    lacking.textContent = unmarked
      ? `The total leaves out ${without}.`
      : "The total is up to date.";
    standing.dataset.complete = String(!unmarked);
    markRest.hidden = !unmarked;
    const row = (label: string, value: string) =>
      make("li", "", make("span", "", label), make("span", "", value));
    rows.replaceChildren(
      ...all.map((answer) => row(answer.exercise.title, answer.verdict)),
      row(unmarked ? `Score so far, without ${without}` : "Score so far", total.textContent),
    );
  }

  /** Whether an answer that is still the stub gets its function from another. */
  function isDefinedElsewhere({ slot, exercise }: Answer): boolean {
    const definition = new RegExp(`^ *def +${exercise.name}\\b|^${exercise.name} *=`, "m");
    const defines = (other: Answer) => definition.test(other.slot.text ?? "");
    return slot.text === null && [...answers.values()].some(defines);
  }

  // One answer at a time, so that a button pressed meanwhile does not wait for them all.
  let queue = Promise.resolve();
  function markWhere(isWanted: (answer: Answer) => boolean): void {
    const say = (words: string) => marking.replaceChildren(words);
    queue = queue.then(async () => {
      try {
        for (const answer of answers.values()) if (isWanted(answer)) await answer.markQuietly(say);
        say("");
      } catch (error) {
        say(wordsOf(error));
      }
    });
  }
  const isStale = (answer: Answer) => answer.standing.state === "stale";
  const markStale = () => markWhere((answer) => isStale(answer) || isDefinedElsewhere(answer));
  const markAll = () => markWhere((answer) => answer.isUnmarked || isDefinedElsewhere(answer));

  const surroundings = {
    set: page.name,
    checks: page.checks,
    examiner: new Examiner(page),
    texts: () => new Map([...answers].map(([name, answer]) => [name, answer.slot.text])),
    changed,
    settled: markStale,
  };
  for (const cell of page.code)
    if (typeof cell !== "string") answers.set(cell.name, new Answer(cell, surroundings));
  changed();
  markWhere(isStale);

  function save(): void {
    download(page, answers);
    markAll();
  }
  offerProgress();
  offer("With your answers (.ipynb)", "file-pen", save);
  callSource("With no answers (.ipynb)");

  meter.ariaLabel = "Your points in this set";
  const opening = openButton(page.name, answers, markAll);
  const tools = [make("span", "wp-total", total, meter), button("Download", save)];
  const bar = find(".wp-set");
  const top = make("div", "wp-buttons", ...tools, ...opening.controls);
  bar.prepend(top, standing, opening.status);
  bar.after(progressPanel(markStale));
  bar.hidden = false;

  const checking = announcer("wp-status");
  const checkAll = async () => {
    for (const answer of answers.values()) {
      checking.textContent = `Checking ${answer.exercise.name}…`;
      await answer.check();
    }
    checking.textContent = "";
  };
  const buttons = [
    button("Check all", checkAll, "wp-primary"),
    button("Download to hand in", save),
  ];
  const score = make("div", "wp wp-panel", rows, make("div", "wp-buttons", ...buttons), checking);
  document.querySelector(".wp-score-cell")?.replaceWith(score);
  for (const cell of document.querySelectorAll(".wp-check-cell")) cell.remove();
}
