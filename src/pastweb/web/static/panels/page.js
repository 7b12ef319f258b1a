// A capture as it looked: a page in a sandboxed frame, a picture, or a PDF's pages.

import { follow } from "../api.js";
import { fill, h } from "../dom.js";
import { bare, count, DAY_MS, duration, facts, sentence } from "../format.js";
import { errorState } from "../states.js";

/** Resolves as soon as there is something to show, or with null for a file that has only text. */
export function pageOf(asked, signal) {
  const parts = h(".parts", h("p.meta", { role: "status" }, "Gathering pictures and styles…"));
  const stage = h(".stage");
  const looks = h(".looks", parts, stage);
  return new Promise((resolve, reject) => {
    const onUpdate = ({ frame, progress }) => {
      if (!frame) return fill(parts.firstChild, progress);
      // A new frame each time: changing `src` would add to the browser's history.
      const sandbox = "allow-top-navigation-by-user-activation";
      fill(stage, h("iframe", { sandbox, src: frame, title: "The archived page" }));
      resolve(looks);
    };
    follow("page", asked, signal, onUpdate).then(
      (found) => (found.pictures ? resolve(picturesOf(found)) : fill(parts, partsList(found))),
      (error) => (stage.firstChild && !signal.aborted ? fill(parts, errorState(error)) : reject(error)),
    );
  });
}

function picturesOf({ pictures, is_paged: isPaged }) {
  const picture = (src, index) =>
    h("img", { loading: "lazy", src, alt: isPaged ? `Page ${index + 1}` : "The archived picture" });
  return pictures.length ? h(`.looks.pictures${isPaged ? ".paged" : ""}`, pictures.map(picture)) : null;
}

function partsList({ assets, missing }) {
  if (!assets.length && !missing.length) return h("p.meta", "This page has no pictures or styles to gather.");
  const away = (asset) => Math.abs(asset.offset_s) * 1000;
  const furthestFirst = assets.toSorted((one, other) => away(other) - away(one));
  const far = furthestFirst.filter((asset) => away(asset) > DAY_MS);
  const distance = (asset) =>
    away(asset) < 60_000
      ? "with the page"
      : `${duration(away(asset))} ${asset.offset_s > 0 ? "after" : "before"}`;
  const row = (part, selector, what) =>
    h("tr", h("td", part.role), h("td", { title: part.url }, bare(part.url)), h(selector, what));
  const spread = far.length
    ? `${far.length} from another time, up to ${duration(away(far[0]))} away`
    : assets.length > 0 && "all within a day of the page";
  return h(
    "details",
    h(
      "summary.meta",
      facts(`${count(assets.length, "part")} found`, spread),
      missing.length > 0 && h("span.badge.partial", `${missing.length} missing`),
    ),
    h(
      "table",
      missing.map((part) => row(part, "td.unread", facts(sentence(part.reason), part.detail))),
      furthestFirst.map((asset) => row(asset, "td", distance(asset))),
    ),
  );
}
