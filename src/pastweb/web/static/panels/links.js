// Links that open a capture, or a comparison, under the chart.

import { addressOf } from "../api.js";
import { h } from "../dom.js";
import { day, moment } from "../format.js";
import { changing } from "../router.js";

export const toRead = (address) => ({ at: address, before: null, after: null });
export const toCompare = (before, after) => ({ at: null, before, after });

export function captureLink(capture, label = day(capture.time)) {
  const title = `${moment(capture.time)} · ${capture.provider}`;
  return h("a", { ...changing(toRead(addressOf(capture))), "data-time": capture.time, title }, label);
}

export function changeLink(before, after, ...label) {
  return h("a.change-link", changing(toCompare(addressOf(before), addressOf(after))), label);
}
