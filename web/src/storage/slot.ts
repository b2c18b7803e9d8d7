/** How a page saves a piece of work. Whatever is in a slot is in the progress file too. */

import { type Entry, type Mark, type Reason, replaced, type Version } from "./entry";
import { ids, listen, read, withoutNumber, write } from "./store";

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
      if (!trouble) this.entry = entry;
      this.tell();
    });
  }

  /** Null until something is saved, and after a reset. */
  get text(): string | null {
    return this.entry.text;
  }

  /** Save what was typed or answered, over what was there. */
  write(text: string | null): void {
    this.keep({ ...this.entry, text, at: Date.now() });
  }

  /** Save something else, and keep what was there among the earlier versions. */
  replace(text: string | null, by: Reason): void {
    const mark = this.entry.earlier.find((old) => old.text === text)?.mark ?? null;
    const version: Version = { text, at: Date.now(), mark };
    this.keep(replaced(this.entry, version, by));
  }

  mark(mark: Mark): void {
    this.keep({ ...this.entry, mark });
  }

  /** Call `changed` after every change: by this page, by another tab, or by an import. */
  watch(changed: () => void): void {
    this.watchers.push(changed);
  }

  private keep(entry: Entry): void {
    this.entry = entry;
    this.trouble = write(this.id, entry);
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
