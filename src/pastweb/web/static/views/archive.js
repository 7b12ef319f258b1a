// The local archive: search it, browse it, and read an entry.

import { call, latestOf } from "../api.js";
import { dateFields, field, form, h, marked, searchBar } from "../dom.js";
import { bare, count, day, digits, facts } from "../format.js";
import { showReader } from "../panels/reader.js";
import { changing, go, href } from "../router.js";
import { load, moreOf, none, notesList, partial } from "../states.js";

const BATCH = 100;
const KINDS = { fetch: "Fetched", search: "Web search", capture: "Archived", request: "Browser request" };

export function archiveView(values, signal) {
  const { q, site, from, to } = values;
  const results = h("section.results");
  const panel = h(".card.panel");
  const close = h("a.button", { ...changing({ id: null, format: null }), "data-key": "Escape" }, "Close");
  const reader = h(
    "section.reader",
    { "aria-label": "Entry", tabindex: -1 },
    h("header", h("span.meta", "Esc returns to the list"), close),
    panel,
  );
  const columns = h(".columns", results);
  const element = h(
    ".view",
    h("h1", "My archive"),
    h("p.intro", "Everything that you and your agents have read, kept on this machine."),
    form(
      ".query",
      (given) => go(href("/archive", given), { isFresh: true }),
      searchBar("q", q, "Words to search for", 'words, "a phrase", -not', "Search"),
      h(".fields", dateFields(from, to), field("site", site, "Site", "example.com")),
    ),
    columns,
  );
  const nextSignal = latestOf(signal);
  let openId;
  const markOpen = () => {
    for (const link of results.querySelectorAll("[data-id]"))
      link.ariaCurrent = link.dataset.id === openId ? "true" : null;
  };
  const actions = ({ url }) =>
    /^https?:/.test(url) &&
    h("a.button", { href: href("/timeline", { url: openId }) }, "Show on the timeline");
  const update = ({ id, format = "text" }) => {
    const [left, reading] = [results.querySelector("[aria-current]"), nextSignal()];
    openId = id;
    markOpen();
    if (!id) {
      reader.remove();
      return left?.focus();
    }
    columns.append(reader);
    results.querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    reader.focus({ preventScroll: true });
    showReader(panel, { command: "read", address: id, format, wanted: { query: q }, actions }, reading);
  };
  const filters = { site, date_from: from, date_to: to };
  const produce = () => (q ? hits({ query: q, ...filters }, signal) : entries(filters, signal));
  load(results, q ? "Searching…" : "Opening the archive…", signal, produce).then(markOpen);
  // The reader can take the focus only once the view is on the page.
  queueMicrotask(() => update(values));
  return { title: q ?? "My archive", element, keys: ["q", "site", "from", "to"], update };
}

async function hits(asked, signal) {
  const found = await call("search", { ...asked, max: BATCH }, signal);
  const searched = count(found.searched, "entry", "entries");
  return [
    damageState(found.damage),
    notesList(found.notes),
    found.total
      ? [h("h2.overline", `${count(found.total, "page")} among ${searched}`), paged("search", found, signal)]
      : none("No page has these words", [
          `${searched} searched. Public archives cannot be searched by their text. `,
          filtersHint(asked),
        ]),
  ];
}

async function entries(asked, signal) {
  const listing = await call("list", { ...asked, max: BATCH }, signal);
  const heading = h("h2.overline", `${count(listing.total, "entry", "entries")}, newest first`);
  const nothing = filtersHint(asked)
    ? none("Nothing like this is kept", filtersHint(asked))
    : none(
        "Nothing kept yet",
        "Each page that you read on the ",
        h("a", { href: "/" }, "timeline"),
        " or fetch is kept here, and can be searched.",
      );
  return [damageState(listing.damage), listing.total ? [heading, paged("list", listing, signal)] : nothing];
}

function filtersHint({ site, date_from: from, date_to: to }) {
  const filters = facts(site && `site ${site}`, from && `from ${from}`, to && `to ${to}`);
  return (
    filters && [
      `Filtered by ${filters}. `,
      (from || to) && "An archived page is filed under the day of its capture. ",
      h("a", changing({ site: null, from: null, to: null }), "Clear the filters"),
    ]
  );
}

function paged(command, first, signal) {
  const list = h("ul.card.entries");
  const extend = ({ hits: found, entries: listed, continuation }) => {
    list.append(...(found ?? listed).map(entryItem));
    const label = `Show more (${digits(first.total - list.childElementCount)} left)`;
    const next = async () => extend(await call(command, continuation, signal));
    return continuation && moreOf(list, label, signal, next);
  };
  return [list, extend(first)];
}

function damageState({ count: skipped, first }) {
  if (!skipped) return null;
  return partial(
    `${count(skipped, "line or record", "lines or records")} could not be read`,
    `The first is in ${first[0].file}: ${first[0].reason}.`,
  );
}

function entryItem(entry) {
  const details = facts(
    `${KINDS[entry.type] ?? entry.type} ${day(entry.time)}`,
    entry.holder && `from ${entry.holder}`,
    entry.status && entry.status !== 200 && `status ${entry.status}`,
    entry.versions > 1 && `newest of ${entry.versions} matching versions`,
    entry.missing?.length && `lacks ${entry.missing.join(", ")}`,
    entry.partial && "partial",
    entry.sightings > 1 && `seen ${entry.sightings} times`,
  );
  return h(
    "li",
    h(
      "a",
      { ...changing({ id: entry.id }), "data-id": entry.id },
      h("h3", { dir: "auto" }, entry.title || "Untitled"),
      h("p.address", bare(entry.source)),
      entry.passage && h("p.passage", { dir: "auto" }, marked(entry.passage, entry.highlights)),
      h("p.meta", details),
    ),
  );
}
