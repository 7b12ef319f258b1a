// A site's archived URLs: when each was seen, and which have gone.

import { addressOf, call } from "../api.js";
import { dateFields, field, form, h, searchBar } from "../dom.js";
import { bare, count, day, days, facts } from "../format.js";
import { go, href } from "../router.js";
import { failuresState, load, more, none, notesList, partial } from "../states.js";

const FIRST_YEAR = Date.UTC(1996, 0);
const FATES = { gone: ["failed", "Gone"], error: ["failed", "Error"], redirects: ["partial", "Redirects"] };

export function siteView({ url, type, from, to }, signal) {
  const results = h("section.results");
  const element = h(
    ".view",
    h("h1", "Explore a site"),
    h(
      "p.intro",
      "Every address that the archives have seen under a domain or folder, including pages that are gone.",
    ),
    form(
      ".query",
      (values) => go(href("/site", values)),
      searchBar(
        "url",
        url,
        "Domain or folder",
        "example.com, example.com/docs or *.example.com",
        "List pages",
      ),
      h(".fields", dateFields(from, to), field("type", type, "Type", "pdf")),
    ),
    results,
  );
  if (url) {
    const target = url.includes("*") ? url : `${url.replace(/\/$/, "")}/*`;
    const asked = { target, type, from, to, per: "url", limit: 100 };
    load(results, `Asking the archives for ${target}…`, signal, () => listing(asked, signal));
  } else element.querySelector("input").autofocus = true;
  return { title: url ?? "Explore a site", element };
}

async function listing(asked, signal) {
  const { captures, spans, totals, failures, notes, next, target } = await call("snapshots", asked, signal);
  const providersNotes = notesList(notes);
  if (!captures.length) {
    const nothing = failures.length
      ? partial("None in the archives that answered", "Those that failed may hold pages of this site.")
      : none(
          asked.cursor ? "That was all" : "No pages archived",
          `Every archive asked has answered about ${target}.`,
        );
    return [nothing, failuresState(failures), providersNotes];
  }
  const start = Math.max(FIRST_YEAR, Math.min(...spans.map((span) => Date.parse(span.first_seen))));
  const firstYear = new Date(start).getUTCFullYear();
  const heading =
    count(captures.length, asked.cursor ? "more page" : "page") + (next ? ", and more to come" : "");
  for (const row of document.querySelectorAll("[data-url]")) {
    const place = captures.findIndex(({ url }) => url === row.getAttribute("data-url"));
    if (spans[place]?.is_correction) row.remove();
  }
  return [
    totals && totalsLine(totals),
    failuresState(failures),
    providersNotes,
    h(
      ".page-row.overline",
      h("span", heading),
      h("span.years", h("span", `${firstYear}`), h("span", "now")),
      h("span", "Newest capture"),
    ),
    h(
      "ul.pages",
      captures.map((capture, index) => pageRow(capture, spans[index], Date.UTC(firstYear, 0))),
    ),
    next && more("List more pages", signal, () => listing(next, signal)),
  ];
}

function totalsLine({ pages, gone, error, redirects, alive, unknown, is_final: isFinal }) {
  const states = Object.entries({ gone, error, redirects, alive, unknown }).filter(([, number]) => number);
  return h(
    "p.intro.totals",
    h("b", count(pages, "page")),
    isFinal ? ": " : " so far: ",
    states.map(([state, number]) => `${number.toLocaleString("en")} ${state}`).join(", "),
  );
}

function pageRow(capture, span, start) {
  const share = (time) => (100 * Math.max(0, Date.parse(time) - start)) / (Date.now() - start);
  const bar = (kind, first, last) => {
    const element = h(`i.${kind}`);
    Object.assign(element.style, { left: `${share(first)}%`, width: `${share(last) - share(first)}%` });
    return element;
  };
  const [fate, verdict] = FATES[span.state] ?? [];
  const lastGood = fate && span.last_good;
  // An entry id goes to no public archive, and a page that you fetched yourself may be a secret.
  const url = capture.provider === "local" && !capture.holder ? capture.locator : capture.url;
  const timeline = (at) => href("/timeline", { url, at: at && addressOf(at) });
  return h(
    "li.page-row",
    { "data-url": capture.url },
    h(
      "div",
      h("a.address", { href: timeline() }, bare(capture.url)),
      h("p.meta", `${count(span.count, "capture")} · ${days(span.first_seen, span.last_seen)}`),
    ),
    h(
      ".life",
      fate && bar(fate, span.first_seen, span.last_seen),
      (!fate || lastGood) && bar("good", span.first_seen, lastGood ? lastGood.time : span.last_seen),
    ),
    h(
      "div",
      fate
        ? h(`span.badge.${fate}`, facts(verdict, capture.status))
        : h("span.meta", capture.type ?? "type unknown"),
      fate && span.since && h("p.meta", `First seen so on ${day(span.since)}`),
      lastGood && h("p.meta", h("a", { href: timeline(lastGood) }, `Last good copy, ${day(lastGood.time)}`)),
    ),
  );
}
