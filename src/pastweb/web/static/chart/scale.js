// The stretch of time in view, and the calendar marks along it.

import { DAY_MS, MONTHS } from "../format.js";

const HOUR_MS = DAY_MS / 24;
const MIN_SPAN_MS = HOUR_MS;
const MIN_MARK_PX = 58;
// Each step is [months, milliseconds]; one of the two is zero.
const STEPS = [
  ...[1 / 6, 1, 3, 6, 12, 24, 48, 168].map((hours) => [0, hours * HOUR_MS]),
  ...[1, 3, 6, 12, 24, 60, 120, 1200].map((months) => [months, 0]),
];

export class Scale {
  width = 1;
  whole = [Date.UTC(1996, 0), Date.now()];
  /** Null while everything is in view. */
  zoomed = null;

  get start() {
    return (this.zoomed ?? this.whole)[0];
  }

  get end() {
    return (this.zoomed ?? this.whole)[1];
  }

  get span() {
    return this.end - this.start;
  }

  x(time) {
    return ((time - this.start) / this.span) * this.width;
  }

  time(x) {
    return this.start + (x / this.width) * this.span;
  }

  cover([first, last]) {
    const margin = Math.max((last - first) * 0.025, last === first ? 15 * DAY_MS : MIN_SPAN_MS);
    this.whole = [first - margin, last + margin];
  }

  show(start, end) {
    const span = Math.max(end - start, MIN_SPAN_MS);
    const [first, last] = this.whole;
    const from = Math.min(Math.max((start + end - span) / 2, first), last - span);
    this.zoomed = span >= last - first ? null : [from, from + span];
  }

  zoom(factor, around = this.start + this.span / 2) {
    const bounded = Math.max(factor, MIN_SPAN_MS / this.span);
    this.show(around - (around - this.start) * bounded, around + (this.end - around) * bounded);
  }

  pan(ms) {
    this.show(this.start + ms, this.end + ms);
  }

  /** Each mark is `{time, end, label, isYear}`. The first lies at or before the start. */
  marks() {
    const least = (MIN_MARK_PX / this.width) * this.span;
    const [months, ms] =
      STEPS.find(([inMonths, inMs]) => inMonths * 30 * DAY_MS + inMs >= least) ?? STEPS.at(-1);
    const date = new Date(this.start);
    const firstMonth = Math.floor((date.getUTCFullYear() * 12 + date.getUTCMonth()) / months) * months;
    const at = (n) =>
      ms ? (Math.floor(this.start / ms) + n) * ms : Date.UTC(2000, firstMonth - 24_000 + n * months);
    const marks = [];
    for (let n = 0; at(n) < this.end; n++)
      marks.push({ time: at(n), end: at(n + 1), ...named(at(n), months) });
    return marks;
  }
}

function named(time, isByMonth) {
  const date = new Date(time);
  const month = MONTHS[date.getUTCMonth()];
  if (isByMonth)
    return date.getUTCMonth() ? { label: month } : { label: `${date.getUTCFullYear()}`, isYear: true };
  return { label: time % DAY_MS ? date.toISOString().slice(11, 16) : `${date.getUTCDate()} ${month}` };
}
