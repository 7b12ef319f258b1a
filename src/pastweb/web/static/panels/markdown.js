// The few forms of Markdown that `article` uses, as elements. It makes no links and loads no images.

import { h, withPhrase } from "../dom.js";

const BLOCK = /^```.*\n([\s\S]*?)^```|^(#{1,6}) +(.*)|^ *([-*+]|\d+\.) +(.*)|^(\|.*(?:\n\|.*)*)|^(.+)/gm;
const INLINE = /\\([!-/:-@[-`{-~])|\*\*([^*]{1,500})\*\*|\*([^*\s][^*]{0,500})\*|`([^`]{1,500})`/g;

export function fromMarkdown(text, phrase) {
  return [...text.matchAll(BLOCK)].map(([, code, hashes, heading, bullet, item, table, paragraph]) => {
    if (hashes) return h(`h${Math.min(hashes.length + 2, 6)}`, inline(heading, phrase));
    if (bullet) return h("p.item", { "data-bullet": bullet.length > 1 ? bullet : "•" }, inline(item, phrase));
    return paragraph ? h("p", inline(paragraph, phrase)) : h("pre", withPhrase(code ?? table, phrase));
  });
}

function inline(text, phrase) {
  const parts = [];
  let position = 0;
  for (const match of text.matchAll(INLINE)) {
    const [whole, escaped, strong, emphasis, code] = match;
    const tag = strong ? "strong" : emphasis ? "em" : "code";
    parts.push(
      withPhrase(text.slice(position, match.index), phrase),
      escaped ?? h(tag, withPhrase(strong ?? emphasis ?? code, phrase)),
    );
    position = match.index + whole.length;
  }
  return [...parts, withPhrase(text.slice(position), phrase)];
}
