/** What the page and the worker say to each other. worked_grader/page/session.py answers. */

export type Request =
  | { do: "begin"; answer: { set: string; name: string; seed: number; failingCase?: number } }
  | { do: "run"; label: string; source: string }
  | { do: "call"; source: string; lend: boolean }
  | { do: "retry"; how: Try; code: { label: string; source: string }[]; skip: string[] }
  | { do: "check"; ran: boolean; explain: boolean; beat?: number; stopped?: string }
  | { do: "open"; set: string; file: ArrayBuffer }
  | { do: "lesson.rewind"; to: number; stand_ins: Record<string, string>; chosen: boolean }
  | { do: "lesson.run"; source: string; slow: string[]; fits: boolean }
  | { do: "playground.load"; stage: string; file: ArrayBuffer }
  | ({ do: "playground.prompt"; stage: string; messages: Message[]; seed: number } & Setup)
  | { do: "playground.token" };

/** The ways to run a whole notebook. */
export type Try = "whole" | "statements";

export interface Message {
  role: "user" | "assistant";
  content: string;
}

/** How the playground's model is to run. */
export interface Setup {
  sampler: Record<string, number>;
  /** The parts that are not the course's: "yours", or the number of a known mistake. */
  choices: Record<string, "yours" | number>;
  /** The student's answers, by set and then by exercise. */
  saved: Record<string, Record<string, { source: string; passed: boolean }>>;
}

export interface Candidate {
  name: string;
  /** What the model gives it, and what it has after the sampling settings. */
  probability: number;
  chance: number;
}

export interface Token {
  /** What it adds to the reply: nothing, if it ends the reply or leaves a character unfinished. */
  text: string;
  ends: boolean;
  candidates: Candidate[];
  /** Its place among the candidates. */
  drawn: number;
  /** By layer, by head, and by earlier token. */
  attention: number[][][];
}

export interface Output {
  kind: "text" | "error" | "html";
  value: string;
}

/** Why a statement of a lesson did not run. worked_grader/page/lessons/gaps.py has the fields. */
export interface Gap {
  why: string;
  offer: boolean;
  cell: number | null;
  name: string | null;
  /** The statement's first and last. */
  lines: [number, number];
}

export interface Reply {
  status: "ok" | "error" | "stopped";
  outputs: Output[];
  /** Python had to be ended, and every name went with it. */
  lost?: boolean;
  /** After "lesson.rewind": the place of the next cell to run. */
  start?: number;
  /** After "lesson.run": the statements that were left out, and whether any other ran. */
  gaps?: Gap[];
  ranSome?: boolean;
  /** After "lesson.run": whether its result rests on a stand-in. */
  standIn?: boolean;
  /** After "check". */
  points?: number;
  failing?: { case: number; call: string };
  /** The answer's code, if calling it had to be stopped. */
  stopped?: string;
  /** After "check" or "call": the earlier exercises that it uses, and if they were the course's. */
  earlier?: string[];
  lent?: boolean;
  /** After "retry": code that had to be stopped. */
  culprit?: string;
  /** After "open". */
  answers?: Record<string, string>;
  leftOut?: number;
  /** After "playground.prompt": the tokens that the model reads, and the turns that did not fit. */
  read?: string[];
  forgotten?: number;
  /** After "playground.token", unless the context is full. */
  token?: Token;
  /** In the playground, the part that failed. */
  part?: string;
}

export type LastWords = Record<"overdue" | "crashed", Reply>;

export type FromWorker =
  | { is: "ready" }
  | { is: "last words"; lastWords: LastWords }
  | { is: "alarm"; seconds: number }
  | { is: "reply"; reply: Reply }
  | { is: "failed"; cause: string };
