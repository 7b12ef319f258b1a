// Where a capture comes from, what a reader might not expect of it, and how to cite it.

import { call } from "../api.js";
import { button, h, outsideLink } from "../dom.js";
import { day, facts, moment, sentence, size } from "../format.js";
import { failed, partial } from "../states.js";

let titles;

/** The archive's full name where the server knows one, else its short one. */
export async function archiveName(capture, signal) {
  titles ??= new Map((await call("providers", {}, signal)).providers.map(({ name, title }) => [name, title]));
  const name = capture.holder ?? capture.provider;
  return name === "local" ? null : titles.get(name) || name;
}

/** `side` tells a comparison's two captures apart. */
export function cautions({ capture, flaw, gap, bytes_from: bytesFrom, redirects = [], skipped = [] }, side) {
  const remarks = [
    gap && sentence(`${gap}.`),
    capture.estimated && `The time is estimated from the impossible stamp ${capture.stamp}.`,
    bytesFrom && `Its bytes are those of ${bytesFrom}, which the archive lists with the same digest.`,
    ...redirects.map((hop) => `Redirected from ${hop.url} (${hop.status}, ${moment(hop.time)}).`),
    ...skipped.map((skip) => `Skipped: ${skip}`),
  ].filter(Boolean);
  const name = side ? `“${side}”` : "This";
  return [
    flaw && failed(`${name} is not the page itself`, sentence(flaw)),
    remarks.length > 0 && partial(`${name} is not quite the capture that was asked for`, ...remarks),
  ];
}

export function provenance(capture, excerpt, archive) {
  const rows = {
    Address: outsideLink(capture.url),
    [archive ? "Snapshot" : "Entry"]: outsideLink(capture.snapshot),
    Received: facts(
      excerpt.status && `HTTP ${excerpt.status}`,
      excerpt.type,
      size(excerpt.size_bytes),
      capture.digest && `SHA-1 ${capture.digest}`,
    ),
  };
  return h(
    "dl.provenance",
    Object.entries(rows).map(([name, value]) => [h("dt", name), h("dd", value)]),
  );
}

export function citation(capture, title, archive) {
  const time = moment(capture.time) + (capture.estimated ? " (estimated)" : "");
  const source = archive
    ? `Archived ${time}, ${archive}, ${capture.snapshot}`
    : `Retrieved ${time}; own copy, entry ${capture.snapshot}`;
  const text = h(
    "p",
    `${title ? `“${title}.” ` : ""}${capture.url}. ${source} (accessed ${day(Date.now())}).`,
  );
  const copy = button("Copy citation", async () => {
    getSelection().selectAllChildren(text);
    // There is no clipboard API over plain HTTP away from loopback; the selection can still be copied.
    const isCopied = await navigator.clipboard?.writeText(text.textContent).then(
      () => true,
      () => false,
    );
    copy.textContent = isCopied ? "Copied" : "Selected: now copy it";
  });
  return h(".citation", text, copy);
}
