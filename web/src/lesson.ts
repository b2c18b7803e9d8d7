/**
 * A lesson whose cells are editors. A cell's output is always what running the lesson from the top
 * down to that cell would give, or else is marked as something else.
 */

import { announcer, button, find, make, wordsOf } from "./dom";
import { LiveCell } from "./lessons/cell";
import { link, standInOffer } from "./lessons/notes";
import { showOlderEdits } from "./lessons/older";
import { type Ask, stop, withPython } from "./python";

export interface LessonCell {
  /** Its element's id. */
  id: string;
  source: string;
  /** The name under which an edit of it is saved. */
  slot: string;
  /** The names whose use would take too long here. */
  slow: string[];
  /** Whether it makes sense on a stand-in. */
  fits: boolean;
}

/** tools/site/lesson_pages.py writes it. */
export interface LessonPage {
  kind: "lesson";
  name: string;
  cells: LessonCell[];
  /** For a published model, the course's own that can take its place. */
  standIns: Record<string, string>;
  colab: string | null;
  ownComputer: string;
}

const READY = "Ready. Shift-Enter runs a cell.";
const KEPT = "Your changes were kept. Nothing has run yet.";

/** Unless `now`, Python waits until the reader runs something. */
export function setUp(page: LessonPage, now: boolean): void {
  const cells = page.cells.map(
    (about, i) =>
      new LiveCell(page, about, i + 1, {
        run: () => runTo(i, i),
        edited: refresh,
        restored: () => hasStarted && runTo(i, i),
        useStandIn() {
          standIn.checked = true;
          runTo(cells.length - 1, 0);
        },
      }),
  );
  const status = announcer("wp-status");
  const say = (words: string) => status.replaceChildren(words);
  const runAll = button("Run all", () => runTo(cells.length - 1, 0));
  const runRest = button("Run the rest", () => runTo(cells.length - 1, cells.length - 1));
  const halt = button("Stop", () => {
    stops += 1;
    stop();
  });
  const bar = make("div", "wp wp-bar", runAll, runRest, halt, status);
  const standIn = Object.assign(make("input"), { type: "checkbox" });
  standIn.onchange = () => runTo(cells.length - 1, 0);
  let hasStarted = false;
  let stops = 0;
  let jobs = 0;

  function refresh(): void {
    let [aboveIsDone, afterEdits] = [true, false];
    for (const cell of cells) {
      afterEdits ||= cell.isEdited;
      cell.refresh(aboveIsDone, afterEdits);
      aboveIsDone &&= cell.isDone;
    }
    const hadFocus = [halt, runRest].find((one) => one === document.activeElement);
    halt.hidden = jobs === 0;
    runRest.hidden = jobs > 0 || aboveIsDone || !hasStarted;
    if (hadFocus?.hidden) runAll.focus({ preventScroll: true });
    bar.dataset.busy = String(jobs > 0);
  }

  /** Run one cell, and say whether those after it can go on. */
  async function run(ask: Ask, cell: LiveCell): Promise<boolean> {
    say(`Running cell ${cell.number} of ${cells.length}…`);
    cell.mark("running");
    const source = cell.text;
    const afterEdits = cells.slice(0, cell.number).some(({ isEdited }) => isEdited);
    // What the lesson says of its own code need not hold for the reader's, which is always tried.
    const { slow, fits } = cell.isEdited ? { slow: [], fits: true } : cell.about;
    const reply = await ask({ do: "lesson.run", source, slow, fits });
    cell.show(source, reply, afterEdits);
    refresh();
    if (reply.status === "ok") return true;
    const place = link(`cell ${cell.number}`, `#${cell.about.id}`);
    status.replaceChildren(reply.status === "error" ? "An error in " : "Stopped in ", place);
    return false;
  }

  /** Run the cells from place `first` to place `last`, after any above that have to run too. */
  async function runTo(last: number, first: number): Promise<void> {
    const stopsBefore = stops;
    hasStarted = true;
    jobs += 1;
    refresh();
    try {
      await withPython(say, "Running…", async (ask) => {
        if (stops !== stopsBefore) return say("Stopped.");
        const to = cells.findIndex((cell, i) => i === first || !cell.isDone);
        for (const cell of cells.slice(to + 1)) cell.ran = null;
        const [stand_ins, chosen] = [page.standIns, standIn.checked];
        const { start = 0 } = await ask({ do: "lesson.rewind", to, stand_ins, chosen });
        for (const cell of cells.slice(start, last + 1)) {
          if (stops !== stopsBefore) return say("Stopped.");
          if (!(await run(ask, cell))) return;
        }
        say(READY);
      });
    } catch (error) {
      for (const cell of cells) cell.abandon();
      say(wordsOf(error));
    }
    jobs -= 1;
    refresh();
  }

  find(".wp-launch").after(bar);
  find(".wp-run-here").remove();
  if (Object.keys(page.standIns).length)
    find(".wp-elsewhere").replaceWith(standInOffer(page, standIn));
  showOlderEdits(page, cells, bar);
  refresh();
  say(KEPT);
  if (!now) return;
  runAll.focus();
  runAll.click();
}
