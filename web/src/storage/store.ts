/** The entries in the browser's storage, each under a key of its own. */

import { BLANK, type Entry, merged, parse, VERSION } from "./entry";

export const PREFIX = "worked-transformer/";

const KEEP = "Before you leave this page, choose All progress under the download icon at the top.";
const REFUSED = `This browser does not let the site store anything, so your work is not saved. ${KEEP}`;
const FULL = `This browser's storage is full, so this is not saved. ${KEEP}`;
const NEWER =
  "A newer release of the course saved this. Reload the page to see it: " +
  "what you type before then is not saved.";
const DAMAGED = "What was saved here was damaged, and could not be read.";

interface Found {
  entry: Entry;
  /** Why it could not be read or saved, in words, or "". */
  trouble: string;
}

/** What the browser would not store lives on here until the page is left, and is exported too. */
const unsaved = new Map<string, Found>();
const listeners = new Set<(id: string | null) => void>();

/** A page's number is only its place in the book, so an entry keeps the key that it began with. */
export const withoutNumber = (id: string) => id.replace(/^\d+-/, "");

/** An entry's id is a page, a slash and a name. */
export const isId = (id: string) => /^[^/]+\/[^/]+$/.test(id);

const isFull = (error: unknown) => (error as Error).name === "QuotaExceededError";

/** Null if the browser forbids storage. */
function storedIds(): string[] | null {
  try {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    return keys
      .map((key) => key.slice(PREFIX.length))
      .filter(isId)
      .sort();
  } catch {
    return null;
  }
}

function keyOf(id: string): string {
  if (localStorage.getItem(PREFIX + id) !== null) return PREFIX + id;
  return PREFIX + (storedIds()?.find((other) => withoutNumber(other) === withoutNumber(id)) ?? id);
}

function stored(key: string): Entry | "newer" | "damaged" {
  const text = localStorage.getItem(key);
  try {
    return text === null ? BLANK : parse(JSON.parse(text));
  } catch {
    return "damaged";
  }
}

export const hasUnsaved = () => unsaved.size > 0;

export function ids(): string[] {
  const saved = (storedIds() ?? []).filter((id) => !unsaved.has(withoutNumber(id)));
  return [...saved, ...unsaved.keys()];
}

export function read(id: string): Found {
  const held = unsaved.get(withoutNumber(id));
  if (held) return held;
  try {
    const found = stored(keyOf(id));
    if (typeof found !== "string") return { entry: found, trouble: "" };
    return { entry: BLANK, trouble: found === "newer" ? NEWER : DAMAGED };
  } catch {
    return { entry: BLANK, trouble: REFUSED };
  }
}

function put(key: string, entry: Entry): string {
  const found = stored(key);
  if (found === "newer") return NEWER;
  if (found === "damaged") localStorage.setItem(`${key}/damaged`, String(localStorage[key]));
  localStorage.setItem(key, JSON.stringify({ version: VERSION, ...entry }));
  return "";
}

/** Returns what went wrong, in words, or "". */
export function write(id: string, entry: Entry): string {
  let trouble: string;
  try {
    trouble = put(keyOf(id), entry);
  } catch (error) {
    trouble = isFull(error) ? FULL : REFUSED;
  }
  if (trouble) unsaved.set(withoutNumber(id), { entry, trouble });
  else unsaved.delete(withoutNumber(id));
  return trouble;
}

function putAllOrNone(entries: Map<string, Entry>): void {
  const before = { ...localStorage };
  try {
    for (const [id, entry] of entries)
      if (put(keyOf(id), entry))
        throw new Error("a newer release has saved work in this browser, so reload the page first");
  } catch (error) {
    const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
    const changed = keys.filter((key) => localStorage[key] !== before[key]);
    for (const key of changed) localStorage.removeItem(key); // first, to make room for the old
    for (const key of changed) if (key in before) localStorage.setItem(key, before[key]);
    throw isFull(error) ? new Error("this browser's storage has no room for it") : error;
  }
  for (const id of entries.keys()) unsaved.delete(withoutNumber(id));
}

/** Save them all, or throw and change nothing. With no storage at all, the page holds them. */
export function writeAll(entries: Map<string, Entry>): "saved" | "held" {
  const hasStorage = storedIds() !== null;
  if (hasStorage) putAllOrNone(entries);
  else for (const [id, entry] of entries) write(id, entry);
  tell(null);
  return hasStorage ? "saved" : "held";
}

/** Hear which entry was changed from elsewhere. Null means that any may have been. */
export function listen(changed: (id: string | null) => void): void {
  listeners.add(changed);
}

function tell(id: string | null): void {
  for (const changed of listeners) changed(id);
}

addEventListener("storage", ({ key }) => {
  if (key === null) return tell(null);
  if (!key.startsWith(PREFIX)) return;
  const id = key.slice(PREFIX.length);
  const [held, theirs] = [unsaved.get(withoutNumber(id)), stored(key)];
  if (held && typeof theirs !== "string") held.entry = merged(held.entry, theirs, "tab");
  tell(id);
});
addEventListener("pageshow", ({ persisted }) => persisted && tell(null));
