// A site's archived URLs: when each was seen, and which have gone.

import { addressOf, call } from "../api.js";
import { button, fill, h } from "../dom.js";
import { bare, count, DAY_MS, day, days, facts } from "../format.js";
import { changing, href, restart } from "../router.js";
import { demoHint, failuresState, load, moreOf, none, notesList, partial } from "../states.js";
import { hostOf, onlyLocal, pageAddress, stateBadge, totalsCard } from "./site_parts.js";

const STATES = ["gone", "error", "redirects", "alive", "unknown"];
const FIRST_YEAR = 1996;

export function showSitePages(element, values, signal) {
  const { target, provider, type, from, to, state } = values;
  const first = { target, provider, type, from, to, state, per: "url", limit: 100 };
  const [rows, summary] = [new Rows(state), h("div")];
  let isFinal;

  const summarise = (listing) => {
    isFinal = listing.totals?.is_final;
    return fill(
      summary,
      listing.totals && totalsCard(listing, STATES, state, { unlisted: "unknown" }),
      failuresState(listing.failures, !isFinal && button("Try again", restart)),
    );
  };

  /** What stands under the rows: the way on to the next batch. */
  const ending = ({ next, is_incomplete: isCut }) =>
    next &&
    moreOf(rows.list, isCut ? "Try again for the rest" : "List more pages", signal, () => batch(next));

  async function batch(asked, earlier = []) {
    const listing = await call("snapshots", asked, signal);
    for (const row of earlier) row.remove();
    const added = rows.add(listing);
    // Only the first batch has totals, which an archive that has answered since may have changed.
    if (!(isFinal || listing.next || listing.failures.length))
      call("snapshots", first, signal).then(summarise, () => {});
    // The next batch makes up for an archive that failed on this one, but the last has no next.
    const again = () => moreOf(rows.list, "Try again", signal, () => batch(asked, added));
    return [failuresState(listing.failures), ending(listing) || (listing.failures.length > 0 && again())];
  }

  load(element, `Asking the archives for ${target}…`, signal, async () => {
    const listing = await call("snapshots", first, signal);
    const hasRows = rows.add(listing).length > 0;
    return [
      summarise(listing),
      !hasRows && (onlyLocal(listing, values) || nothing(listing, values)),
      notesList(listing.notes),
      hasRows && [rows.heading, rows.list, ending(listing)],
    ];
  });
}

function nothing({ failures }, { url, target, type, from, to, state }) {
  const filters = facts(type && `type ${type}`, from && `from ${from}`, to && `to ${to}`, state);
  if (filters) {
    const all = h("a", changing({ type: null, from: null, to: null, state: null }), "List all pages");
    const scope = failures.length ? "in the archives that answered" : `under ${bare(target)}`;
    return (failures.length ? partial : none)(`No page matches: ${filters}`, [`None ${scope}. `, all]);
  }
  const host = hostOf(target);
  const others = bare(target) !== `${host}/*` && [
    !url.includes("*") && [h("a", { href: href("/timeline", { url }) }, "Show this page's history"), " · "],
    h("a", changing({ url: host }), `List all of ${host}`),
  ];
  if (failures.length)
    return partial("None in the archives that answered", "Those that failed may hold pages.", others);
  return none(
    `No pages under ${bare(target)}`,
    demoHint() ?? (others || "Every archive asked has answered."),
  );
}

/** One row for each page, on one scale of years, however many batches they come in. */
class Rows {
  list = h("ul.card.pages");
  #byPage = new Map();
  #firstYear = new Date().getUTCFullYear();
  #count = h("span");
  #start = h("span");
  heading = h(
    ".page-row.overline",
    this.#count,
    h("span.years", this.#start, h("span", "now")),
    h("span", "Newest capture"),
  );

  constructor(onlyState) {
    this.onlyState = onlyState;
  }

  /** Gives the rows that are new. A correction takes the place of the row that it corrects. */
  add({ captures, spans, next }) {
    const added = [];
    spans.forEach((span, index) => {
      const [row, earlier] = [pageRow(captures[index], span), this.#byPage.get(span.page_key)];
      this.#byPage.set(span.page_key, row);
      if (this.onlyState && span.state !== this.onlyState) earlier?.remove();
      else if (this.list.contains(earlier ?? null)) earlier.replaceWith(row);
      else added.push(this.list.appendChild(row));
      const year = new Date(span.first_seen).getUTCFullYear();
      this.#firstYear = Math.max(FIRST_YEAR, Math.min(this.#firstYear, year));
    });
    this.list.style.setProperty("--oldest", age(`${this.#firstYear}`));
    this.#start.textContent = this.#firstYear;
    const pages = count(this.list.childElementCount, [this.onlyState, "page"].join(" ").trim());
    this.#count.textContent = next ? `The first ${pages}` : pages;
    return added;
  }
}

const age = (time) => (Date.now() - Date.parse(time)) / DAY_MS;

function pageRow(capture, { state, first_seen: first, last_seen: last, last_good: lastGood, ...span }) {
  const bar = (kind, start, end) => {
    const element = h("i", { "data-state": kind });
    element.style.setProperty("--first", age(start));
    element.style.setProperty("--last", age(end));
    return element;
  };
  const isLost = !["alive", "unknown"].includes(state);
  const copy = isLost && lastGood && pageAddress(capture, { at: addressOf(lastGood) });
  return h(
    "li.page-row",
    h(
      "div",
      h("a.address", { href: pageAddress(capture) }, bare(capture.url)),
      h("p.meta", facts(count(span.count, "capture"), days(first, last))),
    ),
    h(
      ".life",
      bar("unknown", first, last),
      copy && bar("alive", first, lastGood.time),
      bar(state, (isLost && span.since) || first, last),
    ),
    h(
      ".verdict",
      isLost ? stateBadge(state, capture.status) : h("span.meta", capture.type ?? "type unknown"),
      isLost && span.since && h("span.meta", ` by ${day(span.since)}`),
      copy && h("p.meta", h("a", { href: copy }, `Last good copy, ${day(lastGood.time)}`)),
    ),
  );
}
