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

  /** Put a lane's new lines in place of all that it had. */
  retake(lines) {
    this.lanes.find((each) => each.name === lines[0].lane).captures = [];
    for (const line of lines) this.take(line);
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

  /** The capture nearest a time that is no error or redirect, or else the nearest of any kind. */
  nearest(time) {
    const all = this.#inOrder();
    const good = all.filter((capture) => !(capture.status >= 300));
    const among = good.length ? good : all;
    const [before, after] = [-1, 0].map((by) => among[indexAt(among, time) + by]);
    return !after || time - before?.time <= after.time - time ? before : after;
  }

  /** The capture just after (1) or before (-1) this one, in any lane. */
  neighbour({ address, time }, direction) {
    const all = this.#inOrder();
    const original = this.find(address)?.original;
    const place = all.findIndex((capture) => [address, original].includes(capture.address));
    if (place >= 0) return all[place + direction];
    return all[direction > 0 ? indexAt(all, time + 1) : indexAt(all, time) - 1];
  }

  /** Each capture once: a kept copy only where the capture that it copies is not listed. */
  #inOrder() {
    return [...this.#byAddress.values()]
      .filter(({ original }) => !this.#byAddress.has(original))
      .sort((one, other) => one.time - other.time);
  }
}
