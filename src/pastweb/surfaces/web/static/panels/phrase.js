// When a phrase was on the page.

import { h, withPhrase } from "../dom.js";
import { count, duration } from "../format.js";
import { none, partial } from "../states.js";
import { captureLink, changeLink } from "./links.js";

export const phraseFindings = (history) => (history.first_seen ? sightings(history) : notFound(history));

function notFound({ examined, coverage, failures, left_out: leftOut }) {
  const rest = coverage.known ? coverage.known - examined : leftOut;
  if (!rest && !failures.length)
    return none("In no capture", `The phrase is in none of the ${count(examined, "capture")}.`);
  const elsewhere = rest
    ? `It may be in the other ${rest.toLocaleString("en")}.`
    : "It may be in an archive that did not answer.";
  return partial(`Not in the ${count(examined, "capture")} checked`, elsewhere);
}

function sightings({ edges, first_seen: first, last_seen: last, passage, find }) {
  return [
    h(
      "ol.edges",
      !edges[0]?.appeared &&
        h("li", h("h3", "Already there"), h("p", "in the earliest capture checked, ", captureLink(first))),
      edges.map(edgeItem),
      edges.at(-1)?.appeared !== false &&
        h("li", h("h3", "Still there"), h("p", "in the latest capture checked, ", captureLink(last))),
    ),
    passage && h("blockquote", { dir: "auto" }, withPhrase(passage, find)),
  ];
}

function edgeItem({ appeared, before, after, unread, unknown }) {
  const unchecked = unread + unknown;
  const closeness = unchecked ? `${count(unchecked, "capture")} between not checked` : "adjacent captures";
  return h(
    `li.${appeared ? "appeared" : "vanished"}`,
    h("header", h("h3", appeared ? "Appeared" : "Vanished"), changeLink(before, after, "see the edit")),
    h("p", "between ", captureLink(before), " and ", captureLink(after)),
    h("p.meta", `${duration(Date.parse(after.time) - Date.parse(before.time))} apart · ${closeness}`),
  );
}
