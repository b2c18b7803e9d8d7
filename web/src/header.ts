/** The menu under the header's download icon. The theme offers only the page's own source. */

import { find, make } from "./dom";
import { exportProgress } from "./storage/transfer";

const SOURCE = ".btn-download-source-button";

export const sourceAddress = () => find<HTMLAnchorElement>(SOURCE).href;

/** Add a choice at the top of the menu. */
export function offer(label: string, icon: string, press: () => unknown): HTMLElement {
  const picture = make("span", "btn__icon-container", make("i", `fas fa-${icon}`));
  const words = make("span", "btn__text-container", label);
  const choice = make("button", "btn btn-sm dropdown-item", picture, " ", words);
  choice.onclick = () => press();
  const item = make("li", "", choice);
  find(".dropdown-download-buttons .dropdown-menu").prepend(item);
  return item;
}

/** Say what the theme's own choice is, beside one that has the reader's work. */
export function callSource(label: string): void {
  find(`${SOURCE} .btn__text-container`).textContent = label;
}

export function offerProgress(): void {
  offer("All progress (.json)", "box-archive", exportProgress);
}
