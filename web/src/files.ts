/** Giving the reader a file, and taking one. */

import { announcer, button, make, wordsOf } from "./dom";

const MOST_MB = 20;

export function saveJson(name: string, value: unknown, type = "application/json"): void {
  const link = make("a");
  link.href = URL.createObjectURL(new Blob([`${JSON.stringify(value, null, 1)}\n`], { type }));
  link.download = name;
  link.click();
}

interface Options {
  label: string;
  accept: string;
  /** Completes "FILE was not ...". */
  done: string;
  /** If it throws, it must have changed nothing. */
  take(bytes: ArrayBuffer, name: string, status: HTMLElement): unknown;
}

/** A button that asks for a file, and the line that says what came of it. */
export function fileButton(options: Options): { controls: HTMLElement[]; status: HTMLElement } {
  const { label, accept, done, take } = options;
  const status = announcer("wp-status");
  const chooser = Object.assign(make("input"), { type: "file", accept, hidden: true });
  chooser.onchange = async () => {
    const file = chooser.files?.[0];
    if (!file) return;
    status.classList.remove("wp-trouble");
    status.replaceChildren();
    try {
      if (file.size > MOST_MB * 1e6) throw new Error(`it is over the limit of ${MOST_MB} MB`);
      await take(await file.arrayBuffer(), file.name, status);
    } catch (error) {
      const cause = wordsOf(error).replace(/\.$/, "");
      status.classList.add("wp-trouble");
      status.replaceChildren(`${file.name} was not ${done}: ${cause}. Nothing has changed.`);
    }
    chooser.value = "";
  };
  return { controls: [button(label, () => chooser.click()), chooser], status };
}
