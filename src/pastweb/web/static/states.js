// Loading, none, partial and failed. Each has one look, in every view.

import { CallError, query } from "./api.js";
import { button, fill, h } from "./dom.js";
import { bare, sentence } from "./format.js";

const ERROR_TITLES = {
  0: "No connection",
  400: "That cannot be asked",
  502: "No answer, so nothing can be concluded",
};
const FIELDS = {
  target: "Address",
  url: "Address",
  date_from: "From",
  date_to: "To",
  query: "Search",
  find: "Phrase",
  provider: "Providers",
};

export function loading(label) {
  return h(".loading", { role: "status" }, h("p", label), h("i"), h("i"), h("i"));
}

/** Everyone answered, and there is nothing. */
export function none(title, ...detail) {
  return h(".state.none", { role: "status" }, h("h3", title), h("p", detail));
}

/** There is an answer, but something is missing from it. */
export function partial(title, ...detail) {
  return h(
    ".state.partial",
    { role: "status" },
    h("h3", title),
    detail.map((part) => part && h("p", part)),
  );
}

export function failed(title, detail, retry) {
  return h(
    ".state.failed",
    { role: "alert" },
    h("h3", title),
    h("p", detail),
    retry && button("Try again", retry),
  );
}

export function errorState(error, retry) {
  if (!(error instanceof CallError)) throw error;
  const { status, message, argument, failures = [] } = error;
  if (status === 404) return none("Nothing to read", sentence(message));
  const title = argument ? `Check “${FIELDS[argument] ?? sentence(argument)}”` : ERROR_TITLES[status];
  const detail = [sentence(message), failures.map((failure) => ["\n", failureLine(failure)])];
  return failed(title ?? "That failed", detail, status !== 400 && retry);
}

/** In the demo, the reason why nothing was found. */
export function demoHint() {
  const url = document.documentElement.dataset.demo;
  if (!url) return null;
  const link = h("a", { href: `/timeline?${query({ url })}` }, bare(url));
  return ["This is a demo of one made-up site, and asks no real archive. Try ", link, "."];
}

export const why = (failure) => [failure.reason, failure.detail].filter(Boolean).join("; ");

const failureLine = (failure) => [h("b", failure.provider), ` ${why(failure)}`];

export function failuresState(failures, remedy) {
  return failures.length ? partial("Not every archive answered", ...failures.map(failureLine), remedy) : null;
}

export function notesList(notes) {
  const items = notes.map((note) => h("li", sentence(note)));
  return notes.length > 0 && h("ul.meta.notes", items);
}

/** Fill `element` with a loading state, then with what `produce` gives or with its error. */
export async function load(element, label, signal, produce) {
  fill(element, loading(label));
  try {
    const content = await produce();
    if (!signal.aborted) fill(element, content);
  } catch (error) {
    const retry = () => load(element, label, signal, produce);
    if (!signal.aborted) fill(element, errorState(error, retry));
  }
}

/** A button that gives way to what `produce` gives. */
export function more(label, signal, produce) {
  const slot = h(".more");
  const start = () => {
    slot.className = "";
    load(slot, "Loading…", signal, produce);
  };
  return fill(slot, button(label, start));
}

/** As `more`, where `produce` also adds to `list`. The keyboard goes on from the first new item. */
export function moreOf(list, label, signal, produce) {
  return more(label, signal, async () => {
    const last = list.lastElementChild;
    const ending = await produce();
    if (document.activeElement === document.body)
      last?.nextElementSibling?.querySelector("a")?.focus({ preventScroll: true });
    return ending;
  });
}
