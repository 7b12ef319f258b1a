// One archive's captures. Those that share a few pixels become one bar, taller the more it holds.

import { fill, h } from "../dom.js";
import { count, duration, facts, moment, sentence } from "../format.js";
import { why } from "../states.js";
import { colour } from "../theme.js";
import { indexAt } from "./captures.js";
import { edges, hatch, Track } from "./track.js";

const COLUMN_PX = 4;
const REACH_PX = 14;
const MIN_GAP_PX = 120;
const KINDS = ["good", "copy", "redirect", "error"];
const STATE_WORDS = { asking: "asking…", none: "none", failed: "failed" };

const kindOf = ({ status, original }) => (status >= 400 ? 3 : status >= 300 ? 2 : original ? 1 : 0);

export class Lane extends Track {
  constructor(lane) {
    super(".lane");
    this.lane = lane;
    this.element.dataset.lane = lane.name;
    this.remark = this.plot.appendChild(h("p.remark"));
    this.canvas.role = "application";
    this.canvas.ariaLabel = `Captures in ${lane.name}. Arrow keys move, Enter reads, Shift and Enter compares.`;
  }

  refresh() {
    const { name, title, state, captures, failures, notes } = this.lane;
    const tally = count(captures.length, "capture") + ({ partial: ", partial", asking: "…" }[state] ?? "");
    this.element.dataset.state = state;
    this.canvas.tabIndex = captures.length ? 0 : -1;
    fill(this.label, h("b", { title }, name), h("span", captures.length ? tally : STATE_WORDS[state]));
    const lead = {
      none: "Answered: no captures",
      failed: "Could not answer: ",
      partial: "Broke off, so there may be more: ",
    }[state];
    const said = lead && lead + failures.map(why).join("; ");
    fill(this.remark, facts(said, ...notes.map(sentence)));
  }

  paint(pen, scale) {
    const { captures, state } = this.lane;
    if (!captures.length) return;
    const floor = this.height - 7;
    if (state === "partial")
      hatch(pen, edges(scale, captures.at(-1).time)[0] + COLUMN_PX, scale.width, 7, floor - 7, "redirect");
    const columns = this.#tally(scale);
    this.columns = columns;
    const tallest = Math.log(Math.max(8, ...columns.map((column) => column.total)));
    for (const { x, total, kinds } of columns) {
      const height = (floor - 5) * (0.5 + (0.5 * Math.log(total)) / tallest);
      // Each kind has a least height, so that one error among a thousand captures still shows.
      const spare = height - 3 * kinds.filter(Boolean).length;
      let top = floor;
      kinds.forEach((n, kind) => {
        if (!n) return;
        const part = 3 + (spare * n) / total;
        pen.fillStyle = colour(KINDS[kind]);
        top -= part;
        pen.fillRect(x, top, COLUMN_PX - 1, part);
      });
    }
    if (state === "complete" && this.lane.name !== "local") this.#nameGaps(pen, scale, columns);
  }

  #tally(scale) {
    const { captures } = this.lane;
    const { start, end } = scale;
    const columnMs = (scale.span / scale.width) * COLUMN_PX;
    const columns = [];
    let column,
      columnEnd = -Infinity;
    for (let index = indexAt(captures, start), stop = indexAt(captures, end); index < stop; index++) {
      const capture = captures[index];
      if (capture.time >= columnEnd) {
        // Columns are fixed in time and not on the screen, so that bars keep their shape while panning.
        columnEnd = (Math.floor(capture.time / columnMs) + 1) * columnMs;
        column = {
          x: Math.round(scale.x(columnEnd - columnMs)),
          first: index,
          total: 0,
          kinds: [0, 0, 0, 0],
        };
        columns.push(column);
      }
      column.total++;
      column.kinds[kindOf(capture)]++;
    }
    // A capture that stands alone is drawn at its own time, under its flag.
    columns.forEach((each, place) => {
      const isCrowded = [columns[place - 1], columns[place + 1]].some(
        (other) => Math.abs(other?.x - each.x) < 2 * COLUMN_PX,
      );
      if (each.total === 1 && !isCrowded) each.x = Math.round(scale.x(captures[each.first].time)) - 1;
    });
    return columns;
  }

  #nameGaps(pen, scale, columns) {
    const { captures } = this.lane;
    const usualMs = (captures.at(-1).time - captures[0].time) / captures.length;
    pen.font = "italic 11px system-ui, sans-serif";
    pen.textAlign = "center";
    pen.fillStyle = colour("muted");
    for (const index of [...columns.map((column) => column.first), indexAt(captures, scale.end)]) {
      if (!index || index === captures.length) continue;
      const [before, after] = [captures[index - 1].time, captures[index].time];
      const [left, right] = edges(scale, before, after);
      if (right - left < MIN_GAP_PX || after - before < 2 * usualMs) continue;
      pen.fillText(`gap of ${duration(after - before)}`, (left + right) / 2, this.height / 2 + 4);
    }
  }

  hit(x, scale) {
    const { captures } = this.lane;
    const index = indexAt(captures, scale.time(x));
    const away = (capture) => Math.abs(scale.x(capture.time) - x);
    const [nearest] = captures
      .slice(Math.max(index - 1, 0), index + 1)
      .sort((one, other) => away(one) - away(other));
    return nearest && away(nearest) <= REACH_PX ? this.describe(nearest, scale) : null;
  }

  describe(capture, scale) {
    const index = indexAt(this.lane.captures, capture.time);
    const others = (this.columns?.findLast((column) => column.first <= index)?.total ?? 1) - 1;
    const lines = [
      moment(capture.time) + (capture.isEstimated ? " (estimated)" : ""),
      facts(
        this.lane.name,
        capture.status && `status ${capture.status}`,
        capture.original && "your copy of an archive's capture",
      ),
      others > 0 && `${count(others, "more capture")} in this bar; drag across it to zoom`,
    ];
    return { address: capture.address, time: capture.time, x: scale.x(capture.time), lines };
  }

  /** The capture so many on from `place`, which may be in another lane; with none, from mid-view. */
  step(place, by, scale) {
    const { captures } = this.lane;
    const time = place?.time ?? scale.time(scale.width / 2);
    const next = indexAt(captures, time);
    const own = captures.findIndex((capture) => capture.address === place?.address);
    const from = own >= 0 ? own : next - Number(by > 0 && captures[next]?.time !== time);
    return captures[Math.min(Math.max(from + by, 0), captures.length - 1)];
  }
}
