/** One cell of a running lesson: its editor, and whose output stands under it. */

import { button, find, make, render } from "../dom";
import { type Editor, editor } from "../editor";
import type { LessonCell, LessonPage } from "../lesson";
import type { Reply } from "../protocol";
import { Slot } from "../storage/slot";
import { versionsOf } from "../storage/versions";
import { gapNote, standInNote } from "./notes";

const BADGES = {
  waiting: "",
  running: "Running…",
  ok: "Ran here",
  "stand-in": "Ran here, on the stand-in",
  part: "Ran in part",
  "left-out": "Not run here",
  error: "",
  stopped: "",
};
type State = keyof typeof BADGES;

const STORED = "Stored output, from the lesson as it is written:";
const CHANGED = "Out of date: this cell has changed since it ran.";
const ABOVE = "Out of date: a cell above has changed or run since this one ran.";

export interface Actions {
  run(): void;
  edited(): void;
  /** The reader has put the original code back. */
  restored(): void;
  useStandIn(): void;
}

export class LiveCell {
  readonly slot: Slot;
  readonly frame: HTMLElement;
  /** The code that gave its output, or null once that output no longer holds. */
  ran: string | null = null;
  private state: State = "waiting";
  private readonly root: HTMLElement;
  private readonly code: Editor;
  private readonly stored: HTMLElement | null;
  private readonly badge = make("span", "wp-badge");
  private readonly output = make("div", "wp wp-output");
  private readonly staleNote = make("p", "wp-note wp-stale");
  private readonly storedNote = make("p", "wp-note wp-stored", STORED);
  private hasLiveOutput = false;

  constructor(
    private readonly page: LessonPage,
    readonly about: LessonCell,
    readonly number: number,
    private readonly actions: Actions,
  ) {
    this.root = find(`#${about.id}`);
    this.stored = this.root.querySelector(".cell_output");
    this.slot = new Slot(page.name, about.slot);
    const run = () => {
      // The answer to a prediction stays folded until the reader runs that very cell.
      this.root.querySelector("details[data-result]")?.setAttribute("open", "");
      actions.run();
    };
    this.code = editor({
      label: `Cell ${number}`,
      text: this.text,
      onShiftEnter: run,
      onTyping: (text) => this.slot.write(text === about.source ? null : text),
    });
    const restore = button("Restore the original", () => this.restore(), "wp-quiet");
    const follow = () => {
      this.code.text = this.text;
      restore.hidden = !this.isEdited;
      if (this.isEdited) this.unfold();
    };
    this.slot.watch(follow);
    this.slot.watch(actions.edited);
    const buttons = make("div", "wp-buttons", button("Run", run), this.badge, restore);
    this.frame = make("div", "wp wp-cell", this.code.element, buttons, versionsOf(this.slot));
    find(".cell_input", this.root).replaceWith(this.frame);
    if (this.stored) this.stored.before(this.staleNote, this.output, this.storedNote);
    else this.root.append(this.staleNote, this.output);
    follow();
  }

  get text(): string {
    return this.slot.text ?? this.about.source;
  }

  get isEdited(): boolean {
    return this.text !== this.about.source;
  }

  /** Show code that the lesson hides. */
  unfold(): void {
    this.frame.closest("details")?.setAttribute("open", "");
  }

  private restore(): void {
    this.slot.replace(null, "reset");
    this.code.focus();
    this.actions.restored();
  }

  mark(state: State): void {
    this.state = state;
    this.root.dataset.state = state;
    this.badge.textContent = BADGES[state];
  }

  /** Python has failed, and can no longer vouch for its output. */
  abandon(): void {
    this.ran = null;
    if (this.state === "running") this.mark("stopped");
  }

  /** Show the reply to a run of `source`. `afterEdits`: it or a cell above is not the lesson's. */
  show(source: string, reply: Reply, afterEdits: boolean): void {
    const { status, outputs, gaps = [], ranSome = false, standIn = false } = reply;
    const isWhole = status !== "ok" || gaps.length === 0;
    // Part of the lesson's own output would only repeat the stored one.
    const live = isWhole || afterEdits ? outputs.map(render) : [];
    const notes = standIn && live.length ? [this.standInNote(isWhole)] : [];
    if (gaps.length) {
      const fits = this.about.fits || this.isEdited;
      const accept = fits && gaps.every(({ offer }) => offer) ? this.actions.useStandIn : undefined;
      notes.unshift(gapNote(this.page, { number: this.number, gaps, inPart: ranSome, accept }));
    }
    this.output.replaceChildren(...notes, ...live);
    this.hasLiveOutput = live.length > 0;
    if (this.stored) this.stored.hidden = isWhole;
    this.ran = source;
    if (status !== "ok") this.mark(status);
    else if (isWhole) this.mark(standIn ? "stand-in" : "ok");
    else this.mark(ranSome ? "part" : "left-out");
  }

  private standInNote(canCompare: boolean): HTMLElement {
    const [note, stored] = [standInNote(this.page), this.stored];
    if (!stored || !canCompare) return note;
    const compare = button("Show the stored output too", () => {
      stored.hidden = !stored.hidden;
      this.storedNote.hidden = stored.hidden;
      compare.setAttribute("aria-expanded", String(!stored.hidden));
    });
    compare.setAttribute("aria-expanded", "false");
    note.append(" ", compare);
    return note;
  }

  /** Whether Python has run it to its end, as it now stands. */
  get isDone(): boolean {
    return this.ran === this.text && this.state !== "error" && this.state !== "stopped";
  }

  /** Say what its outputs are worth. `aboveIsDone`: every cell above it is done. */
  refresh(aboveIsDone: boolean, afterEdits: boolean): void {
    const hasChanged = this.ran !== null && this.ran !== this.text;
    const hasRun = this.state !== "waiting" && this.state !== "running";
    const isStale = hasRun && (hasChanged || this.ran === null || !aboveIsDone);
    this.root.toggleAttribute("data-stale", isStale);
    this.badge.textContent = isStale ? "Out of date" : BADGES[this.state];
    this.staleNote.hidden = !(isStale && this.hasLiveOutput);
    this.staleNote.textContent = hasChanged ? CHANGED : ABOVE;
    const needsALabel = afterEdits || this.output.childElementCount > 0;
    this.storedNote.hidden = Boolean(this.stored?.hidden) || !needsALabel;
  }
}
