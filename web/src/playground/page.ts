/** The playground: its controls, and what each one starts. tools/site/playground.py describes it. */

import { button, find, make } from "../dom";
import { Chat } from "./chat";
import { field, menu, statusLine } from "./controls";
import { Inspector } from "./inspector";
import { type Part, Parts } from "./parts";
import { Settings } from "./settings";
import { prepare, type Stage } from "./stages";

export interface PlaygroundPage {
  kind: "playground";
  stages: Stage[];
  /** The stage that a visit begins with. */
  first: string;
  /** Prompts by their labels: for the stages that chat, and for the one that continues a text. */
  suggestions: Record<string, string>;
  beginnings: Record<string, string>;
  parts: Part[];
  isWholeModel: boolean;
}

const MOST_CHARACTERS = 2000;

function stagePicker(page: PlaygroundPage, changed: () => void) {
  const pills = page.stages.map((stage, place) => {
    const radio = Object.assign(make("input"), { type: "radio", name: "stage", value: stage.name });
    radio.checked = stage.name === page.first;
    radio.onchange = changed;
    const step = make("small", "", `${place + 1}. ${stage.training}`);
    return make("label", "pg-stage", radio, step, make("b", "", stage.name));
  });
  const group = make("fieldset", "pg-stages", make("legend", "pg-unseen", "Stage"), ...pills);
  const names = page.stages.map(({ name }): [string, string] => [name, name]);
  const second = menu([["", "nothing"], ...names], changed);
  let first = page.first;
  const about = make("p", "pg-about");
  const compare = field("Compare with", second, "pg-inline");

  return {
    element: make("div", "pg-top", group, make("div", "pg-row", about, compare)),
    chosen(): Stage[] {
      const picked = find<HTMLInputElement>(":checked", group).value;
      if (second.value === picked) second.value = first; // the two change places
      first = picked;
      for (const pill of pills) pill.classList.toggle("pg-picked", pill.matches(":has(:checked)"));
      for (const option of second.options) option.disabled = option.value === first;
      const names = [first, second.value];
      const stages = names.flatMap((name) => page.stages.filter((stage) => stage.name === name));
      const lesson = Object.assign(make("a", "", "How it is trained"), { href: stages[0]?.lesson });
      about.replaceChildren(`${stages[0]?.about} `, stages[0]?.lesson ? lesson : "");
      return stages;
    },
  };
}

export function setUp(page: PlaygroundPage): void {
  const status = statusLine();
  const inspector = new Inspector();
  const settings = new Settings(() => chat.again());
  const parts = new Parts(page.parts, page.isWholeModel, () => chat.again());
  const picker = stagePicker(page, pick);
  const chat = new Chat({
    setup: () => ({ sampler: settings.sampler, ...parts.chosen() }),
    parts,
    inspector,
    say: status.say,
    changed: showState,
  });

  const box = Object.assign(make("textarea"), { rows: 1, maxLength: MOST_CHARACTERS });
  box.enterKeyHint = "send";
  const send = button("Send", () => submit(), "wp-primary");
  const stop = button("Stop", () => chat.stop());
  const again = button("Sample again", () => chat.again(true));
  const clear = button("New chat", () => chat.clear());
  const meter = make("progress");
  meter.ariaLabel = "The context in use";
  const used = make("span");
  const context = make("span", "pg-context", meter, used);
  const suggestions = make("div", "pg-suggestions");
  suggestions.role = "group";
  suggestions.ariaLabel = "Start a new chat with a suggested prompt";

  function submit(): void {
    if (box.value.trim()) chat.send(box.value.trim());
    box.value = "";
    box.focus();
  }
  box.onkeydown = (event) => {
    event.stopPropagation(); // or the theme would take "/" for its search box
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    submit();
  };

  function showState(): void {
    const hadFocus = [stop, again, clear].find((one) => one === document.activeElement);
    const last = chat.latest[0];
    stop.hidden = !chat.busy;
    tools.hidden = again.hidden = clear.hidden = !last;
    if (hadFocus?.hidden) (last ? again : box).focus();
    const most = last?.stage.context ?? 1;
    const length = Math.max(0, ...chat.latest.map((reply) => reply.length));
    context.hidden = !length;
    Object.assign(meter, { max: most, value: length });
    used.textContent = `${length} of ${most} tokens`;
    parts.echo(last);
  }

  function pick(): void {
    const stages = picker.chosen();
    const chats = stages.some((stage) => stage.chats);
    box.placeholder = chats ? "Type a message" : "Type the start of a text";
    box.ariaLabel = chats ? "Your message" : "The start of a text";
    const prompts = Object.entries(chats ? page.suggestions : page.beginnings);
    const start = (prompt: string) => {
      chat.clear();
      chat.send(prompt);
    };
    suggestions.replaceChildren(
      ...prompts.map(([label, prompt]) => button(label, () => start(prompt), "pg-chip")),
    );
    chat.stages = stages;
    if (chat.latest.length) chat.again();
    else prepare(stages, status.say);
  }

  const composer = make("div", "pg-composer", box, send);
  const tools = make("div", "wp-buttons pg-tools", again, clear, stop, context);
  const bottom = make(
    "div",
    "pg-bottom",
    suggestions,
    composer,
    tools,
    status.element,
    settings.element,
  );
  find("#pg-chat").append(picker.element, chat.element, bottom, chat.announcements);
  find("#pg-inspector").append(inspector.element);
  find("#pg-parts").append(parts.element);
  for (const panel of document.querySelectorAll<HTMLElement>(".pg")) panel.hidden = false;
  pick();
  showState();

  // An exercise links here with ?try=NAME, to run its answer whether it passed or not.
  const tried = new URLSearchParams(location.search).get("try");
  if (tried && parts.switchIn(tried)) chat.send(Object.values(page.suggestions)[1] ?? "Hello!");
}
