// Two captures side by side, with the changed words marked.

import { addressOf, call } from "../api.js";
import { button, fill, h } from "../dom.js";
import { clock, count, day, facts } from "../format.js";
import { failuresState, load, none, notesList, partial } from "../states.js";
import { foldedNote } from "./changelog.js";
import { moveOf, runsOf, stepper, underHeadings } from "./changes.js";
import { markWords, reveal } from "./marks.js";
import { pageOf } from "./page.js";
import { cautions } from "./provenance.js";
import { formatTabs } from "./reader.js";
import { reportButton } from "./report.js";

export const LIVE = "live";
const TABS = { article: "Wording", text: "All text", raw: "Source", page: "Pages" };

/** A link alone never fetches a live page. */
export function offerLive(panel, target, fetchLive) {
  const caution =
    "This visits the site itself, which can see that it was visited, and keeps the page in your archive.";
  const offer = button("Fetch the live page and compare", fetchLive, { class: "primary" });
  fill(
    panel,
    h(".confirm", h("h2", "Compare with the live page?"), h("p.quoted", target), h("p", caution), offer),
  );
}

/** `onServed([before, after])` is told the captures that were compared, and gives a link for each. */
export function showComparison(panel, { asked, before, after, format, wanted }, signal, onServed) {
  const isLive = after === LIVE;
  const tab = format in TABS ? format : "article";
  return load(panel, isLive ? "Fetching the live page…" : "Comparing the two captures…", signal, async () => {
    const values = { ...asked, before, after, format: tab === "page" ? "article" : tab };
    const diff = await call("comparison", values, signal, isLive ? "POST" : "GET");
    const captures = [diff.before.capture, diff.after.capture];
    const links = onServed(captures);
    const [first, second] = captures.map(addressOf);
    const body = await (tab === "page" ? pages(asked, [first, second], signal) : table(diff, wanted, signal));
    return [
      h(
        ".comparison-head",
        h(
          ".toolbar",
          formatTabs(TABS, tab),
          h(
            ".actions",
            stepper([...body.querySelectorAll(".change")], "change"),
            reportButton("diff", { ...values, before: first, after: second }, signal),
          ),
        ),
        h(
          ".sides",
          captures.map((capture, index) => sideHeading(capture, index, links[index])),
        ),
      ),
      cautions(diff.before, "Before"),
      cautions(diff.after, "After"),
      diff.is_partial &&
        partial("Only part could be compared", "A capture is cut short, so what follows the cut is unknown."),
      failuresState(diff.failures),
      notesList(diff.notes),
      body,
    ];
  });
}

async function pages(asked, addresses, signal) {
  const both = await Promise.all(addresses.map((at) => pageOf({ ...asked, at }, signal)));
  return h(
    ".sides.both",
    both.map((looks) => looks ?? none("Not a page or a picture", "Its words are under “All text”.")),
  );
}

async function table(diff, wanted, signal) {
  const { passages, folded, is_cut: isCut } = diff;
  const element = h(
    `.comparison.${diff.format}`,
    isCut &&
      partial(
        "Not every change is shown",
        "The rest is too long for a browser; `pastweb diff` gives all of it.",
      ),
    folded && foldedNote(folded, { format: "text" }),
    passages.length || isCut ? underHeadings(passages, row) : verdict(diff),
  );
  const column = (place) => [...element.querySelectorAll(`.row > :nth-child(${place})`)];
  await markWords([...column(1), ...column(2)], wanted, signal);
  reveal(element.querySelector(".change mark"));
  return element;
}

function verdict({ is_one_capture: isOneCapture, is_different: isDifferent, format }) {
  if (isOneCapture) {
    return partial(
      "Both sides are the same capture",
      "Nothing can be said about change. Pick two different captures.",
    );
  }
  if (isDifferent === null)
    return partial(
      "It cannot be said whether the page changed",
      "No change shows in what could be compared. See the notes above.",
    );
  if (isDifferent)
    return partial(
      "The captures differ in status or bytes",
      "Whether the words changed is not shown by that. See the notes above.",
    );
  const what = { raw: "source", article: "wording" }[format] ?? format;
  return none(
    `No change in the ${what}`,
    format === "raw" ? "The two are the same throughout." : "Other tabs may still show differences.",
  );
}

function sideHeading(capture, index, link) {
  const source = capture.holder ?? (capture.provider === "local" ? "your own copy" : capture.provider);
  return h(
    index ? ".side.new" : ".side.old",
    h("h2", h("span.overline", index ? "After" : "Before"), day(capture.time)),
    h("p.meta", `${facts(clock(capture.time), source, capture.status && `HTTP ${capture.status}`)} · `, link),
  );
}

function row(passage) {
  const { runs, skipped, move } = passage;
  if (skipped) return h("p.skipped", count(skipped, "unchanged line"));
  const earlier = runs.filter(([kind]) => kind !== "added");
  const later = runs.filter(([kind]) => kind !== "removed").map(([kind, text, own]) => [kind, own ?? text]);
  const cell = (selector, own) => (own.length ? h(selector, { dir: "auto" }, runsOf(own)) : h("p.blank"));
  if (!move && runs.every(([kind]) => kind === "same"))
    return runs.length > 0 && h(".row.same", cell("p", earlier), cell("p", later));
  return h(
    ".change",
    moveOf(passage),
    runs.length > 0 && h(".row", cell("p.old", earlier), cell("p.new", later)),
  );
}
