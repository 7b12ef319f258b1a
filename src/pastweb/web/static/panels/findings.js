// The sidebar beside the chart: a phrase's dates, and the page's versions.

import { form, h, input } from "../dom.js";
import { go, hrefWith } from "../router.js";
import { phraseFindings } from "./phrase.js";
import { Question } from "./question.js";
import { numbered, versionFindings } from "./versions.js";

export class Findings {
  #phrase;
  #versions;
  #find;
  #field = input("find", "", "Phrase", {
    placeholder: "A phrase on the page",
    "data-key": "f",
    type: "search",
  });
  #isPattern = checkbox((isOn) => ({ regex: isOn ? "true" : null, find: this.#field.value.trim() }));
  #isMainText = checkbox((isOn) => ({ versions: isOn ? "article" : null, format: isOn ? "article" : null }));

  /** `onVersions` is told each new list of versions, once that is on the page. */
  constructor(chart, onVersions, signal) {
    const report = (history) => history && onVersions(numbered(history.versions), this.#isMainText.checked);
    this.#phrase = new Question(phraseFindings, (history) => chart.showPhrase(history), signal);
    this.#versions = new Question(versionFindings, report, signal);
    const patternHint = "Take it as a regular expression, and date each distinct match";
    this.sections = [
      h(
        "section.phrase",
        heading("When did it say…", this.#isPattern, "Pattern", patternHint),
        form(".search-bar.small", (values) => go(hrefWith(values)), this.#field, h("button", "Date it")),
        this.#phrase.element,
      ),
      h(
        "section.versions",
        heading("Versions", this.#isMainText, "Main text only", "Leave out menus, sidebars and footers"),
        this.#versions.element,
      ),
    ];
  }

  show(asked, archives, { find = "", regex, versions }) {
    if (find !== this.#find) this.#field.value = this.#find = find;
    this.#isPattern.checked = Boolean(regex);
    this.#isMainText.checked = versions === "article";
    this.#versions.show({ ...asked, format: this.#isMainText.checked ? "article" : "text" }, archives);
    this.#phrase.show(find && { ...asked, find, regex: Boolean(regex) }, archives);
  }
}

/** `changes(isOn)` gives the parameters of the view that it leads to. */
function checkbox(changes) {
  return h("input", { type: "checkbox", onchange: ({ target }) => go(hrefWith(changes(target.checked))) });
}

function heading(name, box, label, title) {
  return h("header", h("h2.overline", name), h("label.switch", { title }, box, label));
}
