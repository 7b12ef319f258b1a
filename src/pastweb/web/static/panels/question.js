// One question to `history`, and the part of the page that shows its answer.

import { call, follow, latestOf } from "../api.js";
import { button, fill, h } from "../dom.js";
import { count, days, digits, facts } from "../format.js";
import { failuresState, load, notesList, partial } from "../states.js";
import { reportButton } from "./report.js";

export class Question {
  element = h("div");
  #asked;
  #question;
  #signal;
  #history;
  #unasked = [];

  /**
   * `command` is `history` or `changelog`. `describe(history, caveats, download)` lays the answer out.
   * `onAnswer(history)` is told each answer, and null for none.
   */
  constructor(command, describe, onAnswer, signal) {
    this.command = command;
    this.describe = describe;
    this.onAnswer = onAnswer;
    this.nextSignal = latestOf(signal);
  }

  /** Asks only if `question` is new. `archives.unasked` are the failures of those that it leaves out. */
  show(question, { provider, holders, unasked }) {
    const asked = JSON.stringify([question, holders]);
    const hasNews = JSON.stringify(unasked) !== JSON.stringify(this.#unasked);
    this.#unasked = unasked;
    if (asked !== this.#asked) {
      this.#asked = asked;
      this.#ask(question && { ...question, provider });
    } else if (hasNews && this.#history) this.#showAgain();
  }

  /** Take in the captures that another question has read and kept meanwhile. */
  async catchUp() {
    const known = this.#history;
    if (!known?.coverage.unread) return;
    const newer = await call(this.command, { ...this.#question, reads: 1 }, this.#signal).catch(() => null);
    if (this.#history !== known || !(newer?.coverage.read > known.coverage.read)) return;
    this.#history = { ...newer, next: newer.next && known.next };
    this.#showAgain();
  }

  #showAgain() {
    fill(this.element, this.#findings());
    this.onAnswer(this.#history);
  }

  #ask(question) {
    const signal = this.nextSignal();
    [this.#question, this.#signal] = [question, signal];
    this.#history = null;
    this.onAnswer(null);
    if (!question) return fill(this.element);
    const found = h("ul.found", { "aria-live": "polite" });
    load(this.element, "Reading captures…", signal, async () => {
      const status = this.element.querySelector(".loading p");
      status.after(fill(found));
      const history = await follow(this.command, question, signal, (update) =>
        update.found ? found.append(h("li", { dir: "auto" }, update.found)) : fill(status, update.progress),
      );
      this.#history = history;
      setTimeout(() => signal.aborted || this.onAnswer(history));
      return this.#findings();
    });
  }

  #findings() {
    const history = { ...this.#history, failures: [...this.#history.failures, ...this.#unasked] };
    const caveats = [
      coverage(history, () => this.#ask(history.next)),
      failuresState(history.failures),
      notesList(history.notes),
    ];
    return this.describe(history, caveats, reportButton("history", this.#question, this.#signal));
  }
}

function coverage({ coverage: { known, read, same_digest: same, unknown, unread, ...gap }, next }, further) {
  if (!known) return null;
  const tally = `${digits(read)} of ${count(known, "capture")} read`;
  const others = facts(
    same && `${count(same, "other")} with the same bytes`,
    unknown && `${digits(unknown)} unknown (errors, cut or unreadable)`,
  );
  if (!unread && gap.is_listed) return h("p.meta.coverage", facts(tally, others));
  const widest =
    gap.gap_start && `Widest gap: ${count(gap.widest_gap, "capture")}, ${days(gap.gap_start, gap.gap_end)}.`;
  return partial(
    tally,
    others,
    !gap.is_listed && "The archives may hold more captures than could be listed.",
    ["A brief change could hide among the rest. ", widest],
    next && button("Read more captures", further),
  );
}
