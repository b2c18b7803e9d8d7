/** The buttons that export and import all progress, and what they say. */

import { button, dateAndTime, listed, make, plural } from "../dom";
import { fileButton } from "../files";
import { isKept, lastExport, watchSafety } from "./safety";
import { exportProgress, type Imported, importProgress } from "./transfer";

const MOST_NAMED = 6;
const ABOUT = "One file holds your work on all the pages, to keep or to take to another computer.";
const KEPT = "This browser has agreed to keep your work, unless you clear the site's data.";
const NOT_KEPT = "A browser may clear what is saved in it: Safari does after a week with no visit.";

function kindOf(id: string): string {
  if (id.includes("/cell:")) return "edited cell";
  return id.includes("/quiz:") ? "quiz answer" : "answer";
}

function counted(ids: string[]): string {
  const kinds = ids.map(kindOf);
  const count = (kind: string) => plural(kinds.filter((one) => one === kind).length, kind);
  return listed([...new Set(kinds)].sort().map(count));
}

function named(ids: string[]): string {
  const names = ids.map((id) => {
    const [page, name] = id.split("/");
    return kindOf(id) === "answer" ? `${name} in ${page}` : `a cell in ${page}`;
  });
  const more = ids.length > MOST_NAMED ? [`${ids.length - MOST_NAMED} more`] : [];
  return listed([...names.slice(0, MOST_NAMED), ...more]);
}

function report(name: string, { changed, different, isSaved }: Imported): string {
  if (!changed.length) return `${name} has nothing that is not here already.`;
  const words = [`Imported ${name}, and took ${counted(changed)} from it.`];
  const inEditors = different.filter((id) => kindOf(id) !== "quiz answer");
  if (inEditors.length) {
    words.push(`This browser had a different version of ${named(inEditors)}.`);
    words.push("The later one is shown, and the other is below it, under Other versions.");
  }
  if (!isSaved)
    words.push("This browser lets the site store nothing, so it lasts until you leave this page.");
  return words.join(" ");
}

function whenExported(): string {
  const last = lastExport();
  if (!last) return "Never exported from this browser.";
  const since = last.changedSince ? "Your work has changed since" : "No changes since";
  return `Last exported ${dateAndTime(last.at)}. ${since}.`;
}

export function progressPanel(afterImport = () => {}): HTMLElement {
  const { controls, status } = fileButton({
    label: "Import progress",
    accept: ".json",
    done: "imported",
    take(bytes, name) {
      status.replaceChildren(report(name, importProgress(bytes)));
      afterImport();
    },
  });
  function save(): void {
    const unread = exportProgress();
    const words = `The file lacks ${named(unread)}, which this page could not read.`;
    status.classList.toggle("wp-trouble", unread.length > 0);
    status.replaceChildren(unread.length ? words : "");
  }

  const [when, about] = [make("span", "wp-exported"), make("p")];
  async function show(): Promise<void> {
    when.textContent = whenExported();
    about.textContent = `${ABOUT} ${(await isKept()) ? KEPT : NOT_KEPT}`;
  }
  watchSafety(show);
  show();
  const buttons = make("div", "wp-buttons", when, button("Export progress", save), ...controls);
  return make("div", "wp wp-panel wp-transfer", buttons, status, about);
}
