// One capture or entry: how it looked, its words, its provenance and a citation.

import { addressOf, call } from "../api.js";
import { h } from "../dom.js";
import { bare, clock, day, sentence } from "../format.js";
import { tabLink } from "../router.js";
import { failuresState, load, more, none, notesList, partial } from "../states.js";
import { markWords, reveal } from "./marks.js";
import { pageOf } from "./page.js";
import { archiveName, cautions, citation, provenance } from "./provenance.js";

const TABS = { page: "Page", text: "Text", article: "Article", raw: "Source" };
const SLICE_CHARS = 200_000;

export function formatTabs(tabs, current) {
  const tab = ([format, name]) => tabLink(name, { format }, format === current);
  return h("nav.segments", { "aria-label": "Format" }, Object.entries(tabs).map(tab));
}

/**
 * `command` is `content` or `read`. `wanted` says which words to mark.
 * `asked` says whom to ask for a page's parts.
 * `actions(capture)` gives the buttons for the capture that was served.
 */
export function showReader(panel, { command, address, format, wanted, asked = {}, actions }, signal) {
  return load(panel, "Reading the capture…", signal, async () => {
    const named = command === "read" ? { id: address } : { target: address };
    const read = (values) => call("reading", { ...values, maxChars: SLICE_CHARS }, signal);
    // Words cannot be marked inside the sandboxed page.
    const tab = format in TABS ? format : wanted.find || wanted.query ? "text" : "page";
    const result = await read({ ...named, format: ["article", "raw"].includes(tab) ? tab : "markdown" });
    const { excerpt, failures = [], notes = [] } = result;
    const served = result.served ?? { ...result, bytes_from: result.entries[0]?.bytes_from };
    const { capture } = served;
    // The source format has no title, and a citation should not depend on the tab that is open.
    const { title } =
      tab === "raw" ? (await call(command, { ...named, maxChars: 1 }, signal)).excerpt : excerpt;
    const archive = capture && (await archiveName(capture, signal));
    const at = /^https?:/.test(capture?.url) && (command === "read" ? address : addressOf(capture));
    const looks = tab === "page" && at ? await pageOf({ target: at, ...asked, at }, signal) : null;
    const slices = async ({ nodes, excerpt: { slice }, next, continuation = next }) => {
      const words = h(`article.words.${excerpt.format}`, { dir: "auto" }, nodes.map(fromNode));
      await markWords([words], wanted, signal);
      reveal(words.querySelector("mark"));
      const label = `Read on (${Math.floor((100 * slice.end) / slice.total)}% shown)`;
      return [words, continuation && more(label, signal, async () => slices(await read(continuation)))];
    };
    const nothing = excerpt.is_readable ? "No text in this format" : "No readable text";
    return [
      h(
        ".toolbar",
        formatTabs(TABS, tab === "page" && !looks ? "text" : tab),
        h(".actions", capture && actions(capture)),
      ),
      heading(capture, title, excerpt, archive),
      capture && cautions(served),
      excerpt.partial &&
        partial(
          "Only part of this page is here",
          `${sentence(excerpt.partial)}. What is missing may say anything.`,
        ),
      failuresState(failures),
      notesList([...(looks?.matches(".pictures") ? [] : excerpt.notes), ...notes]),
      looks ||
        (result.nodes.length
          ? await slices(result)
          : none(nothing, "“Origin and citation” describes the file.")),
    ];
  });
}

/** A file of entries has no capture. */
function heading(capture, title, excerpt, archive) {
  const name = h("h2", { dir: "auto" }, title || bare(capture?.url ?? "Untitled"));
  if (!capture) return h("header.capture", name);
  const origin = [provenance(capture, excerpt, archive), citation(capture, title, archive)];
  return h(
    "header.capture",
    h(
      "p.overline",
      h("time", day(capture.time)),
      ` · ${clock(capture.time)} · ${archive ?? "Your own copy"}`,
    ),
    name,
    h("details", h("summary.meta", "Origin and citation"), origin),
  );
}

function fromNode(node) {
  return typeof node === "string" ? node : h(node[0], node[1], node[2].map(fromNode));
}
