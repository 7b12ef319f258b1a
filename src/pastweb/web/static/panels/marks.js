// Mark words in what is on the page. Where they stand is for the server to say.

import { call } from "../api.js";
import { marked } from "../dom.js";

/** `wanted` is `{find, regex}` for a phrase or `{query}` for a search. A match may run from one element into the next. */
export async function markWords(elements, wanted, signal) {
  if (!wanted.find && !wanted.query) return;
  const text = elements.map((element) => element.textContent).join("\n");
  const { highlights } = await call("highlights", { text: text.toWellFormed(), ...wanted }, signal, "POST");
  let offset = 0;
  for (const element of elements) {
    for (const node of textNodes(element)) {
      const [from, to] = [offset, offset + node.length];
      const ranges = highlights
        .filter(([start, end]) => start < to && end > from)
        .map(([start, end]) => [Math.max(start - from, 0), end - from]);
      if (ranges.length && node.data.trim()) node.replaceWith(...marked(node.data, ranges));
      offset = to;
    }
    offset++;
  }
}

const textNodes = (node) => (node instanceof Text ? [node] : [...node.childNodes].flatMap(textNodes));

/** Once it is on the page. */
export function reveal(mark) {
  if (mark) setTimeout(() => mark.scrollIntoView({ block: "nearest" }));
}
