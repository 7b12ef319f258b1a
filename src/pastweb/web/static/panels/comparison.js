// Two captures side by side, with the changed words marked.

import { call } from "../api.js";
import { button, fill, h, marked } from "../dom.js";
import { clock, count, day, facts } from "../format.js";
import { failuresState, load, none, notesList, partial } from "../states.js";
import { pairLines, parsePatch } from "./pairing.js";
import { cautions } from "./provenance.js";
import { formatTabs, SLICE_CHARS } from "./reader.js";

export const LIVE = "live";
const MAX_PATCH_CHARS = 5 * SLICE_CHARS;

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
export function showComparison(panel, asked, signal, onServed) {
  const isLive = asked.after === LIVE;
  load(panel, isLive ? "Fetching the live page…" : "Comparing the two captures…", signal, async () => {
    const diff = await call("diff", { ...asked, maxChars: SLICE_CHARS }, signal, isLive ? "POST" : "GET");
    const { patch, isCut } = await wholePatch(diff, signal);
    const links = onServed([diff.before.capture, diff.after.capture]);
    const table = h(`.comparison.${diff.format}`, parsePatch(patch).map(hunkRows));
    return [
      h(
        ".comparison-head",
        h(
          ".toolbar",
          formatTabs(diff.format),
          patch && h("span.meta", h("ins", `+${diff.added}`), " ", h("del", `−${diff.removed}`), " lines"),
          stepper(table),
        ),
        h(
          ".sides",
          [diff.before, diff.after].map(({ capture }, index) => sideHeading(capture, index, links[index])),
        ),
      ),
      cautions(diff.before, "Before"),
      cautions(diff.after, "After"),
      diff.is_partial &&
        partial("Only part could be compared", "A capture is cut short, so what follows the cut is unknown."),
      isCut &&
        partial(
          "Not every change is shown",
          "The rest is too long for a browser; `pastweb diff` gives all of it.",
        ),
      failuresState(diff.failures),
      notesList(diff.notes),
      patch || isCut ? table : verdict(diff),
    ];
  });
}

async function wholePatch({ slice, next }, signal) {
  let patch = slice.text;
  while (next && patch.length < MAX_PATCH_CHARS) {
    ({ slice, next } = await call("diff", { ...next, maxChars: SLICE_CHARS }, signal));
    patch += slice.text;
  }
  if (!next) return { patch, isCut: false };
  // A change that is cut would show its lines as removed with nothing in their place.
  return {
    patch: patch.slice(0, Math.max(patch.lastIndexOf("\n "), patch.lastIndexOf("\n@@ "), 0)),
    isCut: true,
  };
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
  const what = { raw: "source", article: "main text" }[format] ?? format;
  return none(
    `No change in the ${what}`,
    format === "raw" ? "The two are the same throughout." : "The markup may still differ: see Source.",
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

function hunkRows({ skipped, blocks }) {
  const cell = (selector, content) => h(selector, { dir: "auto" }, content);
  const changed = (side, name, tag) =>
    side?.text.trim() ? cell(`p.${name}`, marked(side.text, side.ranges, tag)) : h("p.blank");
  const rows = ({ same, removed, added }) =>
    same
      ? same.filter((line) => line.trim()).map((line) => h(".row.same", cell("p", line), cell("p", line)))
      : h(
          ".change",
          pairLines({ removed, added }).map(([old, now]) =>
            h(".row", changed(old, "old", "del"), changed(now, "new", "ins")),
          ),
        );
  return [skipped > 0 && h("p.skipped", count(skipped, "unchanged line")), blocks.map(rows)];
}

function stepper(table) {
  const changes = [...table.querySelectorAll(".change")];
  if (!changes.length) return null;
  const position = h("span.position", { "aria-live": "polite" }, count(changes.length, "change"));
  let current = null;
  const step = (by) => {
    changes[current]?.classList.remove("current");
    current = ((current ?? (by > 0 ? -1 : 0)) + by + changes.length) % changes.length;
    changes[current].classList.add("current");
    changes[current].scrollIntoView({ block: "start" });
    position.textContent = `Change ${current + 1} of ${changes.length}`;
  };
  const control = (label, by, key) =>
    button(label, () => step(by), { "data-key": key, title: `${label.slice(2)} change (${key})` });
  return h(".actions", position, h(".segments", control("↑ Previous", -1, "p"), control("↓ Next", 1, "n")));
}
