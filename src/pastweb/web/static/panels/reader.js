// One capture or entry: its words, its provenance and a citation.

import { call } from "../api.js";
import { button, h, withPhrase } from "../dom.js";
import { clock, day, facts, sentence } from "../format.js";
import { changing } from "../router.js";
import { failuresState, load, more, none, notesList, partial } from "../states.js";
import { fromMarkdown } from "./markdown.js";
import { archiveName, cautions, citation, provenance } from "./provenance.js";

const FORMATS = { text: "Text", article: "Article", raw: "Source" };
const LAYOUTS = {
  text: (text, phrase) => text.split("\n").map((line) => line.trim() && h("p", withPhrase(line, phrase))),
  article: fromMarkdown,
  raw: (text, phrase) => h("pre", withPhrase(text, phrase)),
};
export const SLICE_CHARS = 200_000;

export function formatTabs(current = "text") {
  const tab = ([format, name]) =>
    h(
      "a",
      {
        ...changing({ format: format === "text" ? null : format }),
        "aria-current": format === current && "true",
      },
      name,
    );
  return h("nav.segments", { "aria-label": "Format" }, Object.entries(FORMATS).map(tab));
}

/** `command` is `content` or `read`. `actions(capture)` gives the buttons for the capture that was served. */
export function showReader(panel, { command, address, format = "text", phrase, actions }, signal) {
  load(panel, "Reading the capture…", signal, async () => {
    const named = command === "read" ? { id: address } : { target: address };
    const result = await call(command, { ...named, format, maxChars: SLICE_CHARS }, signal);
    const { excerpt, failures = [], notes = [] } = result;
    const served = result.served ?? { capture: result.capture };
    const { capture } = served;
    // The source format has no title, and a citation should not depend on the tab that is open.
    const { title } =
      format === "raw" ? (await call(command, { ...named, maxChars: 1 }, signal)).excerpt : excerpt;
    const archive = capture && (await archiveName(capture, signal));
    const words = h(
      `article.words.${excerpt.format}`,
      { dir: "auto" },
      slices(command, result, phrase, signal),
    );
    const firstMark = words.querySelector("mark");
    return [
      h(
        ".toolbar",
        formatTabs(format),
        firstMark && button("Go to the phrase", () => firstMark.scrollIntoView({ block: "center" })),
        h(".actions", capture && actions(capture)),
      ),
      h(
        "header.capture",
        capture &&
          h(
            "p.overline",
            h("time", day(capture.time)),
            ` · ${facts(clock(capture.time), archive ?? "Your own copy")}`,
          ),
        h("h2", { dir: "auto" }, title || "Untitled"),
        capture && [provenance(capture, excerpt, archive), citation(capture, title, archive)],
      ),
      cautions({ capture: {}, ...(capture && served) }),
      excerpt.partial &&
        partial(
          "Only part of this page is here",
          `${sentence(excerpt.partial)}. What is missing may say anything.`,
        ),
      failuresState(failures),
      notesList([...excerpt.notes, ...notes]),
      excerpt.slice.text
        ? words
        : none(
            excerpt.is_readable ? "No text in this format" : "No readable text",
            "The bytes are described above.",
          ),
    ];
  });
}

function slices(command, { excerpt, next, continuation }, phrase, signal) {
  const following = next ?? continuation;
  const { text, end, total } = excerpt.slice;
  const rest = async () =>
    slices(command, await call(command, { ...following, maxChars: SLICE_CHARS }, signal), phrase, signal);
  return [
    (LAYOUTS[excerpt.format] ?? LAYOUTS.text)(text, phrase),
    following && more(`Read on (${Math.floor((100 * end) / total)}% shown)`, signal, rest),
  ];
}
