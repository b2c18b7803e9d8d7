/** How safe the work is: when it was last exported, and whether the browser will keep it. */

import { hasUnsaved, listen, PREFIX } from "./store";

const KEY = `${PREFIX}exported`;

export interface Exported {
  at: number;
  changedSince: boolean;
}

const watchers: (() => void)[] = [];
/** For a browser that will not store it. */
let held: Exported | null = null;
let hasAsked = false;

function tell(): void {
  for (const changed of watchers) changed();
}

export function lastExport(): Exported | null {
  try {
    return held ?? JSON.parse(localStorage.getItem(KEY) ?? "null");
  } catch {
    return null;
  }
}

function record(exported: Exported): void {
  try {
    localStorage.setItem(KEY, JSON.stringify(exported));
    held = null;
  } catch {
    held = exported;
  }
  tell();
}

export function noteExport(): void {
  record({ at: Date.now(), changedSince: false });
}

/** Firefox puts the request to the reader, so it is made only once there is something to keep. */
export function noteNewWork(): void {
  const last = lastExport();
  if (last && !last.changedSince) record({ ...last, changedSince: true });
  if (hasAsked) return;
  hasAsked = true;
  navigator.storage?.persist().then(tell, tell); // a site with no HTTPS has no navigator.storage
}

export async function isKept(): Promise<boolean> {
  return (await navigator.storage?.persisted().catch(() => false)) ?? false;
}

export function watchSafety(changed: () => void): void {
  watchers.push(changed);
  listen(changed);
}

addEventListener("beforeunload", (event) => {
  if (hasUnsaved() && lastExport()?.changedSince !== false) event.preventDefault();
});
