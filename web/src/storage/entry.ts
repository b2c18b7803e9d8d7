/** One piece of work and its earlier versions. docs/formats.md describes the format. */

export const VERSION = 2;

const REASONS = ["reset", "open", "undo", "choice", "import", "tab"] as const;
/** What took the place of an earlier version. */
export type Reason = (typeof REASONS)[number];

export interface Mark {
  points: number;
  most: number;
  /** A digest of all that was marked. Version 1 had none. */
  basis: string | null;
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

/** Every version of both. The later work is shown, and a blank never takes the place of work. */
export function merged(here: Entry, other: Entry, by: Reason): Entry {
  const otherIsShown = other.text !== null && (here.text === null || other.at > here.at);
  let entry = otherIsShown ? replaced(here, other, by) : here;
  if (here.text === other.text) {
    const [first, second] = otherIsShown ? [other, here] : [here, other];
    entry = { ...here, at: first.at, mark: first.mark ?? second.mark };
  }
  const earlier = [...entry.earlier];
  for (const { text, at, mark } of [other, ...other.earlier]) {
    const isKnown = text === entry.text || earlier.some((old) => old.text === text);
    if (text !== null && !isKnown) earlier.push({ text, at, mark, by });
  }
  return { ...entry, earlier };
}

/** JSON that has not been checked yet. */
// biome-ignore lint/suspicious/noExplicitAny: every field is checked where it is read
export type Unchecked = any;

function isMark(mark: Unchecked): boolean {
  if (mark === null) return true;
  const { points, most, basis } = mark;
  const isInRange = Number.isFinite(points) && Number.isFinite(most) && points >= 0 && most > 0;
  return isInRange && points <= most && (basis === null || typeof basis === "string");
}

function isVersion({ text, at, mark }: Unchecked): boolean {
  const isTime = typeof at === "number" && !Number.isNaN(new Date(at).getTime());
  return (text === null || typeof text === "string") && isTime && isMark(mark);
}

function fromVersion1({ source, mark, previous }: Unchecked): Unchecked {
  const version = (text: unknown, old: Unchecked) => {
    const counts = old && old.source === text;
    return {
      text,
      at: 0,
      mark: counts ? { points: old.points, most: old.most, basis: null } : null,
    };
  };
  const earlier = previous ? [{ ...version(previous.source, previous.mark), by: previous.by }] : [];
  return { ...version(source, mark), earlier };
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
