/** Loads what this page needs, and no more. tools/site/practice_pages.py writes its description. */

import { button, find } from "./dom";
import type { LessonPage } from "./lesson";
import { offerDownloads } from "./lessons/download";
import { whenEdited } from "./lessons/edits";
import type { PlaygroundPage } from "./playground/page";
import type { SetPage } from "./set";

type Page = SetPage | LessonPage | PlaygroundPage | { kind: "list" };

const page: Page = JSON.parse(find("#wp-page").textContent);

const notLoaded = () => {
  find(".wp-not-loaded").hidden = false;
};

if (page.kind === "set") import("./set").then(({ setUp }) => setUp(page), notLoaded);
if (page.kind === "list") import("./progress").then(({ setUp }) => setUp(), notLoaded);
if (page.kind === "playground")
  import("./playground/page").then(({ setUp }) => setUp(page), notLoaded);
if (page.kind === "lesson") {
  let isOpen = false;
  const open = (runNow: boolean) => {
    if (!isOpen) import("./lesson").then(({ setUp }) => setUp(page, runNow), notLoaded);
    isOpen = true;
  };
  const runHere = button("Run here", () => open(true), "wp-primary wp-run-here");
  find(".wp-launch").prepend(runHere);
  whenEdited(page, () => open(false));
  offerDownloads(page);
}
