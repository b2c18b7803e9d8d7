/** One exercise: its editor, its buttons and what they show. */

import { announcer, button, find, listed, make, outOf, render, wordsOf } from "./dom";
import { type Editor, editor } from "./editor";
import type { Examiner, Ran, Texts } from "./examiner";
import { type Standing, type State, standing } from "./marks";
import type { Output, Reply } from "./protocol";
import { type Ask, warmUp, withPython } from "./python";
import { Slot } from "./storage/slot";
import { versionsOf } from "./storage/versions";

export interface Exercise {
  name: string;
  title: string;
  points: number;
  stub: string;
  /** The call in its docstring. */
  example: string;
  /** Whether the playground's model has this function as one of its parts. */
  isPart: boolean;
}

export interface Surroundings {
  set: string;
  checks: string;
  examiner: Examiner;
  texts(): Texts;
  /** After any change, even of one letter. */
  changed(): void;
  /** After a button was pressed, when the code is worth marking. */
  settled(): void;
}

type Shown = Output | HTMLElement;

const UNDO: Record<string, string> = { reset: "Undo reset", open: "Undo open", undo: "Redo" };

const note = (...words: (string | Node)[]) => make("p", "wp-note", ...words);

function toPlayground(name: string, state: State): HTMLElement[] {
  if (state !== "right" && state !== "wrong") return [];
  const link = make("a", "", "the playground");
  link.href = `../book/playground.html?try=${name}`;
  const words =
    state === "right" ? `Your ${name} now runs the model in ` : "See what this answer does in ";
  return [note(words, link, ".")];
}

/** Whose answers to the earlier exercises were called, if this one calls any. */
function whoseAnswers({ earlier, lent }: Reply, by: "check" | "run" | "replay"): HTMLElement[] {
  if (!earlier?.length) return [];
  const called = `${lent ? "the course's" : "your own"} ${listed(earlier)}`;
  if (by === "replay") return [note(`Like the check, this ran with ${called}.`)];
  if (by === "run") return [note(`Run used ${called}. Check tries the course's first.`)];
  const why = "so that an earlier mistake costs nothing here. Run uses yours";
  return [note(lent ? `This check used ${called}, ${why}.` : `This check used ${called}.`)];
}

export class Answer {
  readonly slot: Slot;
  standing: Standing = { state: "new", share: 0, changed: [] };
  /** The input being tried, and the report that gave it, which stays in view meanwhile. */
  private trying?: { case: number; report: Reply };
  private turn = 0;
  private scratch?: Editor;
  private readonly code: Editor;
  private readonly root: HTMLElement;
  private readonly badge = announcer("wp-badge");
  private readonly stale = make("p", "wp-stale");
  private readonly status = announcer("wp-status");
  private readonly output = make("div", "wp-output");
  private readonly reset = button("Reset", () => this.startAgain(), "wp-quiet");
  private readonly undo = button("", () => this.takeBack(), "wp-quiet");
  private readonly tryIt = button("Try a call", () => this.showScratch(null).focus());

  constructor(
    readonly exercise: Exercise,
    private readonly page: Surroundings,
  ) {
    const { name } = exercise;
    this.slot = new Slot(page.set, name);
    this.code = editor({
      label: `Your answer to ${name}`,
      text: this.source,
      onShiftEnter: () => this.check(),
      onControlEnter: () => this.run(),
      onTyping: (text) => {
        this.slot.write(text === exercise.stub ? null : text);
        warmUp();
      },
    });
    const check = button("Check", () => this.check(), "wp-primary");
    const run = button("Run", () => this.run());
    const head = make("div", "wp-head", make("span", "", "Your answer"), this.badge);
    const buttons = make("div", "wp-buttons", check, run, this.tryIt, this.undo, this.reset);
    this.output.ariaLive = "polite";
    const below = [this.stale, versionsOf(this.slot), this.status, this.output];
    const box = make("div", "wp wp-answer", head, this.code.element, buttons, ...below);
    this.root = find(`[data-exercise="${name}"]`);
    find(".wp-answer-cell", this.root).replaceWith(box);
    this.slot.watch(() => {
      if (this.code.text !== this.source) {
        this.code.text = this.source;
        this.output.replaceChildren();
      }
      page.changed();
    });
  }

  get source(): string {
    return this.slot.text ?? this.exercise.stub;
  }

  get points(): number {
    return this.standing.share * this.exercise.points;
  }

  get isUnmarked(): boolean {
    return this.standing.state === "started" || this.standing.state === "stale";
  }

  get verdict(): string {
    const { state } = this.standing;
    if (state === "new") return "Not started";
    if (state === "stale") return "Out of date";
    if (state === "started")
      return this.slot.entry.mark ? "Changed since its check" : "Not checked";
    return `${state === "right" ? "✓ " : ""}${outOf(this.points, this.exercise.points)}`;
  }

  private startAgain(): void {
    this.slot.replace(null, "reset");
    this.undo.focus();
    this.page.settled();
  }

  takeBack(only?: "open"): void {
    const [last] = this.slot.entry.earlier;
    if (!last || (only && last.by !== only)) return;
    const hadFocus = document.activeElement === this.undo;
    this.slot.replace(last.text, "undo");
    if (hadFocus && this.undo.hidden) this.code.focus();
    if (!only) this.page.settled();
  }

  /** A change to any answer of the set may change this one's standing. */
  show(): void {
    const { text, mark, earlier } = this.slot.entry;
    this.standing = standing(this.page.set, this.slot.entry, this.page.checks);
    this.root.dataset.state = this.standing.state;
    if (this.badge.textContent !== this.verdict) this.badge.textContent = this.verdict;
    this.stale.textContent = "";
    if (mark && this.standing.state === "stale")
      this.stale.textContent = `It had ${outOf(mark.points, mark.most)}, ${this.whyStale}.`;
    this.reset.hidden = text === null;
    const [last] = earlier;
    const nothingToRedo = last?.by === "undo" && last.text === null;
    this.undo.textContent = last && !nothingToRedo ? (UNDO[last.by] ?? "") : "";
    this.undo.hidden = !this.undo.textContent;
  }

  private get whyStale(): string {
    const { changed } = this.standing;
    if (!changed.length) return "with an earlier release of the course";
    return `before your code for ${listed(changed)} changed`;
  }

  /** The second editor, whose code runs after the answer and is no part of it. */
  private showScratch(text: string | null): Editor {
    if (!this.scratch) {
      const label = `Try a call to ${this.exercise.name}`;
      this.scratch = editor({ label, text: this.exercise.example, onShiftEnter: () => this.run() });
      const head = make(
        "div",
        "wp-head",
        "Try a call: it runs after your answer, and is not marked",
      );
      this.code.element.after(head, this.scratch.element);
      this.tryIt.hidden = true;
    }
    if (text !== null) this.scratch.text = text;
    return this.scratch;
  }

  /** Do `job` when Python is free, and show all that comes of it. */
  private async attempt(doing: string, job: (ask: Ask) => Promise<[Ran, Shown[]]>): Promise<void> {
    const say = (words: string) => this.status.replaceChildren(words);
    this.output.ariaBusy = "true";
    const turn = ++this.turn;
    try {
      await withPython(say, doing, async (ask) => {
        if (turn !== this.turn) return; // the button was pressed again
        const [{ cell, remarks }, more] = await job(ask);
        const shown = [...remarks.map((words) => note(words)), ...cell.outputs, ...more];
        this.output.replaceChildren(
          ...shown.map((item) => (item instanceof HTMLElement ? item : render(item))),
        );
        this.page.settled();
      });
    } catch (error) {
      this.output.replaceChildren(render({ kind: "error", value: wordsOf(error) }));
    }
    if (turn !== this.turn) return;
    say("");
    this.output.ariaBusy = "false";
  }

  run(): Promise<void> {
    return this.attempt("Running…", async (ask) => {
      const { examiner, texts } = this.page;
      const ran = await examiner.run(ask, this.exercise.name, texts(), this.trying?.case);
      // A definition alone shows nothing, so then the docstring's example is called.
      if (ran.cell.status !== "ok" || (ran.cell.outputs.length && !this.scratch)) {
        if (ran.cell.lost) return [ran, []];
        return [ran, whoseAnswers(await ask({ do: "call", source: "", lend: false }), "run")];
      }
      const source = this.showScratch(null).text;
      const report = source.includes("failing_input") ? this.trying?.report : undefined;
      const reply = await ask({ do: "call", source, lend: report?.lent ?? false });
      const nothing = note("The call printed nothing, and returned None.");
      const shown = [
        ...(reply.outputs.length ? reply.outputs : [nothing]),
        ...whoseAnswers(reply, report?.lent === undefined ? "run" : "replay"),
        ...(report ? [note("The check that found this input:"), ...report.outputs] : []),
      ];
      return [ran, shown];
    });
  }

  private async mark(ask: Ask, explain: boolean) {
    const marked = await this.page.examiner.mark(ask, this.exercise, this.page.texts(), explain);
    const { source, points: earned } = marked.mark;
    if (source !== null || earned || this.slot.entry.mark) this.slot.mark(marked.mark);
    return marked;
  }

  check(): Promise<void> {
    return this.attempt("Checking…", async (ask) => {
      const marked = await this.mark(ask, true);
      const { report } = marked;
      if (!report) return [marked, []];
      const shown: Shown[] = [...report.outputs, ...whoseAnswers(report, "check")];
      const { failing } = report;
      if (failing) {
        const tryFailing = () => {
          this.trying = { case: failing.case, report };
          this.showScratch(failing.call).focus();
          this.run();
        };
        shown.push(button("Try this input", tryFailing));
      }
      if (this.exercise.isPart)
        shown.push(...toPlayground(this.exercise.name, this.standing.state));
      return [marked, shown];
    });
  }

  /** Bring the mark up to date, with no diagnosis. A report that is no longer true goes. */
  markQuietly(say: (words: string) => void): Promise<void> {
    return withPython(say, `Checking ${this.exercise.name}…`, async (ask) => {
      const [old, why] = [this.slot.entry.mark, this.whyStale];
      const wasStale = this.standing.state === "stale";
      const { mark } = await this.mark(ask, false);
      if (!old || old.points === mark.points) return;
      if (this.output.querySelector(".wp-html")) this.output.replaceChildren();
      const had = `It had ${outOf(old.points, old.most)}, ${why}. Press Check for a report.`;
      if (wasStale) this.output.append(note(`This was checked again. ${had}`));
    });
  }
}
