/** Whose code runs each part of the model: the course's, the student's, or a known mistake. */

import { announcer, button, make, plural } from "../dom";
import { type State, standing } from "../marks";
import type { Setup } from "../protocol";
import { listen, read } from "../storage/store";
import type { Reply } from "./reply";

export interface Part {
  name: string;
  title: string;
  job: string;
  /** Its set's name, and its set's page, which has a number too. */
  set: string;
  page: string;
  /** The exercises above it, whose code its answer may use. */
  earlier: string[];
  mistakes: string[];
}

const YOURS: Record<State, string> = {
  new: "Yours (not written)",
  started: "Yours (not checked)",
  stale: "Yours (out of date)",
  wrong: "Yours (not passed)",
  right: "Yours ✓",
};

const linkTo = (part: Part, words: string) =>
  Object.assign(make("a", "", words), { href: `../exercises/${part.page}.html#${part.name}` });

class Switch {
  readonly element: HTMLElement;
  readonly select: HTMLSelectElement;
  state: State = "new";
  private readonly yours = new Option("", "yours");

  constructor(
    readonly part: Part,
    changed: () => void,
  ) {
    const mistakes = part.mistakes.map(
      (words, number) => new Option(`Mistake: ${words}`, String(number)),
    );
    this.select = make("select", "", new Option("The course's", "course"), this.yours, ...mistakes);
    this.select.ariaLabel = `Whose code runs: ${part.title}`;
    this.select.onchange = changed;
    const link = linkTo(part, part.title);
    link.ariaLabel = `${part.title}: its exercise`;
    const words = make("span", "", link, make("small", "", part.job));
    this.element = make("li", "", words, this.select);
    this.element.dataset.part = part.name;
    this.read();
  }

  /** Look at the saved answer. One that has just passed is switched in, and out if it changes. */
  read(): void {
    const { state } = standing(this.part.page, read(`${this.part.page}/${this.part.name}`).entry);
    const passedOrLost = (state === "right") !== (this.state === "right");
    if (passedOrLost || (state === "new" && this.yours.selected))
      this.select.value = state === "right" ? "yours" : "course";
    this.state = state;
    this.yours.text = YOURS[state];
    this.yours.disabled = state === "new";
  }

  get owner(): "course" | "yours" | "unproven" | "mistake" {
    if (this.select.value === "course") return "course";
    if (this.select.value !== "yours") return "mistake";
    return this.state === "right" ? "yours" : "unproven";
  }
}

export class Parts {
  readonly element: HTMLElement;
  private readonly switches: Switch[];
  private readonly total = announcer("pg-total");
  private readonly meter = make("progress");
  private readonly reply = make("p", "pg-echo");
  private readonly reset = button("Undo my switches", () => this.restore(), "wp-quiet");

  constructor(
    parts: Part[],
    /** An edition may leave out the exercises of some parts. */
    private readonly isWholeModel: boolean,
    private readonly changed: () => void,
  ) {
    this.switches = parts.map((part) => new Switch(part, () => this.update()));
    listen(() => {
      const choices = () => this.switches.map((one) => one.select.value).join();
      const before = choices();
      for (const one of this.switches) one.read();
      if (choices() === before) this.show();
      else this.update();
    });
    this.meter.ariaLabel = "The parts that are yours";
    const head = make("div", "pg-row", this.total, this.meter, this.reset);
    const list = make("ul", "pg-parts", ...this.switches.map((one) => one.element));
    this.element = make("div", "", make("div", "pg-owner", head, this.reply), list);
    this.show();
  }

  chosen(): Pick<Setup, "choices" | "saved"> {
    const { choices, saved }: Pick<Setup, "choices" | "saved"> = { choices: {}, saved: {} };
    for (const { part, select, owner } of this.switches) {
      if (owner === "mistake") choices[part.name] = Number(select.value);
      if (select.value !== "yours") continue;
      const answers = saved[part.set] ?? {};
      for (const name of [...part.earlier, part.name]) {
        const { entry } = read(`${part.page}/${name}`);
        const passed = standing(part.page, entry).state === "right";
        if (entry.text !== null) answers[name] = { source: entry.text, passed };
      }
      saved[part.set] = answers;
      if (part.name in answers) choices[part.name] = "yours";
    }
    return { choices, saved };
  }

  /** A few words for the top of a reply. */
  get summary(): string {
    const yours = this.switches.filter((one) => one.select.value === "yours");
    const mistakes = this.switches.filter((one) => one.owner === "mistake");
    const named = (some: Switch[]) =>
      some.length === 1 ? some[0]?.part.name : `${some.length} parts`;
    const words = [];
    if (this.isAll(yours.length)) words.push("all your own code");
    else if (yours.length)
      words.push(yours.length > 1 ? `${named(yours)} of yours` : `your ${named(yours)}`);
    if (mistakes.length) words.push(`a mistake in ${named(mistakes)}`);
    return words.length ? `with ${words.join(" and ")}` : "";
  }

  /** Whether there is an answer of that name to switch in. */
  switchIn(name: string): boolean {
    const one = this.switches.find(({ part, state }) => part.name === name && state !== "new");
    if (!one) return false;
    one.select.value = "yours";
    this.update();
    return true;
  }

  /** What to offer when a part has failed. */
  remedies(name: string | undefined): Node[] {
    const one = this.switches.find(({ part }) => part.name === name);
    if (!one) return [];
    const switchOut = this.switchOut(`Use the course's ${name}`, [one]);
    return [make("div", "wp-buttons", switchOut, linkTo(one.part, "Open the exercise"))];
  }

  /** What to offer when Python had to be ended, and could not say which part was running. */
  lastResort(): Node[] {
    const others = this.switches.filter((one) => one.owner !== "course");
    if (!others.length) return [];
    return [make("div", "wp-buttons", this.switchOut("Use the course's parts", others))];
  }

  private switchOut(label: string, switches: Switch[]): HTMLElement {
    const element = button(label, () => {
      element.closest<HTMLElement>(".pg-log")?.focus();
      for (const one of switches) one.select.value = "course";
      this.update();
    });
    return element;
  }

  /** The chat may be out of sight from here, so its latest reply is shown again. */
  echo(reply: Reply | undefined): void {
    this.reply.classList.toggle("pg-error", Boolean(reply?.trouble));
    const none = "Send a message above. Each switch below then has it answered again.";
    const who = make("b", "", `${reply?.stage.name}: `);
    if (reply) this.reply.replaceChildren(who, reply.trouble || reply.text);
    else this.reply.replaceChildren(none);
  }

  private isAll(count: number): boolean {
    return this.isWholeModel && count === this.switches.length;
  }

  private restore(): void {
    for (const one of this.switches) one.select.value = one.state === "right" ? "yours" : "course";
    this.switches[0]?.select.focus();
    this.update();
  }

  private update(): void {
    this.show();
    this.changed();
  }

  private show(): void {
    for (const one of this.switches) one.element.dataset.owner = one.owner;
    const all = this.switches.length;
    const yours = this.switches.filter((one) => one.select.value === "yours").length;
    const some = `${yours} of ${plural(all, "part")} ${yours === 1 ? "is" : "are"} yours`;
    const words = this.isAll(yours) ? "The model is all your own" : some;
    if (this.total.textContent !== words) this.total.textContent = words;
    Object.assign(this.meter, { max: all, value: yours });
    const usual = (one: Switch) => one.owner === (one.state === "right" ? "yours" : "course");
    this.reset.hidden = this.switches.every(usual);
  }
}
