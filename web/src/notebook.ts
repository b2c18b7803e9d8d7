/** A set's notebook, going out with the answers in it and coming back in. */

import type { Answer } from "./answer";
import { button, plural } from "./dom";
import { fileButton, saveJson } from "./files";
import { withPython } from "./python";
import type { SetPage } from "./set";

export interface Notebook {
  cells: { cell_type: string; source: string; metadata: { nbgrader?: { grade_id: string } } }[];
}

/** A link to a section has Jupyter's anchor, and the section's id as its title. */
const NOTEBOOK_LINK = /\]\(([\w./-]+)\.ipynb(?:#\S+ "([\w-]+)")?\)/g;

export function download(page: SetPage, answers: Map<string, Answer>): void {
  const cells = page.notebook.cells.map((cell) => {
    const answer = answers.get(cell.metadata.nbgrader?.grade_id ?? "");
    if (cell.cell_type === "code") return { ...cell, source: answer?.source ?? cell.source };
    // Until the course has an address, its lessons are wherever this page is.
    const linked = (_: string, path: string, section?: string) =>
      `](${new URL(`${path}.html${section ? `#${section}` : ""}`, location.href)})`;
    return { ...cell, source: cell.source.replace(NOTEBOOK_LINK, linked) };
  });
  saveJson(`${page.name}.ipynb`, { ...page.notebook, cells }, "application/x-ipynb+json");
}

/** `changed` is called when answers have been replaced, or put back. */
export function openButton(set: string, answers: Map<string, Answer>, changed: () => void) {
  async function take(file: ArrayBuffer, fileName: string, status: HTMLElement): Promise<void> {
    const say = (words: string) => status.replaceChildren(words);
    const reply = await withPython(say, "Opening…", (ask) => ask({ do: "open", set, file }));
    if (!reply.answers) throw new Error(reply.outputs[0]?.value);
    const taken: Answer[] = [];
    let replaced = 0;
    for (const [name, answer] of answers) {
      const source = reply.answers[name];
      const same = (other: string) => other.trim() === source?.trim();
      if (source === undefined || same(answer.exercise.stub) || same(answer.source)) continue;
      if (answer.slot.text !== null) replaced += 1;
      answer.slot.replace(source, "open");
      taken.push(answer);
    }
    changed();
    if (!taken.length) return say(`${fileName} has no answer that is not here already.`);

    const words = [`Opened ${fileName}, and took ${plural(taken.length, "answer")} from it.`];
    if (reply.leftOut)
      words.push(`It left out ${plural(reply.leftOut, "cell")} that no answer uses.`);
    if (replaced) words.push("What it replaced is below each editor, under Other versions.");
    const undo = () => {
      for (const answer of taken) answer.takeBack("open");
      say("Your answers are as they were.");
      changed();
    };
    status.replaceChildren(`${words.join(" ")} `, button("Undo", undo, "wp-quiet"));
  }
  return fileButton({ label: "Open", accept: ".ipynb", done: "opened", take });
}
