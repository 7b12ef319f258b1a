// The first page: one field, and the pages that were looked at last.

import { call } from "../api.js";
import { fill, form, h, input, searchBar } from "../dom.js";
import { bare, day } from "../format.js";
import { go, href } from "../router.js";
import { demoHint } from "../states.js";

const RECENT_PAGES = 6;
const USES = [
  ["Read the changelog", "Each edit to a page's own wording, from every archive, with menus set aside."],
  ["Date a sentence", "Type a phrase to find when it appeared, and when it was taken out."],
  ["Check a whole site", "Type example.com/* to see which pages have gone, and which were reworded."],
];

/** A wildcard asks for a site's pages, and anything else for one page's history. */
export function lookUp(values) {
  const isWildcard = /^(https?:\/\/)?\*\.|^[^?]*\*$/.test(values.url);
  go(isWildcard ? href("/site", { url: values.url }) : href("/timeline", values), { isFresh: true });
}

export function homeView(_, signal) {
  const recent = h("section.recent");
  const bar = searchBar("url", "", "Address of a page", "example.com/terms", "Show history");
  bar.firstChild.autofocus = bar.firstChild.required = true;
  const phrase = input("find", "", "Phrase", { placeholder: "Optional: a phrase to date" });
  const element = h(
    ".home",
    h("h1", "What did this page say,", h("br"), h("em", "and when did that change?")),
    form(".home-form", lookUp, bar, phrase),
    demoHint() && h("p.intro", demoHint()),
    h(
      "ul.uses",
      USES.map(([title, text]) => h("li", h("h2", title), h("p", text))),
    ),
    recent,
  );
  // The list is a convenience; My archive reports whatever is wrong with the archive.
  call("list", { max: 200 }, signal).then(
    ({ entries }) => fill(recent, recentPages(entries)),
    () => {},
  );
  return { element };
}

function recentPages(entries) {
  const pages = new Map();
  for (const entry of entries) {
    if (entry.type !== "search" && !pages.has(entry.source)) pages.set(entry.source, entry);
  }
  const item = (entry) => {
    // An entry id goes to no public archive, and a page that you fetched yourself may be a secret.
    const address = href("/timeline", { url: entry.holder ? entry.source : entry.id });
    return h(
      "li",
      h(
        "a",
        { href: address },
        h("b", entry.title || "Untitled"),
        h("span", bare(entry.source)),
        h("time", day(entry.time)),
      ),
    );
  };
  return (
    pages.size > 0 && [
      h("h2.overline", "In your archive"),
      h("ul", [...pages.values()].slice(0, RECENT_PAGES).map(item)),
    ]
  );
}
