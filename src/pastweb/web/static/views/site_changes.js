// What a site lost, gained and reworded between two times.

import { addressOf, follow, latestOf } from "../api.js";
import { button, fill, h } from "../dom.js";
import { bare, count, day, facts, sentence } from "../format.js";
import { changeList } from "../panels/changes.js";
import { reportButton } from "../panels/report.js";
import { wordCounts } from "../panels/versions.js";
import { href, params } from "../router.js";
import { demoHint, errorState, failuresState, loading, moreOf, none, notesList, partial } from "../states.js";
import { onlyLocal, pageAddress, stateBadge, totalsCard } from "./site_parts.js";

const STATES = ["changed", "gone", "moved", "added", "unknown", "unchanged"];
const HEADINGS = { changed: "Changed, the most first", unknown: "Not known" };
const PAGES_AT_FIRST = 10;
const PAGES_AT_ONCE = 50;

/** Gives the function that shows another `state` of the same answer. */
export function showSiteChanges(element, { target, provider, before, after, find, state }, signal) {
  const asked = { target, provider, before, after, find };
  const [summary, status, lists] = [h("div"), h("div"), h("div")];
  const nextSignal = latestOf(signal);
  const report = reportButton("diff", asked, signal);
  let diff;
  const show = () => {
    const hasFocus = summary.contains(document.activeElement);
    fill(summary, totalsCard(diff, STATES, state, { action: report }));
    if (hasFocus) summary.querySelector("[aria-current]")?.focus();
    fill(lists, findings(diff, asked, state, signal));
  };
  const unread = () => diff?.doubts["not read yet"] ?? 0;
  const rest = () => {
    if (!diff) return null;
    const further =
      !diff.totals.is_final && button(unread() ? "Read the rest" : "Try again", () => compare(true));
    if (!unread()) return failuresState(diff.failures, further) ?? further;
    const explanation = "Archives are read at a polite pace, and going on starts from what has been kept.";
    return [
      partial(`${count(unread(), "page")} still to be read`, explanation, further),
      failuresState(diff.failures),
    ];
  };

  /** With `goesOn`, each deadline is followed by another call, for as long as that reads more pages. */
  async function compare(goesOn) {
    const [running, unreadBefore] = [nextSignal(), unread()];
    const waiting = loading(diff ? "Reading more pages…" : `Listing ${target}…`);
    const stop = () => {
      nextSignal();
      fill(status, rest());
    };
    fill(status, h(".going-on", waiting, diff && button("Stop", stop)));
    try {
      const onUpdate = ({ progress }) => progress && fill(waiting.firstChild, sentence(progress));
      diff = await follow("comparison", { ...asked, timeout: diff?.next?.timeout }, running, onUpdate);
    } catch (error) {
      if (running.aborted) return;
      fill(
        status,
        errorState(error, () => compare(goesOn)),
      );
      return;
    }
    show();
    if (goesOn && element.isConnected && unread() && unread() < unreadBefore) compare(true);
    else fill(status, rest());
  }

  fill(element, summary, status, lists);
  compare(false);
  return (values) => {
    if (values.state === state) return;
    state = values.state;
    if (diff) show();
  };
}

function findings(diff, asked, onlyState, signal) {
  const { totals, near_days: nearDays } = diff;
  const near = `captured within ${nearDays} days of either time, or between the two`;
  if (!totals.pages) {
    const all = h("a", { href: href("/site", { url: asked.target }) }, "List its pages and their dates");
    const detail = demoHint() ?? [`No page of ${bare(asked.target)} was ${near}. `, all];
    const nothing = onlyLocal(diff, asked) || (totals.is_final && none("Nothing to compare", detail));
    return [nothing, notesList(diff.notes)];
  }
  const shown = onlyState ? [onlyState] : STATES.filter((state) => totals[state] && state !== "unchanged");
  const section = (state) => {
    const pages = diff.pages.filter((page) => page.state === state);
    const doubts = Object.entries(diff.doubts).map(([doubt, number]) => `${number} ${doubt}`);
    return h(
      "section.group",
      h("h2", HEADINGS[state] ?? sentence(state), h("span.meta", count(pages.length, "page"))),
      state === "unknown" && h("p.meta", facts(...doubts)),
      pageList(pages, onlyState ? PAGES_AT_ONCE : PAGES_AT_FIRST, signal),
    );
  };
  return [
    diff.is_different === false && none("No change in the wording", "Every page has the same words."),
    diff.phrase && !onlyState && phraseSection(diff, signal),
    shown.map(section),
    !onlyState && recurring(diff.recurring),
    notesList(
      [
        `only pages ${near}, are counted`,
        diff.assets && `${count(diff.assets, "image, style or script file")} left out`,
        diff.never_pages &&
          `${count(diff.never_pages, "address", "addresses")} left out: no page at either time`,
        diff.folded && `differences not counted: ${diff.folded}`,
        ...diff.notes,
      ].filter(Boolean),
    ),
  ];
}

function phraseSection({ find, phrase, pages }, signal) {
  const side = (name) =>
    `${count(phrase[name], "time")} on ${count(phrase[`pages_${name}`], "page")} ${name}`;
  const unsearched = phrase.unknown && `${count(phrase.unknown, "page")} could not be searched at both times`;
  const differs = ({ found_before: before, found_after: after }) =>
    before !== null && after !== null && before !== after;
  return h(
    "section.group",
    h(
      "h2",
      { dir: "auto" },
      `“${find}”`,
      phrase.searched > 0 && h("span.meta", facts(side("before"), side("after"))),
    ),
    h("p.meta", facts(`${count(phrase.searched, "page")} searched`, unsearched)),
    pageList(pages.filter(differs), PAGES_AT_FIRST, signal),
  );
}

function recurring(changes) {
  const item = ({ passages, pages }) =>
    h("li", h("p.meta", `On ${count(pages, "page")}`), h(".passages", changeList(passages)));
  return (
    changes.length > 0 &&
    h(
      "section.group",
      h("h2", "Across the site", h("span.meta", "taken as surroundings, and in no total")),
      h("ul.card.pages.compared", changes.map(item)),
    )
  );
}

function pageList(pages, first, signal) {
  const list = h("ul.card.pages.compared");
  const extend = (by) => {
    list.append(...pages.slice(list.childElementCount).slice(0, by).map(pageItem));
    const left = pages.length - list.childElementCount;
    return left > 0 && moreOf(list, `Show more (${left} left)`, signal, () => extend(PAGES_AT_ONCE));
  };
  return pages.length > 0 && [list, extend(first)];
}

function pageItem(page) {
  const { before, after, changes, passages, state } = page;
  const sides = { before: before && addressOf(before), after: after && addressOf(after), format: "article" };
  const only = { gone: sides.before, moved: sides.before, added: sides.after }[state];
  const opened = only || !(before && after) ? { at: only } : sides;
  const address =
    before || after
      ? pageAddress(before ?? after, { ...opened, find: params().find })
      : href("/timeline", { url: page.url });
  const status = state === "gone" && after?.status >= 400 && after.status;
  const remark = facts(
    [before, after].map((capture) => (capture ? day(capture.time) : "no capture")).join(" → "),
    page.moved_to && `now at ${bare(page.moved_to)}`,
    (page.found_before || page.found_after) &&
      `phrase ${page.found_before ?? "?"} → ${page.found_after ?? "?"}`,
    page.doubt,
    page.is_presumed && "from the index alone",
    !status && page.detail,
  );
  const size = changes > 0 && h("p.meta", wordCounts([page.words_added, page.words_removed]), " words");
  const hidden = changes - passages.length;
  return h(
    "li",
    h("div", h("a.address", { href: address }, bare(page.url)), h("p.meta", remark), size),
    !changes && stateBadge(state, status),
    changes > 0 &&
      h(
        ".passages",
        changeList(passages),
        hidden > 0 && h("p.meta", h("a", { href: address }, `${count(hidden, "more change")} on this page`)),
      ),
  );
}
