/** A reader's edits of a lesson's cells. Reading them needs neither an editor nor Python. */

import type { LessonPage } from "../lesson";
import { namesOn } from "../storage/slot";
import { listen, read } from "../storage/store";

/**
 * The names under which edits of this lesson are saved. Each is "cell:ID:DIGEST", with the digest
 * of the code that was edited, so an edit never hides a correction that the course makes later.
 */
export const editNames = (page: LessonPage) =>
  namesOn(page.name).filter((name) => name.startsWith("cell:"));

export const cellIdOf = (name: string) => name.split(":")[1];

/** The edits that the page shows, by the ids of their cells in the notebook. */
export function editedCells(page: LessonPage): Map<string, string> {
  const edits = new Map<string, string>();
  for (const { slot } of page.cells) {
    const { text } = read(`${page.name}/${slot}`).entry;
    if (text !== null) edits.set(cellIdOf(slot) ?? "", text);
  }
  return edits;
}

/** Call `found` if the lesson has edits: now, or after an import or a change in another tab. */
export function whenEdited(page: LessonPage, found: () => void): void {
  function look(): void {
    if (editNames(page).some((name) => read(`${page.name}/${name}`).entry.text !== null)) found();
  }
  listen(look);
  look();
}
