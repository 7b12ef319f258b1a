// Changed passages, as the server has marked them, and the buttons that step through changes.

import { h, signButton } from "../dom.js";
import { count, sentence } from "../format.js";

const TAGS = { removed: "del", added: "ins" };

export const runsOf = (runs) => runs.map(([kind, text]) => (TAGS[kind] ? h(TAGS[kind], text) : text));

/** Each passage as `layOut` sets it, under the page's own headings. */
export function underHeadings(passages, layOut) {
  return passages.map((passage, index) => [
    passage.section &&
      passage.section !== passages[index - 1]?.section &&
      h("h4.section", { dir: "auto" }, passage.section),
    layOut(passage),
  ]);
}

export function changeList(passages) {
  return underHeadings(passages, (passage) => [
    moveOf(passage),
    passage.runs.length > 0 && h("p.redline", { dir: "auto" }, runsOf(passage.runs)),
  ]);
}

export const moveOf = ({ move }) => move && h("p.move", { dir: "auto" }, sentence(move));

export function stepper(items, noun, plural) {
  if (items.length < 2) return null;
  const position = h("span.meta.position", { "aria-live": "polite" }, count(items.length, noun, plural));
  let current = null;
  const step = (by) => {
    items[current]?.classList.remove("current");
    current = ((current ?? (by > 0 ? -1 : 0)) + by + items.length) % items.length;
    items[current].classList.add("current");
    items[current].scrollIntoView({ block: "start" });
    position.textContent = `${current + 1} of ${items.length}`;
  };
  const control = (arrow, name, by, key) => signButton(arrow, `${name} ${noun}`, key, () => step(by));
  return [position, h(".segments", control("↑", "Previous", -1, "p"), control("↓", "Next", 1, "n"))];
}
