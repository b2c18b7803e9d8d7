/** What goes under an editor: why its text is not saved, and its earlier versions. */

import { announcer, button, make } from "../dom";
import type { Earlier } from "./entry";
import type { Slot } from "./slot";

function row(slot: Slot, { text, at }: Earlier): HTMLElement {
  const options = { dateStyle: "medium", timeStyle: "short" } as const;
  const when = at ? new Date(at).toLocaleString("en-GB", options) : "No date";
  const use = button("Use this", () => slot.replace(text, "choice"));
  const code = make("pre", "", text ?? "");
  code.tabIndex = 0; // it may scroll
  return make("li", "", make("div", "wp-buttons", make("span", "", when), use), code);
}

/** It keeps itself up to date, and is empty while there is nothing to show. */
export function versionsOf(slot: Slot): HTMLElement {
  const trouble = announcer("wp-trouble", "alert");
  const [summary, list] = [make("summary"), make("ul")];
  const folded = make("details", "", summary, list);
  function show(): void {
    const others = slot.entry.earlier.filter(({ text }) => text !== null && text !== slot.text);
    if (trouble.textContent !== slot.trouble) trouble.textContent = slot.trouble;
    folded.hidden = !others.length;
    summary.textContent = `Other versions (${others.length})`;
    list.replaceChildren(...others.map((old) => row(slot, old)));
  }
  slot.watch(show);
  show();
  return make("div", "wp-versions", trouble, folded);
}
