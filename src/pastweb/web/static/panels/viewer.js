// What is open under the chart: one capture to read, or two to compare.

import { addressOf, latestOf } from "../api.js";
import { button, fill, h } from "../dom.js";
import { day } from "../format.js";
import { go, hrefWith, note, restart } from "../router.js";
import { none } from "../states.js";
import { LIVE, offerLive, showComparison } from "./comparison.js";
import { captureLink, toCompare, toRead } from "./links.js";
import { showReader } from "./reader.js";

export class Viewer {
  /** The address that is read while none is chosen. */
  fallback = null;
  #panel = h("section.panel", { "aria-label": "Capture" });
  #prompt = h(
    "p.prompt",
    { role: "status", hidden: true },
    "Now pick the other capture, on the chart or among the versions. ",
  );
  #opened = null;
  /** The captures that are open, as `{address, time}`. A second pick is compared with the first. */
  #picks = [];
  #isPicking = false;
  #mayFetchLive = false;
  #versions = [];

  constructor(asked, listed, chart, signal) {
    this.asked = asked;
    this.listed = listed;
    this.chart = chart;
    this.nextSignal = latestOf(signal);
    this.#prompt.append(button("Cancel", () => this.#setPicking(false), { "data-key": "Escape" }));
    this.element = h(".viewer", this.#prompt, this.#panel);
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

  show({ at = this.fallback, before, after, format, find, regex }, isNavigation) {
    const phrase = regex ? null : find;
    this.#setPicking(false);
    const opened = JSON.stringify(before ? [before, after, format] : [at, format, phrase]);
    if (opened === this.#opened && !this.#mayFetchLive) return;
    this.#opened = opened;
    const signal = this.nextSignal();
    this.#hold((before ? [before, after] : [at]).map((address) => this.listed.find(address)).filter(Boolean));
    if (before) this.#compare({ before, after, format }, signal);
    else if (at) this.#read({ address: at, format, phrase }, signal);
    else
      fill(
        this.#panel,
        none(
          "Pick a capture on the chart",
          "The newest is opened once an archive has listed all of its own.",
        ),
      );
    const { top } = this.#panel.getBoundingClientRect();
    if (isNavigation && (top < 0 || top > innerHeight - 120))
      this.element.scrollIntoView({ block: top < 0 ? "start" : "center" });
  }

  #read(reading, signal) {
    const actions = (capture) => {
      const held = asPick(capture);
      this.#hold([held]);
      const step = (label, direction, key) => {
        const move = () => {
          const neighbour = this.listed.neighbour(held.time, direction);
          if (!neighbour) return;
          this.pick(neighbour);
          this.chart.reveal(neighbour.time);
        };
        return button(label, move, {
          "data-key": key,
          title: `The capture ${direction > 0 ? "after" : "before"} this (${key})`,
        });
      };
      return [
        h(".segments", step("‹ Earlier", -1, "["), step("Later ›", 1, "]")),
        button("Compare with…", () => this.#setPicking(true), {
          "data-key": "c",
          title: "Pick a second capture (c)",
        }),
        button("Compare with live", () => this.#fetchLive(held.address), {
          title: "Fetches the page from its own site",
        }),
      ];
    };
    showReader(this.#panel, { command: "content", ...reading, actions }, signal);
  }

  #compare({ before, after, format }, signal) {
    const mayFetchLive = this.#mayFetchLive;
    this.#mayFetchLive = false;
    if (after?.toLowerCase() === LIVE && !mayFetchLive)
      return offerLive(this.#panel, this.listed.url, () => this.#fetchLive(before));
    const { target, provider, collection } = this.asked;
    showComparison(this.#panel, { target, provider, collection, before, after, format }, signal, (sides) => {
      this.#hold(sides.map(asPick));
      if (after === LIVE) {
        // The live page is now an entry: the chart should show it, and a reload should fetch nothing.
        note({ after: addressOf(sides[1]) });
        restart();
      }
      return sides.map((side) => captureLink(side, "Read and cite"));
    });
  }

  #fetchLive(before) {
    this.#mayFetchLive = true;
    go(hrefWith(toCompare(before, LIVE)));
  }

  #hold(picks) {
    this.#picks = picks;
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
