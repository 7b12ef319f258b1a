// What a site's listing and its comparison both show.

import { h } from "../dom.js";
import { bare, digits, sentence } from "../format.js";
import { changing, href, params } from "../router.js";
import { none } from "../states.js";

export const hostOf = (target) => bare(target).split("/")[0];

/** An entry id goes to no public archive, and a page that you fetched yourself may be a secret. */
export function pageAddress(capture, values = {}) {
  const url = capture.provider === "local" && !capture.holder ? capture.locator : capture.url;
  return href("/timeline", { url, provider: params().provider, ...values });
}

/** How many pages are in each of `states`. Each number leads to those pages alone, unless it is `unlisted`. */
export function totalsCard(answer, states, current, { unlisted = "", action = null } = {}) {
  const { target, totals, folders = totals.folders } = answer;
  if (!totals.pages) return null;
  const held = states.filter((state) => totals[state] || state === current);
  const tile = (state, number, label) =>
    h(
      state === unlisted ? "span" : "a",
      {
        ...(state !== unlisted && changing({ state })),
        "data-state": state,
        "aria-current": state === (current ?? null) && "true",
      },
      h("b", digits(number)),
      ` ${label}`,
    );
  const share = (state) => {
    const part = h("i", { "data-state": state });
    part.style.flexGrow = totals[state];
    return totals[state] > 0 && part;
  };
  const folder = ({ path, gone, pages }) => {
    const url = path.startsWith("/") ? hostOf(target) + path : path;
    return h("span", h("a", changing({ url, state: "gone" }), path), ` ${gone} of ${pages}`);
  };
  const word = (tag) => (one) => h("span", h(tag, one.word), ` ${digits(one.count)}`);
  const line = (label, parts) => parts?.length > 0 && [h("dt.overline", label), h("dd", parts)];
  const all = `${totals.pages === 1 ? "page" : "pages"}${totals.is_final ? "" : " so far"}`;
  return h(
    "section.card.totals",
    h(
      "nav",
      { "aria-label": "Show only" },
      tile(null, totals.pages, all),
      held.map((state) => tile(state, totals[state], state)),
    ),
    h(".shares", held.map(share)),
    h(
      "dl",
      line("Gone by folder", folders.map(folder)),
      line("Words most removed", answer.words_removed?.map(word("del"))),
      line("Words most added", answer.words_added?.map(word("ins"))),
    ),
    action && h(".actions", action),
  );
}

/** For an empty answer about a private address, which no archive was asked for. */
export function onlyLocal(answer, asked) {
  const remedy = "Only your own archive was looked in. To ask a public one, name it under Providers.";
  return answer.provider === "local" && !asked.provider && none("No public archive was asked", remedy);
}

export function stateBadge(state, status) {
  return h("span.badge", { "data-state": state }, sentence(state), status && ` · ${status}`);
}
