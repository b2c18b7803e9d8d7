/** A lesson's quiz. tools/quiz/templates/quiz.html is its markup, which also works without this. */

import { announcer, button, find, make } from "./dom";
import { Slot } from "./storage/slot";

interface Option {
  key: string;
  box: HTMLElement;
  input: HTMLInputElement;
  why: HTMLElement;
  isRight: boolean;
}

function optionOf(box: HTMLElement, answers: HTMLElement): Option {
  const input = find<HTMLInputElement>("input", box);
  const answer = find(`[data-key="${input.value}"]`, answers);
  const isRight = "right" in answer.dataset;
  const verdict = make("b", "", isRight ? "Right. " : "Wrong. ");
  const why = make("p", "wq-why", verdict, find("span", answer).cloneNode(true));
  box.append(why);
  return { key: input.value, box, input, why, isRight };
}

/** What is saved is the keys of the options that were checked, in order, with spaces between. */
class Question {
  readonly slot: Slot;
  private readonly options: Option[];
  private readonly check = button("Check", () => this.answer(), "wp-primary");
  private readonly said = announcer("wq-said");
  private readonly trouble = announcer("wp-trouble", "alert");

  constructor(page: string, box: HTMLElement, quiz: HTMLElement) {
    const answers = find(`.wq-answers [data-name="${box.dataset.name}"]`, quiz);
    const boxes = [...box.querySelectorAll<HTMLElement>(".wq-option")];
    this.options = boxes.map((option) => optionOf(option, answers));
    this.slot = new Slot(page, `quiz:${box.dataset.name}`);
    const section = find(".wq-section", box);
    box.append(make("div", "wp-buttons", this.check, this.said, section), this.trouble);
    for (const { input } of this.options) {
      input.onkeydown = ({ key }) => key !== "Enter" || this.answer();
    }
    this.slot.watch(() => this.show());
    this.show();
  }

  /** A question that has changed has new keys, so an answer to the old one does not count. */
  get tried(): Option[] {
    const keys = this.slot.text?.split(" ") ?? [];
    return keys.flatMap((key) => this.options.filter((option) => option.key === key));
  }

  get isSolved(): boolean {
    return this.tried.some(({ isRight }) => isRight);
  }

  private answer(): void {
    const chosen = this.options.find(({ input }) => input.checked);
    if (this.isSolved) return;
    if (!chosen) {
      this.said.textContent = "Choose an option first.";
      return;
    }
    const tried = new Set([...this.tried, chosen]);
    this.slot.write([...tried].map(({ key }) => key).join(" "));
    // The reason is under the option, so only a screen reader needs it again here.
    this.said.append(make("span", "visually-hidden", ` ${chosen.why.textContent}`));
  }

  private show(): void {
    const { tried, isSolved } = this;
    for (const option of this.options) {
      const { box, input, why, isRight } = option;
      const wasTried = tried.includes(option);
      box.dataset.verdict = !wasTried ? "" : isRight ? "right" : "wrong";
      input.checked = isSolved ? isRight : option === tried.at(-1);
      input.disabled = isSolved && !isRight;
      why.hidden = !wasTried && !isSolved;
    }
    // A button that is really disabled would lose the keyboard's focus.
    this.check.ariaDisabled = String(isSolved);
    const right = tried.length === 1 ? "Right at the first try." : "Right.";
    this.said.textContent = isSolved ? right : tried.length ? "Try again." : "";
    this.trouble.textContent = this.slot.trouble;
  }
}

function setUp(quiz: HTMLElement): void {
  const boxes = [...quiz.querySelectorAll<HTMLElement>(".wq-question")];
  const questions = boxes.map((box) => new Question(quiz.dataset.page ?? "", box, quiz));
  const total = make("p", "wq-total");
  const again = button("Start again", startAgain);

  function startAgain(): void {
    for (const { slot } of questions) if (slot.text !== null) slot.write(null);
    find("input", quiz).focus();
  }

  function showTotal(): void {
    const solved = questions.filter(({ isSolved }) => isSolved);
    const atOnce = solved.filter(({ tried }) => tried.length === 1);
    const count = `${solved.length} of ${questions.length} right`;
    total.textContent = solved.length ? `${count}, ${atOnce.length} at the first try` : count;
    again.hidden = questions.every(({ tried }) => !tried.length);
  }

  for (const { slot } of questions) slot.watch(showTotal);
  showTotal();
  find(".wq-answers", quiz).before(make("div", "wp-buttons", total, again));
  quiz.classList.add("wq-live");
}

setUp(find(".wq"));
