/** Making elements, and showing what Python sent. */

import type { Output } from "./protocol";

export function make<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className = "",
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

export function find<T extends HTMLElement>(selector: string, within: ParentNode = document): T {
  const element = within.querySelector<T>(selector);
  if (!element) throw new Error(`the page has no ${selector}`);
  return element;
}

export function button(label: string, press: () => unknown, className = ""): HTMLButtonElement {
  const element = make("button", `wp-button ${className}`.trim(), label);
  element.type = "button";
  element.onclick = () => press();
  return element;
}

/** A line that a screen reader reads out when it changes. */
export function announcer(className: string, role: "status" | "alert" = "status"): HTMLElement {
  const element = make("p", className);
  element.setAttribute("role", role);
  return element;
}

export const plural = (count: number, noun: string) => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const outOf = (points: number, most: number) =>
  `${Number(points.toFixed(2))} of ${plural(most, "point")}`;

export const listed = (names: string[]) => new Intl.ListFormat("en-GB").format(names);

export const dateAndTime = (time: number) =>
  new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });

export const wordsOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Only the grader's reports and a lesson's pictures arrive as "html". All else stays text. */
export function render({ kind, value }: Output): HTMLElement {
  if (kind === "html") {
    const box = make("div", "wp-html");
    box.innerHTML = value;
    return box;
  }
  const text = make("pre", `wp-${kind}`, value);
  text.tabIndex = 0; // it may scroll
  return text;
}
