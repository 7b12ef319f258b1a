// One page's history: the chart, the findings beside it, and the capture or comparison that is open.

import { call, latestOf, stream } from "../api.js";
import { PageCaptures } from "../chart/captures.js";
import { Chart } from "../chart/chart.js";
import { button, dateFields, field, fill, form, h, searchBar } from "../dom.js";
import { bare, count, day } from "../format.js";
import { Findings } from "../panels/findings.js";
import { toRead } from "../panels/links.js";
import { Viewer } from "../panels/viewer.js";
import { changing, href, note, params, restart } from "../router.js";
import { demoHint, errorState, failed, loading, none, notesList, partial } from "../states.js";
import { lookUp } from "./home.js";

// How long the other archives are waited for, once one has answered, before pages are read.
const GRACE_MS = 1500;

export function timelineView(values, signal) {
  if (values.via) note({ via: null });
  const page = new Page(values, signal);
  page.listCaptures();
  return {
    title: bare(values.url),
    element: h(".view.timeline", addressForm(values), page.body),
    keys: ["url", "provider", "collection", "from", "to"],
    update: (changed, isNavigation) => page.update(changed, isNavigation),
  };
}

function addressForm({ url, provider, collection, from, to }) {
  const narrowing = h(
    "details.options",
    { open: Boolean(provider || collection || from || to) },
    h("summary.meta", "Dates and archives"),
    h(
      ".fields",
      dateFields(from, to),
      field("provider", provider, "Providers", "all,memento"),
      field("collection", collection, "Collection", "7993"),
    ),
  );
  return form(
    ".query",
    // What is being asked of a page stays while its dates and archives are narrowed.
    (values) => {
      const { find, regex, versions } = values.url === url ? params() : {};
      lookUp({ ...values, find, regex, versions });
    },
    searchBar("url", url, "Address of a page", "example.com/terms", "Show history"),
    narrowing,
  );
}

class Page {
  grace = null;

  constructor({ url, provider, collection, from, to }, signal) {
    this.asked = { target: url, provider, collection, from, to };
    this.signal = signal;
    this.body = h("div", loading("Finding which archives to ask…"));
    this.headline = h("h1.headline", { "aria-live": "polite" });
    this.trouble = h("div");
    this.below = h("div");
    this.workspace = h(".workspace");
    this.sidebar = h("aside.sidebar");
    this.nextSignal = latestOf(signal);
  }

  async listCaptures() {
    try {
      for await (const line of stream("lanes", this.asked, this.signal)) {
        if (line.lanes) this.layOut(line);
        else this.listed.take(line);
        this.report();
      }
    } catch (error) {
      if (this.signal.aborted) return;
      if (!this.listed) return fill(this.body, errorState(error, restart));
      this.listed.breakOff(error.message);
      this.report();
    }
  }

  layOut({ url, pin, notes, lanes }) {
    this.listed = new PageCaptures(url, lanes);
    this.pin = pin;
    const actions = { pick: (...picked) => this.viewer.pick(...picked), onZoom: (view) => note({ view }) };
    this.chart = new Chart(this.listed, actions, this.signal);
    this.chart.showWindow(params().view);
    this.viewer = new Viewer(this.asked, this.listed, this.chart, this.signal);
    this.viewer.fallback = pin;
    const widen = pin && [
      `${bare(url)}, only in the archive that holds this capture. `,
      h("a", { href: href("/timeline", { url }) }, "Ask every archive about this address"),
    ];
    fill(
      this.body,
      h(
        ".heading",
        this.headline,
        h(".actions", h("p.meta", widen || this.siteLink("Other pages of this site")), this.keepButton()),
      ),
      this.trouble,
      notesList(notes),
      this.chart.element,
      this.below,
    );
  }

  siteLink(label) {
    return h("a", { href: href("/site", { url: new URL(this.listed.url).host }) }, label);
  }

  keepButton() {
    const keep = async ({ target }) => {
      target.disabled = true;
      fill(this.trouble);
      try {
        const { id } = await call("keep", { url: this.listed.url, maxChars: 1 }, this.signal, "POST");
        this.viewer.showKept(toRead(id));
      } catch (error) {
        if (!this.signal.aborted) fill(this.trouble, errorState(error));
        target.disabled = false;
      }
    };
    return button("Keep the live page", keep, {
      title: "Visits the site itself, and keeps the page with its pictures and styles",
    });
  }

  /** Each capture that a question reads is kept, and so joins the local lane. */
  async listKept() {
    if (!this.listed.lanes.some((lane) => lane.name === "local" && lane.state !== "asking")) return;
    const asked = { ...this.asked, provider: "local", collection: null };
    const lines = [];
    try {
      for await (const line of stream("lanes", asked, this.nextSignal())) lines.push(line);
    } catch {
      return; // the lane stays as it was
    }
    this.listed.retake(lines.slice(1));
    this.chart.refresh();
  }

  report() {
    const { listed } = this;
    this.chart.refresh();
    fill(this.headline, headline(listed, this.versions));
    const { at, before } = params();
    if (listed.total || this.pin || at || before) this.openViewer();
    if (listed.isSettled && !listed.total) {
      fill(this.workspace.isConnected ? this.sidebar : this.below, this.nothingState());
    } else if (listed.isSettled || this.findings) this.startFinding();
    else if (listed.lanes.some((lane) => lane.state !== "asking" && lane.captures.length)) {
      this.grace ??= setTimeout(() => this.signal.aborted || this.startFinding(), GRACE_MS);
    }
  }

  openViewer() {
    if (this.workspace.isConnected) return;
    fill(this.workspace, this.sidebar, this.viewer.element);
    fill(this.below, this.workspace);
    this.update(params());
  }

  startFinding() {
    this.archives = archivesToAsk(this.listed.lanes, this.asked.collection);
    if (!this.findings) {
      const listeners = {
        onVersions: (...found) => this.showVersions(...found),
        onRead: () => this.listKept(),
      };
      this.findings = new Findings(this.chart, listeners, this.signal);
      fill(this.sidebar, this.findings.sections);
      fill(this.viewer.changelog, this.findings.changelog);
    }
    this.viewer.isListed = true;
    // One capture has no changes to tell of.
    if (this.listed.isSettled && this.listed.total === 1)
      this.viewer.fallback ??= this.listed.nearest(0).address;
    this.update(params());
  }

  showVersions(versions, format) {
    this.versions = versions;
    this.chart.showVersions(versions, format);
    this.viewer.setVersions(versions);
    fill(this.headline, headline(this.listed, versions));
  }

  update(values, isNavigation) {
    this.chart?.showWindow(values.view);
    if (this.workspace.isConnected) this.viewer.show(values, isNavigation);
    this.findings?.show(this.asked, this.archives, values);
  }

  nothingState() {
    const { lanes, unanswered, isUnanswered } = this.listed;
    const names = (some) => some.map((lane) => lane.name).join(", ");
    if (isUnanswered) {
      return failed(
        "No archive could answer",
        "This does not mean that nothing is archived. Each lane says what went wrong.",
        restart,
      );
    }
    if (unanswered.length) {
      return partial(
        "That is not the whole answer",
        `${names(unanswered)} could not answer, and may hold captures.`,
        button("Try again", restart),
      );
    }
    const dates = this.asked.from || this.asked.to ? " from these dates" : "";
    if (lanes.every((lane) => lane.name === "local")) {
      return none(
        `You keep no copy of this page${dates}`,
        "No public archive was asked. Keep the live page, or name a provider under “Dates and archives”.",
      );
    }
    const advice = dates
      ? h("a", changing({ from: null, to: null }), "Ask about all dates")
      : (demoHint() ?? [
          "Check the spelling, or ",
          this.siteLink("look through the site's other pages"),
          ".",
        ]);
    return none(`Nothing${dates} at this address`, `Asked: ${names(lanes)}. `, advice);
  }
}

/** Those whose listings have ended: `history` finds them cached, and no slow archive holds it up. */
function archivesToAsk(lanes, collection) {
  const ended = lanes.filter((lane) => !["asking", "failed"].includes(lane.state));
  // A collection is refused unless an archive that takes one is among those named.
  const named = collection ? lanes : ended;
  return {
    provider: named.map((lane) => lane.name).join(),
    holders: ended.filter((lane) => lane.captures.length).length,
    unasked: lanes
      .filter((lane) => !named.includes(lane))
      .map((lane) => ({ reason: "had not answered yet", ...lane.failures[0], provider: lane.name })),
  };
}

function headline({ total, unanswered, isUnanswered, isSettled, isThinned, extent }, versions) {
  const trouble = `${count(unanswered.length, "archive")} did not answer${total ? " in full" : ""}`;
  const badge = unanswered.length > 0 && h(`span.badge.${isUnanswered ? "failed" : "partial"}`, trouble);
  if (!total && !isSettled) return ["Asking the archives…", badge];
  if (!total)
    return [isUnanswered ? "No answer" : badge ? "None in the archives that answered" : "No captures", badge];
  const distinct = new Set(versions?.map((version) => version.number).filter(Boolean)).size;
  const [first, last] = extent.map((time) => h("time", day(time)));
  const dates = day(extent[0]) === day(extent[1]) ? [" on ", first] : [" from ", first, " to ", last];
  const found = distinct > 0 && [", ", h("b", count(distinct, "version")), " found"];
  return [
    h(
      "span",
      isThinned && "At least ",
      h("b", count(total, "capture")),
      !isSettled && " so far",
      dates,
      found,
    ),
    badge,
  ];
}
