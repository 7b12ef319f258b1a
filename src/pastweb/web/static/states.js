// Loading, none, partial and failed. Each has one look, in every view.

import { CallError } from "./api.js";
import { button, fill, h } from "./dom.js";
import { sentence } from "./format.js";

const ERROR_TITLES = {
  0: "No connection",
  400: "That cannot be asked",
  502: "No answer, so nothing can be concluded",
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
  // Lines that continue a call are meant for programs.
  const text = sentence(error.message.replace(/\n+continue.*/g, ""));
  if (error.status === 404) return none("Nothing to read", text);
  return failed(ERROR_TITLES[error.status] ?? "That failed", text, error.status !== 400 && retry);
}

export const why = (failure) => [failure.reason, failure.detail].filter(Boolean).join("; ");

export function failuresState(failures) {
  if (!failures.length) return null;
  return partial(
    "Not every archive answered",
    ...failures.map((failure) => [h("b", failure.provider), ` ${why(failure)}`]),
  );
}

export function notesList(notes) {
  return (
    notes.length > 0 &&
    h(
      "ul.notes",
      notes.map((note) => h("li", sentence(note))),
    )
  );
}

/** Fill `element` with a loading state, then with what `produce` gives or with its error. */
export async function load(element, label, signal, produce) {
  fill(element, loading(label));
  try {
    const content = await produce();
    if (!signal.aborted) fill(element, content);
  } catch (error) {
    if (!signal.aborted)
      fill(
        element,
        errorState(error, () => load(element, label, signal, produce)),
      );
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
