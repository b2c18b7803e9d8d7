/** Marks an answer as `worked grade` marks the downloaded notebook: the best of three tries. */

import type { Exercise } from "./answer";
import { onlyDefines, usedBy } from "./marks";
import type { Reply, Try } from "./protocol";
import type { Ask } from "./python";
import type { SetPage } from "./set";
import type { Mark } from "./storage/entry";

/** Every answer at one moment, since the student may type while Python runs. Null is the stub. */
export type Texts = Map<string, string | null>;

const REMARKS: Record<Try, string> = {
  whole: "These points need code from an answer further down. It counts here, as in the download.",
  statements:
    "These points come from a second try, which runs the answers one statement at a time and " +
    "passes over any that fails. The download gets that second try too.",
};

export interface Ran {
  /** Of the answer's own cell. */
  cell: Reply;
  remarks: string[];
}

export interface Marked extends Ran {
  mark: Mark;
  /** Null if the cell took Python down with it. */
  report: Reply | null;
}

export class Examiner {
  private readonly seed = crypto.getRandomValues(new Uint32Array(1))[0] ?? 0;
  /** Code that had to be stopped, and is not run for the sake of other answers. */
  private readonly neverEnding = new Set<string>();

  constructor(private readonly page: SetPage) {}

  /** The notebook's code. A given cell has no name. */
  private cells(texts: Texts): { name: string; label: string; source: string }[] {
    return this.page.code.map((cell) => {
      if (typeof cell === "string") return { name: "", label: "given code", source: cell };
      const { name, stub } = cell;
      return { name, label: `answer ${name}`, source: texts.get(name) ?? stub };
    });
  }

  /** Every run starts from nothing, as grading does, so no mark can rest on code that was deleted. */
  private async begin(ask: Ask, name: string, failingCase?: number): Promise<void> {
    await ask({ do: "begin", answer: { set: this.page.name, name, seed: this.seed, failingCase } });
  }

  /** Run all the code above an answer, and then the answer. */
  async run(ask: Ask, name: string, texts: Texts, failingCase?: number): Promise<Ran> {
    await this.begin(ask, name, failingCase);
    const remarks = [];
    for (const { name: its, label, source } of this.cells(texts)) {
      const whose = its ? `Your code for ${its}` : "The given code";
      if (its !== name && this.neverEnding.has(source)) {
        remarks.push(`${whose} had to be stopped, so it is left out here.`);
        continue;
      }
      const cell = await ask({ do: "run", label, source });
      this.neverEnding[cell.status === "stopped" ? "add" : "delete"](source);
      if (its === name) return { cell, remarks };
      if (cell.status === "stopped") return this.run(ask, name, texts, failingCase);
      if (cell.status === "error") remarks.push(`${whose}, above, raises an error.`);
    }
    throw new Error(`the set has no ${name}`);
  }

  /** Run the whole notebook, and start again without whatever has to be stopped. */
  private async retry(ask: Ask, name: string, texts: Texts, how: Try): Promise<void> {
    await this.begin(ask, name);
    const code = this.cells(texts).map(({ label, source }) => ({ label, source }));
    const { culprit } = await ask({ do: "retry", how, code, skip: [...this.neverEnding] });
    if (culprit === undefined) return;
    this.neverEnding.add(culprit);
    await this.retry(ask, name, texts, how);
  }

  /** What a mark rests on, and whether the later tries could change it. */
  private basis(name: string, texts: Texts, onlyAbove: boolean) {
    const cells = this.cells(texts);
    const place = cells.findIndex((cell) => cell.name === name);
    const seen = onlyAbove ? cells.slice(0, place + 1) : cells;
    const isOther = (cell: { name: string }) => cell.name !== "" && cell.name !== name;
    const others = new Map(seen.filter(isOther).map((cell) => [cell.name, cell.source]));
    const own = seen.filter((cell) => !isOther(cell)).map((cell) => cell.source);
    const used = usedBy(own, others);
    const isSimple =
      cells.every((cell) => !cell.name || onlyDefines(cell.name, cell.source)) &&
      cells.slice(place).every((cell) => !used.has(cell.name));
    const uses = Object.fromEntries([...used].map((one) => [one, texts.get(one) ?? null]));
    return { uses, beside: [...others.keys()].filter((one) => !used.has(one)), isSimple };
  }

  /** With `explain`, the report has a diagnosis, which can take seconds. */
  async mark(
    ask: Ask,
    { name, points: most }: Exercise,
    texts: Texts,
    explain: boolean,
  ): Promise<Marked> {
    const { cell, remarks } = await this.run(ask, name, texts);
    const ran = cell.status === "ok";
    let report = cell.lost ? null : await ask({ do: "check", ran, explain });
    const points = () => report?.points ?? 0;
    const { uses, beside, isSimple } = this.basis(name, texts, points() >= most);

    const tries: Try[] = isSimple ? [] : ["whole", "statements"];
    const stopped = report?.stopped;
    let remark: string[] = [];
    for (const how of tries) {
      if (points() >= most) break;
      await this.retry(ask, name, texts, how);
      const other = await ask({ do: "check", ran: true, explain, beat: points(), stopped });
      if ((other.points ?? 0) <= points()) continue;
      report = other;
      remark = [REMARKS[how]];
    }

    const [source, { checks }] = [texts.get(name) ?? null, this.page];
    const mark: Mark = { points: points(), most, at: Date.now(), source, uses, beside, checks };
    return { cell, remarks: [...remarks, ...remark], mark, report };
  }
}
