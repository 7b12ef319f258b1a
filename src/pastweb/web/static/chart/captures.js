// What each archive holds of one page, as the lines of `/api/lanes` arrive.

/** The index of the first capture at or after a time. */
export function indexAt(captures, time) {
  let [low, high] = [0, captures.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (captures[middle].time < time) low = middle + 1;
    else high = middle;
  }
  return low;
}

export class PageCaptures {
  #byAddress = new Map();
  #distinct = new Set();

  /** A lane's state is `asking`, then `complete`, `none`, `partial` or `failed`. */
  constructor(url, lanes) {
    this.url = url;
    this.lanes = lanes.map((lane) => ({ ...lane, state: "asking", captures: [], failures: [], notes: [] }));
  }

  take({ lane: name, captures: rows, ...ending }) {
    const lane = this.lanes.find((each) => each.name === name);
    if (!rows) return Object.assign(lane, ending);
    const { captures } = lane;
    let isSorted = true;
    for (const [seconds, status, address, original, isEstimated] of rows) {
      const capture = { time: seconds * 1000, status, address, original, isEstimated, lane };
      // Archives sort by stamp, and an impossible stamp sorts apart from its estimated time.
      isSorted &&= !(capture.time < captures.at(-1)?.time);
      captures.push(capture);
      this.#byAddress.set(address, capture);
      this.#distinct.add(original ?? address);
    }
    if (!isSorted) captures.sort((one, other) => one.time - other.time);
  }

  breakOff(detail) {
    for (const lane of this.lanes.filter((each) => each.state === "asking")) {
      Object.assign(lane, {
        state: lane.captures.length ? "partial" : "failed",
        failures: [{ reason: "unavailable", detail }],
      });
    }
  }

  /** A kept copy and the capture that it copies count as one. */
  get total() {
    return this.#distinct.size;
  }

  /** Some lane has only a sample of its captures. */
  get isThinned() {
    return this.lanes.some((lane) => lane.is_thinned);
  }

  get isSettled() {
    return this.lanes.every((lane) => lane.state !== "asking");
  }

  get unanswered() {
    return this.lanes.filter((lane) => lane.failures.length);
  }

  /** An empty local archive is no answer about the public ones. */
  get isUnanswered() {
    const others = this.lanes.filter((lane) => lane.name !== "local");
    return !this.total && (others.length ? others : this.lanes).every((lane) => lane.state === "failed");
  }

  get extent() {
    const ends = this.lanes.flatMap(({ captures }) =>
      captures.length ? [captures[0].time, captures.at(-1).time] : [],
    );
    return ends.length ? [Math.min(...ends), Math.max(...ends)] : null;
  }

  find(address) {
    return this.#byAddress.get(address);
  }

  newestGood() {
    const newest = (accept) =>
      nearestOf(
        this.lanes.map((lane) => lane.captures.findLast(accept)),
        -1,
      );
    return newest((capture) => !(capture.status >= 300)) ?? newest(() => true);
  }

  /** The capture just after (1) or before (-1) a time, in any lane. */
  neighbour(time, direction) {
    const beside = ({ captures }) =>
      captures[direction > 0 ? indexAt(captures, time + 1) : indexAt(captures, time) - 1];
    return nearestOf(this.lanes.map(beside), direction);
  }
}

function nearestOf(captures, direction) {
  return captures.filter(Boolean).sort((one, other) => direction * (one.time - other.time))[0];
}
