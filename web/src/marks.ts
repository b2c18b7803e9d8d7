/** What a mark rests on, and whether it still counts. No Python is needed to tell. */

import type { Entry, Mark } from "./storage/entry";
import { read } from "./storage/store";

export type State = "new" | "started" | "stale" | "wrong" | "right";

export interface Standing {
  state: State;
  /** Of the exercise's points. */
  share: number;
  /** The other answers that have changed under a stale mark. None means that the checks have. */
  changed: string[];
}

/** Whether all that some code does is to define one function, so that only its callers need it. */
export function onlyDefines(name: string, source: string): boolean {
  const [first, ...rest] = source.split("\n").filter((line) => /^\s*[^\s#]/.test(line));
  const isInside = (line: string) => /^[\s)]/.test(line) && !/\bglobal(s)?\b/.test(line);
  return first === undefined || (first.startsWith(`def ${name}(`) && rest.every(isInside));
}

/**
 * Those of `others` that could affect `code`: any that does more than define its function, and any
 * whose name is mentioned, however indirectly. It errs only on the side of too many.
 */
export function usedBy(code: string[], others: Map<string, string>): Set<string> {
  const used = new Set([...others].filter((one) => !onlyDefines(...one)).map(([name]) => name));
  const unread = [...code, ...[...used].map((name) => others.get(name) ?? "")];
  for (const source of unread) {
    for (const word of source.match(/\w+/g) ?? []) {
      if (!others.has(word) || used.has(word)) continue;
      used.add(word);
      unread.push(others.get(word) ?? "");
    }
  }
  return used;
}

function changedUnder({ uses, beside }: Mark, set: string): string[] {
  const now = (name: string) => read(`${set}/${name}`).entry.text;
  const edited = Object.keys(uses).filter((name) => now(name) !== uses[name]);
  const grown = beside.filter((name) => !onlyDefines(name, now(name) ?? ""));
  return [...edited, ...grown];
}

/** Without `checks`, a mark from an earlier release's checks counts too. */
export function standing(set: string, { text, mark }: Entry, checks?: string): Standing {
  const none = { share: 0, changed: [] };
  // A stub can earn points, if another answer defines its function.
  if (text === null && !(mark?.source === null && mark.points)) return { state: "new", ...none };
  if (mark?.source !== text) return { state: "started", ...none };
  const changed = changedUnder(mark, set);
  if (changed.length || (checks && checks !== mark.checks))
    return { state: "stale", share: 0, changed };
  if (mark.points >= mark.most) return { state: "right", share: 1, changed };
  return { state: "wrong", share: mark.points / mark.most, changed };
}
