/** The list of all exercises: the student's progress, and the filters. */

import { find, outOf, plural } from "./dom";
import { standing } from "./marks";
import { progressPanel } from "./storage/panel";
import { listen, read, withoutNumber } from "./storage/store";

export function setUp(): void {
  const form = find<HTMLFormElement>(".wp-filters");
  const rows = [...document.querySelectorAll<HTMLElement>("tr[data-exercise]")];
  const shares = new Map<HTMLElement, number>();
  const sum = (among: HTMLElement[], value: (row: HTMLElement) => number) =>
    among.reduce((total, row) => total + value(row), 0);

  function filter(): void {
    const want = Object.fromEntries(new FormData(form));
    for (const row of rows) {
      const { set, level, minutes, interview, state } = row.dataset;
      row.hidden = !(
        (!want.set || want.set === set) &&
        (!want.level || want.level === level) &&
        (!want.minutes || Number(minutes) <= Number(want.minutes)) &&
        (!want.interview || interview === "true") &&
        (!want.unsolved || state !== "right")
      );
    }
    for (const topic of document.querySelectorAll<HTMLElement>(".wp-list tbody"))
      topic.hidden = !topic.querySelector("tr[data-exercise]:not([hidden])");

    const shown = rows.filter((row) => !row.hidden);
    const solved = sum(shown, (row) => Number(row.dataset.state === "right"));
    const points = sum(shown, (row) => (shares.get(row) ?? 0) * Number(row.dataset.points));
    const most = sum(shown, (row) => Number(row.dataset.points));
    const minutes = sum(shown, (row) => Number(row.dataset.minutes));
    const time = minutes < 120 ? `${minutes} minutes` : `${Math.round(minutes / 60)} hours`;
    const stale = sum(shown, (row) => Number(row.dataset.state === "stale"));
    const again = stale
      ? `. Not counted: ${plural(stale, "mark")} out of date. Opening a set checks its marks again.`
      : "";
    find(".wp-summary").textContent = shown.length
      ? `${solved} of ${plural(shown.length, "exercise")} solved · ${outOf(points, most)} · about ${time} in all${again}`
      : "No exercise matches.";
    Object.assign(find("progress", form), { max: most || 1, value: points });
  }

  function show(row: HTMLElement): void {
    const { set = "", exercise, points, checks } = row.dataset;
    const { state, share } = standing(set, read(`${set}/${exercise}`).entry, checks);
    const part = outOf(share * Number(points), Number(points)).replace(/ points?$/, "");
    const words = {
      new: "",
      started: "Started",
      stale: "Out of date",
      wrong: part,
      right: "✓ Solved",
    };
    row.dataset.state = state;
    find(".wp-badge", row).textContent = words[state];
    shares.set(row, share);
  }
  rows.forEach(show);
  listen((id) => {
    const isInItsSet = (row: HTMLElement) =>
      id === null || withoutNumber(id).startsWith(withoutNumber(`${row.dataset.set}/`));
    rows.filter(isInItsSet).forEach(show);
    filter();
  });
  form.before(progressPanel());
  // A link can ask for the interview exercises: practice.html?interview
  if (new URLSearchParams(location.search).has("interview"))
    find<HTMLInputElement>("[name=interview]", form).checked = true;
  form.oninput = filter;
  addEventListener("pageshow", filter); // the browser puts the choices back after "Back"
  form.hidden = false;
  find(".wp-list").classList.add("wp-live");
  filter();
}
