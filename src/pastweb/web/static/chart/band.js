// What `history` found, as stretches of time: the versions, or when a phrase was there.

import { addressOf } from "../api.js";
import { fill, h } from "../dom.js";
import { count, day, days, sentence } from "../format.js";
import { colour } from "../theme.js";
import { edges, hatch, Track } from "./track.js";

const INSET_PX = 7;
const MIN_WIDTH_PX = 3;

export class Band extends Track {
  #stretches = [];

  constructor(selector, name) {
    super(`.band${selector}`);
    this.name = name;
    this.element.hidden = true;
  }

  /** A stretch is `{first, last, lines, tint?, label?}` between two captures. One with no tint is unknown. */
  show(detail, stretches) {
    this.#stretches = stretches.map((each) => ({
      ...each,
      start: Date.parse(each.first.time),
      end: Date.parse(each.last.time),
    }));
    this.element.hidden = !stretches.length;
    fill(this.label, h("b", this.name), h("span", { title: detail }, detail));
  }

  paint(pen, scale) {
    const height = this.height - 2 * INSET_PX;
    for (const { start, end, tint, label } of this.#stretches) {
      const [left, right] = edges(scale, start, end);
      if (right < 0 || left > scale.width) continue;
      if (!tint) {
        hatch(pen, left + 2, right - 2, INSET_PX + 4, height - 8, "faint");
        continue;
      }
      pen.fillStyle = colour(tint);
      pen.beginPath();
      pen.roundRect(left - 1, INSET_PX, Math.max(right - left + 2, MIN_WIDTH_PX), height, 3);
      pen.fill();
      const textLeft = Math.max(left, 0) + 5;
      pen.fillStyle = colour(tint === "error" ? "card" : "on-tint");
      if (pen.measureText(label).width + 3 < right - textLeft)
        pen.fillText(label, textLeft, this.height / 2 + 0.5);
    }
  }

  hit(x, scale) {
    const under = this.#stretches.filter(
      ({ start, end }) => scale.x(start) - MIN_WIDTH_PX <= x && x <= scale.x(end) + MIN_WIDTH_PX,
    );
    const found = under.findLast((stretch) => stretch.tint) ?? under[0];
    return found && { lines: found.lines, address: found.tint && addressOf(found.first), time: found.start };
  }
}

function between(first, last, what, unread) {
  return {
    first,
    last,
    lines: [
      `${what} between ${day(first.time)} and ${day(last.time)}`,
      unread > 0 && `${count(unread, "capture")} between them not read`,
    ],
  };
}

export function versionStretches(versions) {
  return versions.flatMap((version, index) => {
    const { first, last, flaw, number, tint } = version;
    const lines = [flaw ? sentence(flaw) : `Version ${number}`, days(first.time, last.time)];
    const own = { first, last, lines, tint, label: flaw ?? `v${number}` };
    return index ? [between(versions[index - 1].last, first, "Changed", version.unread_before), own] : [own];
  });
}

export function phraseStretches({ edges: changes, first_seen: firstSeen, last_seen: lastSeen }) {
  const present = (first, last) => ({
    first,
    last,
    tint: "phrase",
    label: "on the page",
    lines: ["On the page", days(first.time, last.time)],
  });
  const stretches = [];
  let since = firstSeen;
  for (const { appeared, before, after, unread, unknown } of changes) {
    if (!appeared) stretches.push(present(since, before));
    stretches.push(between(before, after, appeared ? "Appeared" : "Vanished", unread + unknown));
    since = appeared ? after : null;
  }
  return since ? [...stretches, present(since, lastSeen)] : stretches;
}
