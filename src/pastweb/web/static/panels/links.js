// Links that open a capture, or a comparison, under the chart.

import { addressOf } from "../api.js";
import { h } from "../dom.js";
import { day, moment } from "../format.js";
import { changing } from "../router.js";

export const TO_CHANGELOG = { at: null, near: null, before: null, after: null };
export const toRead = (at) => ({ ...TO_CHANGELOG, at });
export const toCompare = (before, after) => ({ ...TO_CHANGELOG, before, after });

export function captureLink(capture, label = day(capture.time)) {
  const title = `${moment(capture.time)} · ${capture.provider}`;
  return h("a", { ...changing(toRead(addressOf(capture))), "data-time": capture.time, title }, label);
}

/** `format` is one in which the change shows; the wording is the default. */
export function changeLink(before, after, format, label) {
  const changes = {
    ...toCompare(addressOf(before), addressOf(after)),
    format: format === "text" ? format : null,
  };
  return h("a.meta.change-link", changing(changes), label);
}
