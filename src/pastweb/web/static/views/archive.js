// The local archive: search it, browse it, and read an entry.

import { call, latestOf } from "../api.js";
import { dateFields, field, fill, form, h, marked, searchBar } from "../dom.js";
import { bare, count, day, facts } from "../format.js";
import { showReader } from "../panels/reader.js";
import { changing, go, href } from "../router.js";
import { load, more, none, notesList, partial } from "../states.js";

const KINDS = { fetch: "Fetched", search: "Web search", capture: "Archived", request: "Browser request" };

export function archiveView(values, signal) {
  const { q, site, from, to } = values;
  const results = h("section.results");
  const panel = h("section.panel", { "aria-label": "Entry" });
  const dates = { date_from: from, date_to: to };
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
    h(".columns", results, panel),
  );
  const nextSignal = latestOf(signal);
  const markOpen = (id) => {
    for (const link of results.querySelectorAll("[data-id]"))
      link.ariaCurrent = link.dataset.id === id ? "true" : null;
  };
  const update = ({ id, format }, isNavigation) => {
    markOpen(id);
    const reading = nextSignal();
    if (!id) return fill(panel);
    const actions = ({ url }) => [
      /^https?:/.test(url) && h("a.button", { href: href("/timeline", { url: id }) }, "Show on the timeline"),
      h("a.button", changing({ id: null, format: null }), "Close"),
    ];
    showReader(
      panel,
      { command: "read", address: id, format, phrase: q?.replaceAll('"', ""), actions },
      reading,
    );
    if (isNavigation) panel.scrollIntoView({ block: "nearest" });
  };
  const produce = q
    ? () => hits({ query: q, site, max: 100, ...dates }, signal)
    : () => entries({ site, ...dates }, signal);
  load(results, q ? "Searching…" : "Opening the archive…", signal, produce).then(() => markOpen(values.id));
  update(values);
  return { title: q ?? "My archive", element, keys: ["q", "site", "from", "to"], update };
}

async function hits(asked, signal, isFirst = true) {
  const found = await call("search", asked, signal);
  const searched = count(found.searched, "entry", "entries");
  const rest =
    found.continuation && more("Show more pages", signal, () => hits(found.continuation, signal, false));
  if (!isFirst) return [h("ul.entries", found.hits.map(entryItem)), rest];
  return [
    damageState(found.damage),
    notesList(found.notes),
    found.hits.length
      ? [
          h("h2.overline", `${count(found.total, "page")} among ${searched}`),
          h("ul.entries", found.hits.map(entryItem)),
          rest,
        ]
      : none(
          "No page has these words",
          `${searched} searched. Public archives cannot be searched by their text.`,
        ),
  ];
}

async function entries(asked, signal, isFirst = true) {
  const listing = await call("list", asked, signal);
  const nothing =
    asked.date_from || asked.date_to || asked.site
      ? none(
          asked.site ? "Nothing like this is kept" : "Nothing from these dates",
          "An archived page is filed under the day of its capture.",
        )
      : none(
          "Nothing kept yet",
          "Each page that you read on the ",
          h("a", { href: "/" }, "timeline"),
          " or fetch is kept here, and can be searched.",
        );
  return [
    isFirst && damageState(listing.damage),
    listing.entries.length
      ? [isFirst && h("h2.overline", "Newest first"), h("ul.entries", listing.entries.map(entryItem))]
      : nothing,
    listing.continuation &&
      more("Show older entries", signal, () => entries(listing.continuation, signal, false)),
  ];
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
    entry.sightings > 1 && `seen ${entry.sightings} times`,
  );
  return h(
    "li",
    h(
      "a",
      { ...changing({ id: entry.id }), "data-id": entry.id },
      h("h3", entry.title || "Untitled"),
      h("p.address", bare(entry.source)),
      entry.passage && h("p.passage", marked(entry.passage, entry.highlights)),
      h("p.meta", details),
    ),
  );
}
