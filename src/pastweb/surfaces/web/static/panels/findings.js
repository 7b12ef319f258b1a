// What the list of versions and the dating of a phrase have in common.

import { addressOf, call } from "../api.js";
import { button, h } from "../dom.js";
import { count, day, days, facts, moment, sentence } from "../format.js";
import { changing } from "../router.js";
import { failuresState, load, notesList, partial } from "../states.js";
import { toCompare, toRead } from "./desk.js";

/** Ask `history`, and show `describe(result)` with how far that can be trusted. */
export function showFindings(element, label, asked, signal, describe) {
  return load(element, label, signal, async () => {
    const history = await call("history", asked, signal);
    const further = () => showFindings(element, "Reading more captures…", history.next, signal, describe);
    return [describe(history), coverage(history, further), failuresState(history.failures), notesList(history.notes)];
  });
}

function coverage({ coverage: { known, read, same_digest: same, unknown, unread, ...gap }, next }, further) {
  const tally = facts(`${read.toLocaleString("en")} of ${count(known, "capture")} read`, same && `${same} more with the same bytes`, unknown && `${unknown} unreadable or errors`);
  if (!unread) return h("p.meta.coverage", tally);
  const widest = gap.gap_start && `A brief change could hide in those not read; the longest run is ${count(gap.widest_gap, "capture")}, ${days(gap.gap_start, gap.gap_end)}.`;
  return partial(tally, widest, next && button("Read more captures", further));
}

export function captureLink(capture, label = day(capture.time)) {
  const title = `${moment(capture.time)} · ${capture.provider}`;
  return h("a", { ...changing(toRead(addressOf(capture))), "data-time": capture.time, title }, label);
}

export function changeLink(before, after, ...label) {
  return h("a.change-link", changing(toCompare(addressOf(before), addressOf(after))), label);
}

export function lossState(loss) {
  if (!loss) return null;
  const lastGood = loss.last_good && ["Last seen good on ", captureLink(loss.last_good), ". "];
  return h(".loss", h("h3", "The newest capture is not the page"), h("p", `${sentence(loss.flaw)}. `, lastGood, "First seen lost on ", captureLink(loss.first), "."));
}
