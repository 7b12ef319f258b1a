// The address bar is the app's state.
//
// A view is `(params, signal) => {title, element, keys?, update?}`. While the parameters named in
// `keys` stay the same, it is handed the new parameters instead of being made again. If it has
// listed any results it is set aside when another opens, so that Back finds it as it was left.

import { query } from "./api.js";
import { fill, h } from "./dom.js";
import { consentView, tokenView } from "./views/prompts.js";

// Marks the history entries that the user made or agreed to. A reload says nothing of the other entries.
const AGREED = { isAgreed: true };
const setAside = new Map();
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
  if (!history.state)
    history.replaceState({ isAgreed: document.documentElement.dataset.openedBy === "own" }, "");
  addEventListener("popstate", () => render());
  addEventListener("tokenneeded", () => show(() => tokenView(() => render({ isFresh: true }))));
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

export const tabLink = (label, changes, isCurrent, title = null) =>
  h("a", { ...changing(changes), "aria-current": isCurrent && "true", title }, label);

function render({ isFresh = false, isNavigation = false } = {}) {
  const view = viewFor(new URL(location.href));
  const values = params();
  const fits = (made) =>
    !isFresh && made?.view === view && made.keys?.every((name) => made.values[name] === values[name]);
  if (values.url && !history.state?.isAgreed) return show(() => consentView(values, restart));
  if (!isNavigation && !fits(shown) && fits(setAside.get(view))) {
    display(setAside.get(view));
    shown.focused?.focus({ preventScroll: true });
  }
  if (fits(shown)) return shown.update?.(values, isNavigation);
  show(view);
  if (isNavigation) scrollTo(0, 0);
}

function show(view) {
  setAside.get(view)?.controller.abort();
  const controller = new AbortController();
  display({ view, controller, values: params(), ...view(params(), controller.signal) });
  main.querySelector("[autofocus]")?.focus();
}

function display(made) {
  setAside.delete(made.view);
  if (shown?.view !== made.view && main.querySelector(".results :is(.pages, .entries)"))
    setAside.set(shown.view, { ...shown, focused: document.activeElement });
  else shown?.controller.abort();
  shown = made;
  document.title = [shown.title, "pastweb"].filter(Boolean).join(" · ");
  fill(main, shown.element);
  const section = location.pathname === "/" ? "/timeline" : location.pathname;
  for (const link of document.querySelector(".top-bar nav").querySelectorAll("a")) {
    link.ariaCurrent = link.pathname === section ? "page" : null;
  }
}
