// What changed in the page's wording, and when: newest first.

import { h } from "../dom.js";
import { apart, count, day, facts, sentence } from "../format.js";
import { changing, tabLink } from "../router.js";
import { partial } from "../states.js";
import { changeList, stepper } from "./changes.js";
import { captureLink, changeLink } from "./links.js";
import { numbered, wordCounts } from "./versions.js";

/** `caveats` say how much was read, which bounds all that the changelog claims. */
export function changelog({ versions, loss, coverage, folded, format }, caveats, download) {
  const isAll = format === "text";
  const entries = numbered(versions)
    .map((version) => entry(version, format))
    .reverse();
  const why = coverage.known
    ? "The captures that were read are cut short, or are built by scripts, so their text is unknown."
    : "None of the captures can be used for a history.";
  return [
    h(
      ".toolbar",
      h(
        "nav.segments",
        { "aria-label": "What counts" },
        tabLink("Wording", { versions: null }, !isAll, "The page's own words"),
        tabLink("All text", { versions: "text" }, isAll, "Menus, footers and counters too"),
      ),
      h(".actions", stepper(entries, "entry", "entries"), download),
    ),
    loss && lossState(loss),
    caveats,
    folded && foldedNote(folded, { versions: "text" }),
    entries.length ? h("ol.changelog", entries) : partial("No version can be told", why),
  ];
}

/** `changes` lead to the view that shows them. */
export const foldedNote = (folded, changes) =>
  h("p.meta.folded", `Differences not counted: ${folded}. `, h("a", changing(changes), "Show them"));

function lossState({ flaw, first, last_good: lastGood }) {
  const dates = [
    lastGood && ["Last seen good on ", captureLink(lastGood), ". "],
    "First seen lost on ",
    captureLink(first),
    ".",
  ];
  return h(".loss", h("h3", "The newest capture is not the page"), h("p", `${sentence(flaw)}. `, dates));
}

function entry(version, format) {
  const { first, last, previous, flaw, number, passages, changes } = version;
  const compare = (label) => changeLink(previous, first, format, label);
  const isChange = !flaw && previous && (changes > 0 || !version.same_as);
  const when = isChange && [
    "Changed between ",
    captureLink(previous),
    " and ",
    captureLink(first),
    ` · ${apart(previous, first)}`,
  ];
  const seen = [
    `Seen in ${count(version.count, "capture")}`,
    day(last.time) !== day(first.time) && [", until ", captureLink(last)],
  ];
  const unread = version.unread_before > 0 && `${count(version.unread_before, "capture")} before it not read`;
  const name = number && `Version ${number}${version.same_as ? " again" : ""}`;
  const element = h(
    "li",
    h(
      "header",
      h("h3", captureLink(first)),
      h("span.meta", facts(name, number && !previous && "the earliest that was read")),
      changes > 0 && h("span.meta", wordCounts(version.words), " words"),
      isChange && compare("Side by side"),
    ),
    flaw && h("p.flaw", sentence(flaw)),
    h("p.meta.when", when || seen, unread && [" · ", h("span.unread", unread)]),
    changeList(passages),
    changes > passages.length && h("p.rest", compare(`Show all ${count(changes, "change")}`)),
  );
  element.style.setProperty("--tint", `var(--${version.tint})`);
  return element;
}
