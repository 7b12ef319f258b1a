// What is open under the chart: the changelog, one capture to read, or two to compare.

import { addressOf, latestOf } from "../api.js";
import { button, fill, form, h, input, keyButton } from "../dom.js";
import { day } from "../format.js";
import { go, hrefWith, note, restart, tabLink } from "../router.js";
import { loading } from "../states.js";
import { LIVE, offerLive, showComparison } from "./comparison.js";
import { captureLink, TO_CHANGELOG, toCompare, toRead } from "./links.js";
import { showReader } from "./reader.js";

const NEWEST = "newest";
const CHANGELOG = "changelog";

export class Viewer {
  /** The address that is read, while neither a capture nor the changelog is chosen. */
  fallback = null;
  /** Whether enough is listed to say which capture is nearest a time. */
  isListed = false;
  changelog = h(
    "section.card.panel",
    { "aria-label": "Changelog" },
    loading("Waiting for an archive to answer…"),
  );
  #panel = h("section.card.panel", { "aria-label": "Capture" });
  #sheet = h("div");
  #tabs = h("nav.tabs", { "aria-label": "Shown" });
  #steps = h(".actions.steps");
  #prompt = h(
    "p.prompt",
    { role: "status", hidden: true },
    "Now pick the other capture, on the chart or among the versions. ",
  );
  #opened = null;
  /** The captures that are open, as `{address, time}`. A second pick is compared with the first. */
  #picks = [];
  /** The address that was asked for; of two, the later side's. */
  #address = null;
  #isPicking = false;
  #mayFetchLive = false;
  #versions = [];

  constructor(asked, listed, chart, signal) {
    this.asked = asked;
    this.listed = listed;
    this.chart = chart;
    this.nextSignal = latestOf(signal);
    this.#prompt.append(button("Cancel", () => this.#setPicking(false), { "data-key": "Escape" }));
    this.element = h(".viewer", this.#prompt, this.#bar(), this.#sheet);
    // While a second capture is awaited, a link that would open one picks it instead.
    const pickFromLink = (event) => {
      const link = event.target.closest("a[data-time]");
      if (!link || !(this.#isPicking || event.shiftKey)) return;
      event.preventDefault();
      this.pick({ address: JSON.parse(link.dataset.changes).at, time: Date.parse(link.dataset.time) }, true);
    };
    document.addEventListener("click", pickFromLink, { capture: true, signal });
  }

  pick(capture, isSecond) {
    const [held] = this.#picks;
    const isPair = (isSecond || this.#isPicking) && held && held.address !== capture.address;
    const pair = isPair && [held, capture].sort((one, other) => one.time - other.time);
    go(hrefWith(pair ? toCompare(pair[0].address, pair[1].address) : toRead(capture.address)));
  }

  setVersions(versions) {
    this.#versions = versions;
    this.#markVersion();
  }

  show({ at, near, before, after, format, find, regex }, isNavigation) {
    const isChosen = Boolean(before || at || near);
    const isOpen = Boolean(isChosen || (this.fallback && format !== CHANGELOG));
    const time = Date.parse(near) || Infinity;
    if (isOpen) at ??= near ? this.isListed && this.listed.nearest(time)?.address : this.fallback;
    this.#setPicking(false);
    const opened = JSON.stringify(isOpen && [before ? [before, after] : at, format, find, regex]);
    if (opened === this.#opened && !this.#mayFetchLive) return;
    this.#opened = opened;
    this.#address = before ? after : at;
    const signal = this.nextSignal();
    this.#hold((before ? [before, after] : [at]).map((address) => this.listed.find(address)).filter(Boolean));
    this.chart.cursor = this.#place;
    this.#showTabs(before ? "comparison" : isOpen ? "capture" : "changelog");
    const sheet = isOpen ? this.#panel : this.changelog;
    if (!sheet.isConnected) fill(this.#sheet, sheet);
    const { target, provider, collection } = this.asked;
    const shown = {
      asked: { target, provider, collection },
      format,
      wanted: { find, regex: Boolean(regex) },
    };
    let loaded;
    if (before) loaded = this.#compare({ ...shown, before, after }, signal);
    else if (at) loaded = this.#read({ ...shown, address: at }, time < Infinity && near, signal);
    else if (near) fill(this.#panel, loading("Looking for the nearest capture…"));
    const top = () => this.element.getBoundingClientRect().top;
    const comeUp = () => top() > innerHeight * 0.6 && this.element.scrollIntoView();
    if (isNavigation && top() < 0) this.element.scrollIntoView();
    else if (isNavigation) comeUp();
    // A link that names a capture is opened while the chart above it is still growing.
    else if (isChosen) loaded?.then(comeUp);
  }

  /** It outlives what is shown, so that no key press is dropped and the focus stays. */
  #bar() {
    fill(
      this.#steps,
      h(
        ".segments",
        keyButton("‹ Earlier", "The capture before", "[", () => this.#step(-1)),
        keyButton("Later ›", "The capture after", "]", () => this.#step(1)),
      ),
      h(
        ".segments",
        keyButton("« Older version", "The version before", "{", () => this.#stepVersion(-1)),
        keyButton("Newer version »", "The version after", "}", () => this.#stepVersion(1)),
      ),
    );
    const submit = h("button", "Go");
    const goToDate = ({ near }) => {
      go(hrefWith({ ...TO_CHANGELOG, near }));
      submit.focus();
    };
    const date = input("near", "", "Go to date", {
      type: "date",
      required: true,
      "data-key": "g",
      title: "Go to date (g)",
    });
    return h(".viewer-bar", this.#tabs, this.#steps, form(".go-to", goToDate, date, submit));
  }

  #showTabs(current) {
    if (this.element.dataset.shown === current) return;
    this.element.dataset.shown = current;
    const tab = (name, changes, label) => tabLink(label, changes, name === current);
    const hadFocus = this.#tabs.contains(document.activeElement);
    fill(
      this.#tabs,
      tab("changelog", { ...TO_CHANGELOG, format: CHANGELOG }, "Changelog"),
      current === "capture"
        ? tab(current, {}, "Capture")
        : tab("capture", { ...TO_CHANGELOG, near: NEWEST, format: null }, "Newest capture"),
      current === "comparison" && tab(current, {}, "Comparison"),
    );
    if (hadFocus) this.#tabs.querySelector("[aria-current]").focus();
  }

  /** Steps start from the capture that was asked for, whichever one the archive served. */
  get #place() {
    return this.listed.find(this.#address) ?? this.#picks.at(-1);
  }

  #step(direction) {
    const next = this.#place ? this.listed.neighbour(this.#place, direction) : this.listed.nearest(Infinity);
    if (!next) return;
    this.pick(next);
    this.chart.reveal(next.time);
  }

  /** From a comparison it leads to the change that made the next version, and otherwise to that version. */
  #stepVersion(direction) {
    const time = this.#place?.time ?? Infinity;
    const isComparing = this.element.dataset.shown === "comparison";
    const versions = this.#versions.filter((version) => !isComparing || version.changes);
    const next =
      direction > 0
        ? versions.find(({ first }) => Date.parse(first.time) > time)
        : versions.findLast(({ last }) => Date.parse(last.time) < time);
    if (!next) return;
    const address = addressOf(next.first);
    go(hrefWith(isComparing ? toCompare(addressOf(next.previous), address) : toRead(address)));
    this.chart.reveal(Date.parse(next.first.time));
  }

  #read(reading, near, signal) {
    const actions = (capture) => {
      const held = asPick(capture);
      this.#hold([held]);
      return [
        keyButton("Compare with…", "Pick a second capture", "c", () => this.#setPicking(true)),
        button("Compare with live", () => this.#fetchLive(held.address), {
          title: "Fetches the page from its own site",
        }),
      ];
    };
    const asked = { ...reading.asked, near };
    return showReader(this.#panel, { ...reading, command: "content", asked, actions }, signal);
  }

  #compare(comparing, signal) {
    const { before, after } = comparing;
    const mayFetchLive = this.#mayFetchLive;
    this.#mayFetchLive = false;
    if (after?.toLowerCase() === LIVE && !mayFetchLive)
      return offerLive(this.#panel, this.listed.url, () => this.#fetchLive(before));
    return showComparison(this.#panel, comparing, signal, (sides) => {
      this.#hold(sides.map(asPick));
      if (after === LIVE) this.showKept({ after: addressOf(sides[1]) });
      return sides.map((side) => captureLink(side, "Read and cite"));
    });
  }

  /** The live page is now an entry: the chart should show it, and a reload should fetch nothing. */
  showKept(changes) {
    const names = this.listed.lanes.map((lane) => lane.name);
    note({ ...changes, ...(!names.includes("local") && { provider: [...names, "local"].join() }) });
    restart();
  }

  #fetchLive(before) {
    this.#mayFetchLive = true;
    go(hrefWith(toCompare(before, LIVE)));
  }

  #hold(picks) {
    this.#picks = picks;
    this.chart.cursor ??= this.#place;
    this.chart.showPins(
      picks.map(({ time }, index) => ({
        time,
        name: picks.length > 1 ? ["Before", "After"][index] : day(time),
      })),
    );
    this.#markVersion();
  }

  #markVersion() {
    const time = this.#picks.at(-1)?.time;
    const current = this.#versions.findIndex(
      ({ first, last }) => Date.parse(first.time) <= time && time <= Date.parse(last.time),
    );
    for (const item of document.querySelectorAll("[data-version]")) {
      item.ariaCurrent = Number(item.getAttribute("data-version")) === current ? "true" : null;
    }
  }

  #setPicking(isPicking) {
    this.#isPicking = isPicking;
    this.#prompt.hidden = !isPicking;
  }
}

const asPick = (capture) => ({ address: addressOf(capture), time: Date.parse(capture.time) });
