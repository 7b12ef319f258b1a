// The page's versions, newest first.

import { tintOf } from "../chart/band.js";
import { h } from "../dom.js";
import { count, day, facts, sentence } from "../format.js";
import { captureLink, changeLink, lossState, showFindings } from "./findings.js";

export function showVersions(element, asked, signal, onFound) {
  showFindings(element, "Reading captures to find the versions…", asked, signal, (history) => {
    // A later task, so that the list is on the page by then.
    setTimeout(() => signal.aborted || onFound(history));
    const { versions, loss } = history;
    return [h("h2.eyebrow", "Versions"), lossState(loss), h("ol.version-list", versions.map(item).reverse())];
  });
}

function item(version, index, versions) {
  const { first, last, flaw, added, removed } = version;
  const previous = versions.findLast((other, place) => place < index && !other.flaw);
  const lines = added != null && [h("ins", `+${added}`), " ", h("del", `−${removed}`), " "];
  const element = h(
    "li",
    { "data-version": `${index}` },
    h("header", captureLink(first), h("span.meta", `v${index + 1}`), previous && !flaw && changeLink(previous.last, first, lines, "changes")),
    flaw && h("p.flaw", sentence(flaw)),
    h("p.meta", facts(day(last.time) !== day(first.time) && `until ${day(last.time)}`, count(version.count, "capture"), version.same_as && `same as v${version.same_as}`)),
    version.unread_before > 0 && h("p.unread", `${count(version.unread_before, "capture")} not read`),
  );
  element.style.setProperty("--tint", `var(--${tintOf(version, index)})`);
  return element;
}
