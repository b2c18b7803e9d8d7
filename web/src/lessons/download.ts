/** A lesson's notebook with the reader's edits in it, under the header's download icon. */

import { saveJson } from "../files";
import { callSource, offer, offerProgress, sourceAddress } from "../header";
import type { LessonPage } from "../lesson";
import { editedCells } from "./edits";

interface Cell {
  id: string;
  cell_type: string;
}

/** The stored outputs come from the original code, so they go from the first edit on. */
function withEdits(cells: Cell[], edits: Map<string, string>): Cell[] {
  const first = cells.findIndex((cell) => edits.has(cell.id));
  return cells.map((cell, place) => {
    if (cell.cell_type !== "code" || place < first) return cell;
    const edit = edits.has(cell.id) ? { source: edits.get(cell.id) } : {};
    return { ...cell, ...edit, outputs: [], execution_count: null };
  });
}

export function offerDownloads(page: LessonPage): void {
  async function save(): Promise<void> {
    try {
      const notebook = await (await fetch(sourceAddress())).json();
      const cells = withEdits(notebook.cells, editedCells(page));
      saveJson(`${page.name}.ipynb`, { ...notebook, cells }, "application/x-ipynb+json");
    } catch {
      alert("The notebook could not be downloaded. Check your connection, and try again.");
    }
  }
  offerProgress();
  const choice = offer("With your edits (.ipynb)", "file-pen", save);
  function show(): void {
    choice.hidden = editedCells(page).size === 0;
    callSource(choice.hidden ? ".ipynb" : "The original (.ipynb)");
  }
  // The menu opens for the pointer and for the keyboard.
  for (const event of ["pointerenter", "focusin"])
    choice.closest(".dropdown")?.addEventListener(event, show);
  show();
}
