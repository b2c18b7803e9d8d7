/** Edits of code that the course has since changed or removed. They are shown, and never run. */

import { button, make } from "../dom";
import type { LessonPage } from "../lesson";
import { Slot } from "../storage/slot";
import { listen } from "../storage/store";
import type { LiveCell } from "./cell";
import { cellIdOf, editNames } from "./edits";

const CHANGED =
  "The course has changed this cell since you edited it. Its new code is above, and your edit is here.";
const REMOVED = "You edited a cell that this lesson no longer has. Your edit is here.";

function olderEdit(old: Slot, cell: LiveCell | undefined): HTMLElement {
  const code = make("pre");
  code.tabIndex = 0; // it may scroll
  const discard = () => old.replace(null, "reset");
  const buttons = make("div", "wp-buttons", button("Discard", discard, "wp-quiet"));
  if (cell) {
    const use = () => {
      cell.slot.replace(old.text, "choice");
      if (!cell.slot.trouble) discard();
    };
    buttons.prepend(button("Use my edit", use));
  }
  const words = make("p", "", cell ? CHANGED : REMOVED);
  const box = make("div", "wp wp-panel wp-older", words, code, buttons);
  function show(): void {
    box.hidden = old.text === null;
    code.textContent = old.text;
  }
  old.watch(show);
  show();
  return box;
}

/** Each goes under its cell, or after `top` if the cell is gone. */
export function showOlderEdits(page: LessonPage, cells: LiveCell[], top: HTMLElement): void {
  const shown = new Set(page.cells.map(({ slot }) => slot));
  function look(): void {
    for (const name of editNames(page).filter((name) => !shown.has(name))) {
      shown.add(name);
      const old = new Slot(page.name, name);
      const cell = cells.find(({ about }) => cellIdOf(about.slot) === cellIdOf(name));
      (cell?.frame ?? top).after(olderEdit(old, cell));
      if (old.text !== null) cell?.unfold();
    }
  }
  listen(look);
  look();
}
