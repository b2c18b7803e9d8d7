/** The progress file, which holds every entry. docs/formats.md describes the format. */

import { saveJson } from "../files";
import { BLANK, type Entry, merged, parse, type Unchecked, VERSION } from "./entry";
import { noteExport, noteNewWork } from "./safety";
import { ids, isId, read, withoutNumber, writeAll } from "./store";

const FORMAT = "worked-transformer progress";
const FILE_VERSION = 1;
/** Several times what the whole course has. */
const MOST_ENTRIES = 5000;

const NOT_OURS = "it is not a progress file. Choose the file that Export progress gave you";
const NEWER = "a newer release of the course wrote it, so reload the page and try again";

/** Returns the ids that could not be read, and so are not in the file. */
export function exportProgress(): string[] {
  const entries: Record<string, unknown> = {};
  const unread = [];
  for (const id of ids()) {
    const { entry } = read(id);
    if (entry === BLANK) unread.push(id);
    else entries[id] = { version: VERSION, ...entry };
  }
  const now = new Date();
  const file = { format: FORMAT, version: FILE_VERSION, exported: now.toISOString(), entries };
  const day = now.toLocaleDateString("sv"); // Swedish writes 2026-01-31
  saveJson(`worked-transformer-progress-${day}.json`, file);
  noteExport();
  return unread;
}

function jsonIn(bytes: ArrayBuffer): Unchecked {
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new Error("it is not text in UTF-8. Choose the file just as Export progress gave it");
  }
  if (!text.trim()) throw new Error("it is empty");
  try {
    return JSON.parse(text);
  } catch {
    throw new Error(text.includes(FORMAT) ? "it is damaged or cut short" : NOT_OURS);
  }
}

function entriesIn(bytes: ArrayBuffer): [string, Entry][] {
  const file = jsonIn(bytes);
  if (file?.cells) throw new Error("it is a notebook. Use Open, on the page of its exercises");
  if (file?.format !== FORMAT) throw new Error(NOT_OURS);
  if (file.version > FILE_VERSION) throw new Error(NEWER);
  if (file.version !== FILE_VERSION || !file.entries || typeof file.entries !== "object")
    throw new Error("it is damaged: its version or its entries are missing");
  const records = Object.entries(file.entries);
  if (records.length > MOST_ENTRIES)
    throw new Error(`it is over the limit of ${MOST_ENTRIES.toLocaleString("en")} entries`);
  return records.map(([id, record]) => {
    const entry = isId(id) ? parse(record) : "damaged";
    if (entry === "newer") throw new Error(NEWER);
    if (entry === "damaged") throw new Error(`it is damaged, at ${id.slice(0, 80)}`);
    return [id, entry];
  });
}

export interface Imported {
  /** The ids to which the file added something. */
  changed: string[];
  /** Those among them for which the file and this browser showed different work. */
  different: string[];
  isSaved: boolean;
}

/** Merge the file with what is here. If it throws, nothing has changed. */
export function importProgress(bytes: ArrayBuffer): Imported {
  const changes = new Map<string, Entry>();
  const different = new Set<string>();
  const firstIds = new Map<string, string>();
  for (const [written, theirs] of entriesIn(bytes)) {
    // The file may have one page under two numbers.
    const id = firstIds.get(withoutNumber(written)) ?? written;
    firstIds.set(withoutNumber(written), id);
    const here = changes.get(id) ?? read(id).entry;
    const both = merged(here, theirs, "import");
    if (JSON.stringify(both) === JSON.stringify(here)) continue;
    changes.set(id, both);
    if (here.text !== null && theirs.text !== null && here.text !== theirs.text) different.add(id);
  }
  const isSaved = writeAll(changes) === "saved";
  if (changes.size) noteNewWork();
  return { changed: [...changes.keys()], different: [...different], isSaved };
}
