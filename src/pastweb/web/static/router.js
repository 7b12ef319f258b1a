// The address bar is the app's state.
//
// A view is `(params, signal) => {title, element, keys?, update?}`. While the parameters named in
// `keys` stay the same, it is handed the new parameters instead of being made again.

import { query } from "./api.js";
import { fill } from "./dom.js";
import { consentView, tokenView } from "./views/prompts.js";

// Marks the history entries that the user made or agreed to, so that reloading one asks nothing.
const AGREED = { isAgreed: true };
let main, viewFor, shown;

export const params = () => Object.fromEntries(new URLSearchParams(location.search));
export const href = (path, values) => (query(values) ? `${path}?${query(values)}` : path);
/** This view's address with some parameters changed; null removes one. */
export const hrefWith = (changes) => href(location.pathname, { ...params(), ...changes });

/** `isFresh` asks everything again, even where the view's keys are the same. */
export function go(address, { isFresh = false } = {}) {
  const isRepeat = new URL(address, location.href).href === location.href;
  history[isRepeat ? "replaceState" : "pushState"](AGREED, "", address);
  render({ isFresh, isNavigation: true });
}

/** Record what the view already shows. */
export function note(changes) {
  history.replaceState(AGREED, "", hrefWith(changes));
}

export function restart() {
  note({});
  render({ isFresh: true });
}

export function startRouter(element, chooseView) {
  [main, viewFor] = [element, chooseView];
  addEventListener("popstate", () => render());
  addEventListener("tokenneeded", () => show(() => tokenView(restart)));
  document.addEventListener("click", followLink);
  render();
}

function followLink(event) {
  const link = event.target.closest("a[href]");
  if (!link || link.target || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey)
    return;
  event.preventDefault();
  // `data-changes` is applied on the click, as the other parameters may have changed since it was made.
  go(link.dataset.changes ? hrefWith(JSON.parse(link.dataset.changes)) : link.href);
}

/** The attributes of a link that changes some of this view's parameters. */
export const changing = (changes) => ({ href: hrefWith(changes), "data-changes": JSON.stringify(changes) });

function render({ isFresh = false, isNavigation = false } = {}) {
  const view = viewFor(new URL(location.href));
  const values = params();
  if (values.url && document.documentElement.dataset.openedBy !== "own" && !history.state?.isAgreed) {
    show(() => consentView(values, restart));
  } else if (
    !isFresh &&
    shown?.view === view &&
    shown.keys?.every((name) => shown.values[name] === values[name])
  ) {
    shown.update(values, isNavigation);
  } else {
    show(view);
    if (isNavigation) scrollTo(0, 0);
  }
}

function show(view) {
  shown?.controller.abort();
  const controller = new AbortController();
  shown = { view, controller, values: params(), ...view(params(), controller.signal) };
  document.title = [shown.title, "pastweb"].filter(Boolean).join(" · ");
  fill(main, shown.element);
  main.querySelector("[autofocus]")?.focus();
  const section = location.pathname === "/" ? "/timeline" : location.pathname;
  for (const link of document.querySelector(".top-bar nav").querySelectorAll("a")) {
    link.ariaCurrent = link.pathname === section ? "page" : null;
  }
}
