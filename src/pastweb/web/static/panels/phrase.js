// When a phrase, or each match of a pattern, was on the page.

import { h, marked } from "../dom.js";
import { apart, count, digits } from "../format.js";
import { none, partial } from "../states.js";
import { captureLink, changeLink } from "./links.js";

export function phraseFindings(history, caveats, download) {
  const matches = history.matches.length > 0 && h("ol.matches", history.matches.map(matchItem));
  return [matches || (history.first_seen ? changes : notFound)(history), caveats, h(".actions", download)];
}

function notFound({ regex, examined, coverage, failures, left_out: leftOut }) {
  if (regex) return partial("No match", "There is none in the captures that could be checked.");
  const rest = coverage.known - examined + leftOut;
  if (!examined) return partial("No capture could be checked", "Nothing can be said about these words.");
  if (!rest && !failures.length && coverage.is_listed)
    return none("In no capture", `It is in none of the ${count(examined, "capture")}.`);
  const elsewhere = rest
    ? `It may be in the other ${digits(rest)}.`
    : `It may be in ${failures.length ? "an archive that did not answer" : "captures that could not be listed"}.`;
  return partial(`Not in the ${count(examined, "capture")} checked`, elsewhere);
}

function matchItem({ text, first, last, is_continuous: isContinuous }) {
  const dates = first.time === last.time ? ["on "] : ["from ", captureLink(first), " to "];
  return h(
    "li",
    h("blockquote", { dir: "auto" }, text),
    h("p", dates, captureLink(last), !isContinuous && ", and absent at times between"),
  );
}

function changes({ edges, first_seen: first, last_seen: last, passage, highlights, loss, failures }) {
  return [
    h(
      "ol.edges",
      !edges[0]?.appeared &&
        h("li", h("h3", "Already there"), h("p", "in the earliest capture checked, ", captureLink(first))),
      edges.map((edge) => edgeItem(edge, failures)),
      edges.at(-1)?.appeared !== false && lastSeenItem(last, loss),
    ),
    passage && h("blockquote", { dir: "auto" }, marked(passage, highlights)),
  ];
}

function lastSeenItem(last, loss) {
  if (!loss)
    return h("li", h("h3", "Still there"), h("p", "in the latest capture checked, ", captureLink(last)));
  const after = loss.may_be_passing ? "later captures do not show the page" : "the page was gone after";
  return h("li", h("h3", "Last seen"), h("p", "on ", captureLink(last), `; ${after}`));
}

function edgeItem({ appeared, before, after, unread, unknown, is_listed: isListed }, failures) {
  const unchecked = unread + unknown;
  const adjacent = failures.length ? "adjacent in the archives that answered" : "adjacent captures";
  const known = unchecked ? `${count(unchecked, "capture")} between not checked` : adjacent;
  const closeness = isListed ? known : "captures that are not listed may lie between";
  return h(
    `li.${appeared ? "appeared" : "vanished"}`,
    h(
      "header",
      h("h3", appeared ? "Appeared" : "Vanished"),
      changeLink(before, after, "text", "See the edit"),
    ),
    h("p", "between ", captureLink(before), " and ", captureLink(after)),
    h("p.meta", `${apart(before, after)} · ${closeness}`),
  );
}
