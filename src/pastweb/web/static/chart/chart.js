// The chart: its rows on one time scale, the zoom controls, and the tooltip.

import { fill, h, signButton } from "../dom.js";
import { days } from "../format.js";
import { Axis } from "./axis.js";
import { Band, phraseStretches, versionStretches } from "./band.js";
import { listenToKeys, listenToOverview, listenToPointer } from "./gestures.js";
import { Lane } from "./lane.js";
import { Scale } from "./scale.js";

const LEGEND = {
  good: "Capture",
  copy: "Kept copy",
  redirect: "Redirect",
  error: "Error",
  unknown: "Not known",
};
// Browsers limit how often the address may be rewritten.
const ADDRESS_DELAY_MS = 200;

export class Chart {
  scale = new Scale();
  /** Where the user is: the capture that was last opened, or that the arrow keys are on. */
  cursor = null;
  #pins = [];
  #axis = new Axis();
  #versions = new Band(".versions-band", "Versions");
  #phrase = new Band(".phrase-band", "Phrase");
  #tooltip = h(".tooltip", { role: "status", hidden: true });
  #brush = h(".brush", { hidden: true });
  #thumb = h("i");
  #range = h("span.range");
  #frame = null;
  #noting = null;

  /** `actions` has `pick(capture, isSecond)` and `onZoom(view)`. */
  constructor(listed, actions, signal) {
    this.listed = listed;
    this.actions = actions;
    this.lanes = listed.lanes.map((lane) => new Lane(lane));
    this.tracks = [this.#axis, this.#versions, this.#phrase, ...this.lanes];
    const overview = h(".overview", this.#thumb);
    const rows = h(
      ".tracks",
      this.tracks.map((track) => track.element),
      this.#brush,
      this.#tooltip,
    );
    this.element = h(
      "section.card.chart",
      { "aria-label": "Captures over time" },
      rows,
      overview,
      this.#footer(),
    );
    for (const track of this.tracks) listenToPointer(this, track);
    for (const lane of this.lanes) listenToKeys(this, lane);
    listenToOverview(this, overview);
    const resizes = new ResizeObserver(() => this.#redraw());
    resizes.observe(rows);
    addEventListener("themechange", () => this.#redraw(), { signal });
    signal.addEventListener("abort", () => {
      resizes.disconnect();
      clearTimeout(this.#noting);
    });
  }

  #footer() {
    const control = (label, name, key, change) => signButton(label, name, key, () => this.move(change));
    const focus = () => [this.cursor?.time].find((time) => this.scale.start < time && time < this.scale.end);
    return h(
      "footer",
      h(
        "ul.legend",
        Object.entries(LEGEND).map(([kind, name]) => h(`li.${kind}`, name)),
      ),
      h("span.hint", "Click to read · Shift-click to compare · drag to zoom"),
      this.#range,
      h(
        ".segments",
        control("−", "Zoom out", "-", () => this.scale.zoom(2.5, focus())),
        control("+", "Zoom in", "+", () => this.scale.zoom(0.4, focus())),
        control("All", "Show all", "0", () => this.scale.show(...this.scale.whole)),
      ),
    );
  }

  refresh() {
    if (this.listed.extent) this.scale.cover(this.listed.extent);
    for (const lane of this.lanes) lane.refresh();
    this.element.classList.toggle("is-empty", !this.listed.total);
    this.#redraw();
  }

  showVersions(versions, format) {
    this.#versions.show(format === "text" ? "of all the text" : "of the wording", versionStretches(versions));
    this.#redraw();
  }

  showPhrase(history) {
    this.#phrase.show(`“${history?.find}”`, history ? phraseStretches(history) : []);
    this.#redraw();
  }

  showPins(pins) {
    this.#pins = pins;
    this.#redraw();
  }

  /** `view` is two ISO times with `..` between them; anything else shows all. */
  showWindow(view = "") {
    if (this.#noting) return;
    const [start, end] = view.split("..").map(Date.parse);
    this.scale.zoomed = start < end ? [start, end] : null;
    this.#redraw();
  }

  move(change) {
    change();
    this.tell(null);
    this.#redraw();
    clearTimeout(this.#noting);
    this.#noting = setTimeout(() => {
      this.#noting = null;
      this.actions.onZoom(
        this.scale.zoomed?.map((time) => `${new Date(time).toISOString().slice(0, 19)}Z`).join(".."),
      );
    }, ADDRESS_DELAY_MS);
  }

  reveal(time) {
    const { scale } = this;
    if (time < scale.start || time > scale.end)
      this.move(() => scale.pan(time - scale.start - scale.span / 2));
  }

  choose(hit, isSecond) {
    if (hit?.period) this.move(() => this.scale.show(...hit.period));
    else if (hit?.address) this.actions.pick(hit, isSecond);
  }

  tell(hit, track) {
    const tooltip = this.#tooltip;
    tooltip.hidden = !hit;
    if (!hit) return;
    const [title, ...rest] = hit.lines;
    fill(
      tooltip,
      h("b", title),
      rest.map((line) => line && h("span", line)),
    );
    const { offsetLeft, offsetTop } = track.plot;
    const left = Math.min(
      Math.max(hit.x - tooltip.offsetWidth / 2, 0),
      this.scale.width - tooltip.offsetWidth,
    );
    Object.assign(tooltip.style, { left: `${offsetLeft + left}px`, top: `${offsetTop + track.height}px` });
    tooltip.style.setProperty("--point", `${hit.x - left}px`);
  }

  brush(xs) {
    this.#brush.hidden = !xs;
    if (!xs) return;
    const left = this.#axis.plot.offsetLeft + Math.min(...xs);
    Object.assign(this.#brush.style, { left: `${left}px`, width: `${Math.abs(xs[0] - xs[1])}px` });
  }

  #redraw() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      this.#draw();
    });
  }

  #draw() {
    const { scale } = this;
    scale.width = this.lanes[0].canvas.clientWidth || 1;
    const marks = this.listed.total ? scale.marks() : [];
    for (const track of this.tracks) if (!track.element.hidden) track.draw(scale, marks, this.#pins);
    const [first, last] = scale.whole;
    const share = (ms) => `${(100 * ms) / (last - first)}%`;
    Object.assign(this.#thumb.style, { left: share(scale.start - first), width: share(scale.span) });
    this.element.classList.toggle("is-zoomed", Boolean(scale.zoomed));
    fill(this.#range, scale.zoomed && days(scale.start, scale.end));
  }
}
