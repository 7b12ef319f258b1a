// The rail beside the chart: a phrase's dates, and the page's versions. Both come from `history`.

import { call, latestOf } from "../api.js";
import { button, fill, form, h, input } from "../dom.js";
import { count, days, facts } from "../format.js";
import { go, hrefWith } from "../router.js";
import { failuresState, load, notesList, partial } from "../states.js";
import { phraseFindings } from "./phrase.js";
import { numbered, versionList } from "./versions.js";

export class Findings {
  #phrase = h("div");
  #versions = h("div");
  #field = input("find", "", "Phrase", {
    placeholder: "A phrase on the page",
    "data-key": "f",
    type: "search",
  });
  #switch = h("input", {
    type: "checkbox",
    onchange: ({ target }) => go(hrefWith(textChoice(target.checked))),
  });
  /** For each part, the question that it shows. */
  #shown = new Map();

  /** `onVersions` is told each new list of versions, once that is on the page. */
  constructor(chart, onVersions, signal) {
    Object.assign(this, { chart, onVersions });
    this.signals = new Map([this.#phrase, this.#versions].map((part) => [part, latestOf(signal)]));
    const bar = h(".search-bar.small", this.#field, h("button", "Date it"));
    const mainText = h(
      "label.switch",
      { title: "Leave out menus, sidebars and footers" },
      this.#switch,
      "Main text only",
    );
    this.sections = [
      h(
        "section.phrase",
        form("", (values) => go(hrefWith(values)), h("h2.eyebrow", "When did it say…"), bar),
        this.#phrase,
      ),
      h("section.versions", h("header", h("h2.eyebrow", "Versions"), mainText), this.#versions),
    ];
  }

  /** `leftOut` are the failures of the archives that `asked` does not name. */
  show(asked, leftOut, { find, versions }) {
    const isMainText = (this.#switch.checked = versions === "article");
    this.leftOut = leftOut;
    this.#ask(this.#versions, { ...asked, format: isMainText ? "article" : "text" }, (history, signal) => {
      const found = numbered(history.versions);
      setTimeout(() => signal.aborted || this.onVersions(found, isMainText));
      return versionList(found, history.loss);
    });
    this.#ask(this.#phrase, find && { ...asked, find }, (history) => {
      this.chart.showPhrase(history);
      return phraseFindings(history);
    });
  }

  #ask(part, asked, describe) {
    if (this.#shown.get(part) === JSON.stringify(asked)) return;
    this.#shown.set(part, JSON.stringify(asked));
    const signal = this.signals.get(part)();
    if (part === this.#phrase) {
      this.#field.value = asked?.find ?? "";
      this.chart.showPhrase(null);
    }
    if (asked) this.#load(part, asked, describe, signal);
    else fill(part);
  }

  #load(part, asked, describe, signal) {
    load(part, "Reading captures…", signal, async () => {
      const history = await call("history", asked, signal);
      history.failures.push(...this.leftOut);
      const further = () => this.#load(part, history.next, describe, signal);
      return [
        describe(history, signal),
        coverage(history, further),
        failuresState(history.failures),
        notesList(history.notes),
      ];
    });
  }
}

const textChoice = (isMainText) =>
  isMainText ? { versions: "article", format: "article" } : { versions: null, format: null };

function coverage({ coverage: { known, read, same_digest: same, unknown, unread, ...gap }, next }, further) {
  const tally = `${read.toLocaleString("en")} of ${count(known, "capture")} read`;
  const others = facts(
    same && `${count(same, "other")} with the same bytes`,
    unknown && `${unknown} unreadable or errors`,
  );
  if (!unread) return h("p.meta.coverage", facts(tally, others));
  const widest =
    gap.gap_start && `Widest gap: ${count(gap.widest_gap, "capture")}, ${days(gap.gap_start, gap.gap_end)}.`;
  return partial(
    tally,
    others,
    ["A brief change could hide among the rest. ", widest],
    next && button("Read more captures", further),
  );
}
