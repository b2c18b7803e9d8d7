/** The search page. */

import { find, make, plural } from "./dom";
import { excerpt } from "./search/excerpt";
import { type Answer, Finder, type Hit } from "./search/finder";

const MOST = 30;

function result(hit: Hit): HTMLElement {
  const { address, heading, page } = hit.section;
  const link = make("a", "", heading);
  link.href = address;
  const where = make("small", "", page === heading ? "" : page);
  return make("li", "", link, where, make("p", "", ...excerpt(hit)));
}

function summary(typed: string, { query, hits, partly }: Answer): string {
  if (!typed.trim()) return "";
  if (!hits.length) return "Found no section. Try fewer words, or look in the glossary.";
  const corrected = query.toLowerCase() === typed.toLowerCase() ? "" : `Searched for “${query}”. `;
  const some = partly ? " with only some of these words" : "";
  const more = hits.length > MOST ? `, and these are the best ${MOST}` : "";
  return `${corrected}Found ${plural(hits.length, "section")}${some}${more}.`;
}

const box = find<HTMLInputElement>("#find input");
const status = find("#find [role=status]");

async function start() {
  status.textContent = "Loading…";
  const finder = new Finder(await (await fetch("sections.json")).json());

  box.oninput = () => {
    const typed = box.value.slice(0, 200);
    const answer = finder.find(typed);
    find("#find ol").replaceChildren(...answer.hits.slice(0, MOST).map(result));
    status.textContent = summary(typed, answer);
    history.replaceState(null, "", `?${new URLSearchParams({ q: typed })}`);
  };
  box.dispatchEvent(new Event("input"));
}

box.value = new URLSearchParams(location.search).get("q") ?? "";
box.focus();
start().catch(() => {
  status.textContent = "The list of sections did not load. Reload this page.";
});
