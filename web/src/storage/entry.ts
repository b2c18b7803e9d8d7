/** One piece of work and its earlier versions. docs/formats.md describes the format. */

export const VERSION = 2;

const REASONS = ["reset", "open", "undo", "choice", "import", "tab"] as const;
/** What took the place of an earlier version. */
export type Reason = (typeof REASONS)[number];

/** It counts only while all that it rests on is unchanged: see marks.ts. */
export interface Mark {
  points: number;
  most: number;
  at: number;
  /** The answer that earned it. */
  source: string | null;
  /** The other answers that could affect it, as they were. */
  uses: Record<string, string | null>;
  /** The answers that could not, because each only defined a function that was not used. */
  beside: string[];
  /** A digest of the set's solutions and checks. Version 1 had none. */
  checks: string | null;
}

export interface Version {
  /** Null stands for what the page begins with, which a later release may word differently. */
  text: string | null;
  /** When it was last typed in or chosen, in milliseconds since 1970. Version 1 has 0. */
  at: number;
  mark: Mark | null;
}

export interface Earlier extends Version {
  by: Reason;
}

export interface Entry extends Version {
  /** The last to be replaced comes first. */
  earlier: Earlier[];
}

export const BLANK: Entry = { text: null, at: 0, mark: null, earlier: [] };

/** Put `version` in the place of the entry's own, which becomes an earlier one. */
export function replaced(entry: Entry, { text, at, mark }: Version, by: Reason): Entry {
  if (text === entry.text) return entry;
  const former = { text: entry.text, at: entry.at, mark: entry.mark, by };
  const others = entry.earlier.filter((old) => ![null, text, entry.text].includes(old.text));
  return { text, at, mark, earlier: [former, ...others] };
}

const laterMark = (one: Mark | null, other: Mark | null) =>
  other && (!one || other.at > one.at) ? other : one;

/** Every version of both. The later work is shown, and a blank never takes the place of work. */
export function merged(here: Entry, other: Entry, by: Reason): Entry {
  let entry = here;
  if (other.text === here.text)
    entry = { ...here, at: Math.max(here.at, other.at), mark: laterMark(here.mark, other.mark) };
  else if (other.text !== null && (here.text === null || other.at > here.at))
    entry = replaced(here, other, by);

  // A blank is kept among the earlier versions only for the sake of an undo.
  const earlier = entry.earlier.filter((old) => old.text !== null || old.by !== by);
  const known = new Set([null, entry.text, ...earlier.map((old) => old.text)]);
  for (const { text, at, mark } of [other, ...other.earlier]) {
    if (!known.has(text)) earlier.push({ text, at, mark, by });
    known.add(text);
  }
  return { ...entry, earlier };
}

/** JSON that has not been checked yet. */
// biome-ignore lint/suspicious/noExplicitAny: every field is checked where it is read
export type Unchecked = any;

const isText = (text: unknown) => text === null || typeof text === "string";
const isTime = (at: unknown) => typeof at === "number" && !Number.isNaN(new Date(at).getTime());

function isMark({ points, most, at, source, uses, beside, checks }: Unchecked): boolean {
  const arePoints = [points, most].every(Number.isFinite) && points >= 0 && points <= most;
  const texts = [source, checks, ...Object.values(uses)];
  const areNames = beside.every((name: unknown) => typeof name === "string");
  return arePoints && isTime(at) && texts.every(isText) && areNames;
}

function isVersion({ text, at, mark }: Unchecked): boolean {
  return isText(text) && isTime(at) && (mark === null || isMark(mark));
}

function fromVersion1(record: Unchecked): Unchecked {
  const unknown = { at: 0, uses: {}, beside: [], checks: null };
  function version({ source, mark }: Unchecked): Version {
    return { text: source, at: 0, mark: mark ? { ...mark, ...unknown } : null };
  }
  const { previous } = record;
  const earlier = previous ? [{ ...version(previous), by: previous.by }] : [];
  return { ...version(record), earlier };
}

export function parse(record: Unchecked): Entry | "newer" | "damaged" {
  try {
    if (record.version > VERSION) return "newer";
    if (record.version !== 1 && record.version !== VERSION) return "damaged";
    const { text, at, mark, earlier } = record.version === 1 ? fromVersion1(record) : record;
    const isEarlier = (old: Unchecked) => isVersion(old) && REASONS.includes(old.by);
    const isWhole = isVersion({ text, at, mark }) && earlier.every(isEarlier);
    return isWhole ? { text, at, mark, earlier } : "damaged";
  } catch {
    return "damaged";
  }
}
