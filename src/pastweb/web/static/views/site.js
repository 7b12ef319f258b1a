// A whole site: its pages, or what changed in them between two times.

import { dateFields, field, form, h, searchBar } from "../dom.js";
import { go, href } from "../router.js";
import { showSiteChanges } from "./site_changes.js";
import { showSitePages } from "./site_pages.js";

const TABS = {
  pages: {
    name: "Its pages",
    intro: "Every address that the archives have seen under a domain or folder, and which have gone.",
    action: "List pages",
    fields: ({ from, to, type }) => [dateFields(from, to), field("type", type, "Type", "pdf")],
    keys: ["url", "tab", "provider", "from", "to", "type", "state"],
    show: showSitePages,
  },
  changes: {
    name: "What changed",
    intro: "What a site took down, added and reworded between two times.",
    action: "Compare",
    fields: ({ before, after, find }) => [
      field("before", before, "Before", "2016"),
      field("after", after, "After (optional)", "2020-06"),
      field("find", find, "Phrase (optional)", "climate"),
    ],
    keys: ["url", "tab", "provider", "before", "after", "find"],
    show: showSiteChanges,
  },
};

export function siteView(values, signal) {
  const { url } = values;
  const tab = values.tab === "changes" ? values.tab : null;
  const { intro, action, fields, keys, show } = TABS[tab ?? "pages"];
  const results = h("section.results");
  const query = form(
    ".query",
    (given) => go(href("/site", { tab, ...given }), { isFresh: true }),
    searchBar("url", url, "Domain or folder", "example.com, example.com/docs or *.example.com", action),
    h(".fields", fields(values), field("provider", values.provider, "Providers", "wayback")),
  );
  const tabLink = (name) => {
    const address = () => href("/site", { tab: name, url: query.url.value.trim() });
    const link = h("a", { href: address(), "aria-current": name === tab && "true" });
    query.addEventListener("input", () => link.setAttribute("href", address()));
    link.append(TABS[name ?? "pages"].name);
    return link;
  };
  const element = h(
    ".view.site",
    h(
      "header",
      h("h1", "Explore a site"),
      h("nav.segments", { "aria-label": "Question" }, tabLink(null), tabLink("changes")),
    ),
    h("p.intro", intro),
    query,
    results,
  );
  const needed = [...query.querySelectorAll("[name=url], [name=before]")];
  for (const input of needed) input.required = true;
  const missing = needed.find((input) => !input.value);
  if (missing) missing.autofocus = true;
  const update = missing ? null : show(results, { ...values, target: wildcard(url) }, signal);
  return { title: url ?? "Explore a site", element, keys, update };
}

function wildcard(url) {
  return url.includes("*") ? url : `${url.replace(/\/?([?#].*)?$/, "")}/*`;
}
