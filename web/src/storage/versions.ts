/** What goes under an editor: why its text is not saved, and its earlier versions. */

import { announcer, button, dateAndTime, make } from "../dom";
import type { Earlier } from "./entry";
import type { Slot } from "./slot";

function row({ text, at }: Earlier, choose: (text: string | null) => void): HTMLElement {
  const when = at ? dateAndTime(at) : "No date";
  const use = button("Use this", () => choose(text));
  const code = make("pre", "", text ?? "");
  code.tabIndex = 0; // it may scroll
  return make("li", "", make("div", "wp-buttons", make("span", "", when), use), code);
}

/** It keeps itself up to date, and is empty while there is nothing to show. */
export function versionsOf(slot: Slot): HTMLElement {
  const trouble = announcer("wp-trouble", "alert");
  const [summary, list] = [make("summary"), make("ul")];
  const folded = make("details", "wp-others", summary, list);
  function choose(text: string | null): void {
    slot.replace(text, "choice");
    summary.focus();
  }
  function show(): void {
    const others = slot.entry.earlier.filter(({ text }) => text !== null && text !== slot.text);
    if (trouble.textContent !== slot.trouble) trouble.textContent = slot.trouble;
    folded.hidden = !others.length;
    summary.textContent = `Other versions (${others.length})`;
    list.replaceChildren(...others.map((old) => row(old, choose)));
  }
  slot.watch(show);
  show();
  return make("div", "wp-versions", trouble, folded);
}
