/** The entries in the browser's storage, each under a key of its own. */

import { BLANK, type Entry, parse, VERSION } from "./entry";

const PREFIX = "worked-transformer/";

const REFUSED = "This browser does not let the site store anything, so your work is not saved.";
const FULL = "This browser's storage is full, so this is not saved.";
const NEWER =
  "A newer release of the course saved this. Reload the page to see it: " +
  "what you type before then is not saved.";
const DAMAGED = "What was saved here was damaged, and could not be read.";
const KEEP = "Use Export progress before you leave this page.";

/** What the browser would not store lives on here until the page is left, and is exported too. */
const unsaved = new Map<string, Entry>();
const listeners = new Set<(id: string | null) => void>();

/** A page's number is only its place in the book, so an entry keeps the key that it began with. */
export const withoutNumber = (id: string) => id.replace(/^\d+-/, "");

function storedIds(): string[] {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  return keys.map((key) => key.slice(PREFIX.length)).sort();
}

function keyOf(id: string): string {
  if (localStorage.getItem(PREFIX + id) !== null) return PREFIX + id;
  return PREFIX + (storedIds().find((other) => withoutNumber(other) === withoutNumber(id)) ?? id);
}

function stored(key: string): Entry | "newer" | "damaged" {
  const text = localStorage.getItem(key);
  try {
    return text === null ? BLANK : parse(JSON.parse(text));
  } catch {
    return "damaged";
  }
}

/** The ids of all the entries: a page, a slash and a name. */
export function ids(): string[] {
  try {
    const isEntry = (id: string) => id.split("/").length === 2;
    return [...new Set([...storedIds().filter(isEntry), ...unsaved.keys()])];
  } catch {
    return [...unsaved.keys()];
  }
}

export function read(id: string): { entry: Entry; trouble: string } {
  try {
    const found = unsaved.get(id) ?? stored(keyOf(id));
    if (typeof found !== "string") return { entry: found, trouble: "" };
    return { entry: BLANK, trouble: found === "newer" ? NEWER : DAMAGED };
  } catch {
    return { entry: BLANK, trouble: `${REFUSED} ${KEEP}` };
  }
}

function put(id: string, entry: Entry): string {
  try {
    const key = keyOf(id);
    const found = stored(key);
    if (found === "newer") return NEWER;
    if (found === "damaged")
      localStorage.setItem(`${key}/damaged`, localStorage.getItem(key) ?? "");
    localStorage.setItem(key, JSON.stringify({ version: VERSION, ...entry }));
    return "";
  } catch (error) {
    return `${(error as Error).name === "QuotaExceededError" ? FULL : REFUSED} ${KEEP}`;
  }
}

/** Returns what went wrong, in words, or "". */
export function write(id: string, entry: Entry): string {
  const trouble = put(id, entry);
  if (trouble) unsaved.set(id, entry);
  else unsaved.delete(id);
  return trouble;
}

/** Hear which entry was changed from elsewhere. Null means that any may have been. */
export function listen(changed: (id: string | null) => void): void {
  listeners.add(changed);
}

function tell(id: string | null): void {
  for (const changed of listeners) changed(id);
}

addEventListener("storage", ({ key }) => tell(key?.slice(PREFIX.length) ?? null));
addEventListener("pageshow", ({ persisted }) => persisted && tell(null));
