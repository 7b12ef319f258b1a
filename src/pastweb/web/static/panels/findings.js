// The two questions about a page: its versions, and a phrase's dates.

import { fill, form, h, input } from "../dom.js";
import { go, hrefWith } from "../router.js";
import { changelog } from "./changelog.js";
import { phraseFindings } from "./phrase.js";
import { Question } from "./question.js";
import { numbered, versionList } from "./versions.js";

export class Findings {
  #phrase;
  #versions;
  #find;
  #field = input("find", "", "Phrase", {
    placeholder: "A phrase on the page",
    "data-key": "f",
    type: "search",
  });
  #isPattern = h("input", {
    type: "checkbox",
    onchange: ({ target }) => go(hrefWith({ regex: target.checked, find: this.#field.value.trim() })),
  });

  /** `onVersions` is told each new list of versions once it is on the page, and `onRead` of any answer. */
  constructor(chart, { onVersions, onRead }, signal) {
    const list = h("section.versions");
    let hasNewCaptures = false;
    const catchUp = () => hasNewCaptures && this.#versions.catchUp();
    const onPhrase = (history) => {
      chart.showPhrase(history);
      hasNewCaptures = Boolean(history);
      catchUp();
      if (history) onRead();
    };
    const onChangelog = (history) => {
      if (!history) return;
      const versions = numbered(history.versions);
      fill(
        list,
        versions.length > 0 && [h("h2.overline", "Versions"), versionList(versions, history.format)],
      );
      onVersions(versions, history.format);
      catchUp();
      hasNewCaptures = false;
      onRead();
    };
    this.#phrase = new Question("history", phraseFindings, onPhrase, signal);
    this.#versions = new Question("changelog", changelog, onChangelog, signal);
    this.changelog = this.#versions.element;
    const title = "Take it as a regular expression, and date each distinct match";
    this.sections = [
      h(
        "section.phrase",
        h(
          "header",
          h("h2.overline", "When did it say…"),
          h("label.meta.switch", { title }, this.#isPattern, "Pattern"),
        ),
        form(".search-bar.small", (values) => go(hrefWith(values)), this.#field, h("button", "Date it")),
        this.#phrase.element,
      ),
      list,
    ];
  }

  show(asked, archives, { find = "", regex, versions }) {
    if (find !== this.#find) this.#field.value = this.#find = find;
    this.#isPattern.checked = Boolean(regex);
    this.#versions.show({ ...asked, format: versions === "text" ? "text" : "article" }, archives);
    this.#phrase.show(find && { ...asked, find, regex: Boolean(regex) }, archives);
  }
}
