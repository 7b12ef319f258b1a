// The page's versions, newest first.

import { h } from "../dom.js";
import { count, DAY_MS, day, digits, facts, sentence } from "../format.js";
import { captureLink, changeLink } from "./links.js";

const TINTS = 4;
const BRIEF_MS = 7 * DAY_MS;

/** Each distinct text gets a number and a colour, which it keeps if it comes back. An error page has no number. */
export function numbered(versions) {
  const result = [];
  let distinct = 0;
  for (const version of versions) {
    const number = version.flaw ? null : version.same_as ? result[version.same_as - 1].number : ++distinct;
    const tint = number ? `tint-${number % TINTS}` : version.flaw_kind === "redirect" ? "redirect" : "error";
    result.push({ ...version, number, tint, lapses: 0 });
  }
  return withoutBriefLapses(result);
}

/** A busy page has thousands of stray errors. Those within one version are counted there; its lane shows each. */
function withoutBriefLapses(versions) {
  const kept = [];
  for (const version of versions) {
    const place = kept.findLastIndex((other) => other.number);
    const [earlier, ...lapses] = kept.slice(place);
    const isResumed = place >= 0 && earlier.number === version.number && lapses.length > 0;
    if (isResumed && Date.parse(lapses.at(-1).last.time) - Date.parse(lapses[0].first.time) <= BRIEF_MS) {
      kept.length = place + 1;
      earlier.last = version.last;
      earlier.count += version.count;
      earlier.lapses += lapses.reduce((sum, lapse) => sum + lapse.count, 0);
    } else kept.push(version);
  }
  return kept;
}

/** `versions` are numbered. */
export const versionList = (versions, format) =>
  h("ol.version-list", versions.map((version, index) => item(version, index, format)).reverse());

export const wordCounts = ([added, removed]) => [
  h("ins", `+${digits(added)}`),
  " ",
  h("del", `−${digits(removed)}`),
];

function item(version, index, format) {
  const { first, last, previous, flaw, number, changes, lapses } = version;
  const extent = facts(
    day(last.time) !== day(first.time) && `until ${day(last.time)}`,
    count(version.count, "capture"),
    lapses && `${count(lapses, "error or redirect", "errors or redirects")} between`,
  );
  const element = h(
    "li",
    { "data-version": `${index}` },
    h(
      "header",
      captureLink(first),
      number && h("span.meta", `v${number}${version.same_as ? " again" : ""}`),
      changes > 0 && changeLink(previous, first, format, wordCounts(version.words)),
    ),
    flaw && h("p.flaw", sentence(flaw)),
    h("p.meta", extent),
    version.unread_before > 0 &&
      h("p.unread", `${count(version.unread_before, "capture")} before it not read`),
  );
  element.style.setProperty("--tint", `var(--${version.tint})`);
  return element;
}
