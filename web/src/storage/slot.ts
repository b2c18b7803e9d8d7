/** How a page saves a piece of work. Whatever is in a slot is in the progress file too. */

import { BLANK, type Entry, type Mark, type Reason, replaced } from "./entry";
import { noteNewWork } from "./safety";
import { ids, listen, read, withoutNumber, write } from "./store";

/** Now, but later than the work that it follows, even if another computer's clock was fast. */
const after = (entry: Entry) => Math.max(Date.now(), entry.at + 1);

export class Slot {
  /** Why it could not be read or saved, in words for the student, or "". */
  trouble: string;
  entry: Entry;
  private readonly id: string;
  private readonly watchers: (() => void)[] = [];

  /**
   * `page` is the page's name, such as "01-softmax". `name` has no slash: it is an exercise's
   * name, or begins with "cell:" or "quiz:".
   */
  constructor(page: string, name: string) {
    this.id = `${page}/${name}`;
    ({ entry: this.entry, trouble: this.trouble } = read(this.id));
    listen((id) => {
      if (id !== null && withoutNumber(id) !== withoutNumber(this.id)) return;
      const { entry, trouble } = read(this.id);
      this.trouble = trouble;
      if (!trouble || entry !== BLANK) this.entry = entry;
      this.tell();
    });
  }

  /** Null until something is saved, and after a reset. */
  get text(): string | null {
    return this.entry.text;
  }

  /** Save what was typed or answered, over what was there. */
  write(text: string | null): void {
    const latest = this.latest();
    const version = { text, at: after(latest), mark: latest.mark };
    if (latest.text === this.text) this.keep({ ...latest, ...version });
    else this.keep(replaced(latest, version, "tab"));
  }

  /** Save something else, and keep what was there among the earlier versions. */
  replace(text: string | null, by: Reason): void {
    const latest = this.latest();
    const mark = latest.earlier.find((old) => old.text === text)?.mark ?? null;
    this.keep(replaced(latest, { text, at: after(latest), mark }, by));
  }

  /** A mark that arrives after its answer has changed is dropped. */
  mark(mark: Mark): void {
    const latest = this.latest();
    if (mark.source === latest.text) this.keep({ ...latest, mark });
  }

  /** Call `changed` after every change: by this page, by another tab, or by an import. */
  watch(changed: () => void): void {
    this.watchers.push(changed);
  }

  /** A tab that was asleep may not have heard yet what another one saved. */
  private latest(): Entry {
    const { entry } = read(this.id);
    return entry.at >= this.entry.at && entry !== BLANK ? entry : this.entry;
  }

  private keep(entry: Entry): void {
    const isNewWork = entry.text !== this.text;
    this.entry = entry;
    this.trouble = write(this.id, entry);
    if (isNewWork) noteNewWork();
    this.tell();
  }

  private tell(): void {
    for (const changed of this.watchers) changed();
  }
}

/** The names that have something saved on a page, such as edits of cells that it no longer has. */
export function namesOn(page: string): string[] {
  const start = `${withoutNumber(page)}/`;
  const here = ids()
    .map(withoutNumber)
    .filter((id) => id.startsWith(start));
  return [...new Set(here.map((id) => id.slice(start.length)))];
}
