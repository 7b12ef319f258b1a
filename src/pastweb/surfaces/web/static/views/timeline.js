// One page's history: the chart, the findings beside it, and the capture or comparison that is open.

import { latestOf, stream } from "../api.js";
import { Chart } from "../chart/chart.js";
import { Holdings } from "../chart/holdings.js";
import { field, fill, form, h, searchBar } from "../dom.js";
import { bare, count, day } from "../format.js";
import { Desk } from "../panels/desk.js";
import { phraseForm, showPhrase } from "../panels/phrase.js";
import { showVersions } from "../panels/versions.js";
import { href, note, params, restart } from "../router.js";
import { errorState, failed, loading, none, notesList, partial } from "../states.js";
import { lookUp } from "./home.js";

export function timelineView(values, signal) {
  const page = new Page(values, signal);
  page.listCaptures();
  return {
    title: bare(values.url),
    element: h(".view.timeline", addressForm(values), page.body),
    subject: ["url", "provider", "collection", "from", "to"],
    update: (changed, isNavigation) => page.update(changed, isNavigation),
  };
}

function addressForm({ url, provider, collection, from, to }) {
  const narrowing = h(
    "details.options",
    { open: Boolean(provider || collection || from || to) },
    h("summary", "Dates and archives"),
    h(
      ".fields",
      field("from", from, "From", "2015"),
      field("to", to, "To", "2020-06"),
      field("provider", provider, "Providers", "all, or names with commas"),
      field("collection", collection, "Collection", "number, crawl or user/slug"),
    ),
  );
  return form(".query", lookUp, searchBar("url", url, "Address of a page", "example.com/terms", "Show history"), narrowing);
}

class Page {
  constructor({ url, provider, collection, from, to }, signal) {
    this.asked = { target: url, provider, collection, from, to };
    this.signal = signal;
    this.body = h("div", loading("Finding which archives to ask…"));
    this.headline = h("h1.headline", { "aria-live": "polite" });
    this.below = h("div");
    this.phrase = h("div");
    this.nextPhraseSignal = latestOf(signal);
  }

  async listCaptures() {
    try {
      for await (const line of stream("lanes", this.asked, this.signal)) {
        if (line.lanes) this.layOut(line);
        else this.holdings.take(line);
        this.report();
      }
    } catch (error) {
      if (this.signal.aborted) return;
      if (!this.holdings) return fill(this.body, errorState(error, restart));
      this.holdings.breakOff(error.message);
      this.report();
    }
  }

  layOut({ url, pin, notes, lanes }) {
    this.holdings = new Holdings(lanes);
    this.pin = pin;
    const actions = { pick: (...picked) => this.desk.pick(...picked), onZoom: (view) => note({ view }) };
    this.chart = new Chart(this.holdings, actions, this.signal);
    this.chart.showWindow(params().view);
    this.desk = new Desk(this.asked, this.holdings, this.chart, this.signal);
    const widen = pin && ["Showing only the archive that holds this capture. ", h("a", { href: href("/timeline", { url }) }, "Ask every archive about this address")];
    const site = !pin && h("a", { href: href("/site", { url: new URL(url).host }) }, "Other pages of this site");
    fill(this.body, h(".heading", this.headline, h("p.meta", widen, site)), notesList(notes), this.chart.element, this.below);
    this.url = url;
  }

  report() {
    const { holdings } = this;
    this.chart.refresh();
    fill(this.headline, headline(holdings, this.versions));
    this.chart.element.classList.toggle("is-empty", !holdings.total);
    if (holdings.lanes.some((lane) => lane.state !== "asking" && lane.captures.length)) this.openDesk();
    else if (holdings.isSettled) fill(this.below, this.nothingState());
  }

  /** Not before a listing has ended, so that `history` finds it cached instead of asking again. */
  openDesk() {
    if (this.rail) return;
    const versions = h("div");
    this.rail = h("aside.rail", h("section.phrase", phraseForm(params().find), this.phrase), h("section.versions", versions));
    fill(this.below, h(".workspace", this.rail, this.desk.element));
    this.desk.fallback = this.pin ?? this.holdings.newestGood()?.address;
    this.update(params());
    showVersions(versions, this.asked, this.signal, (history) => {
      this.versions = history.versions;
      this.chart.showVersions(history.versions);
      this.desk.setVersions(history.versions);
      this.report();
    });
  }

  update(values, isNavigation) {
    this.chart?.showWindow(values.view);
    if (!this.rail) return;
    this.desk.show(values, isNavigation);
    if (values.find === this.sought) return;
    this.sought = values.find;
    this.rail.querySelector("[name=find]").value = values.find ?? "";
    this.chart.showPhrase(null);
    const signal = this.nextPhraseSignal();
    if (values.find) showPhrase(this.phrase, { ...this.asked, find: values.find }, signal, (history) => this.chart.showPhrase(history));
    else fill(this.phrase);
  }

  nothingState() {
    const { lanes, unanswered } = this.holdings;
    if (this.holdings.isUnanswered) {
      return failed("No archive could answer", "This does not mean that nothing is archived. Each lane says what went wrong.", restart);
    }
    if (unanswered.length) {
      return partial("None in the archives that answered", `${unanswered.map((lane) => lane.name).join(", ")} could not answer, and may hold captures.`);
    }
    const site = h("a", { href: href("/site", { url: new URL(this.url).host }) }, "look through the site's other pages");
    const dates = this.asked.from || this.asked.to ? " from these dates" : "";
    return none("Nothing archived at this address", `${count(lanes.length, "archive")} answered, with no capture${dates}. Check the spelling, or `, site, ".");
  }
}

function headline(holdings, versions) {
  const { total, unanswered, isSettled, extent } = holdings;
  const missing = unanswered.length > 0 && h(`span.badge.${holdings.isUnanswered ? "failed" : "partial"}`, `${count(unanswered.length, "archive")} did not answer${total ? " in full" : ""}`);
  if (!total) return [!isSettled ? "Asking the archives…" : unanswered.length ? "No captures so far" : "No captures", missing];
  const good = versions?.filter((version) => !version.flaw).length;
  const [first, last] = extent.map(day);
  return [
    h("span", h("b", count(total, "capture")), isSettled ? "" : " so far", first === last ? ` on ${first}` : ` from ${first} to ${last}`, good > 0 && [", ", h("b", count(good, "version")), " found"]),
    missing,
  ];
}
