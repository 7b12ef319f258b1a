// The archives that can be asked, and how each is doing.

import { call } from "../api.js";
import { h } from "../dom.js";
import { moment, sentence } from "../format.js";
import { load, why } from "../states.js";

export function providersView(_, signal) {
  const list = h("div");
  load(list, "Reading the settings…", signal, async () => {
    const { providers } = await call("providers", {}, signal);
    const byDefault = providers.filter((provider) => provider.in_all);
    const byName = providers.filter((provider) => !provider.in_all);
    return [group("Asked by default", byDefault), group("Asked only by name", byName)];
  });
  const hint = [
    "This page contacts no archive. To try each one, run ",
    h("code", "pastweb providers --check"),
    ".",
  ];
  return { title: "Providers", element: h(".view", h("h1", "Providers"), h("p.intro", hint), list) };
}

function group(title, providers) {
  return (
    providers.length > 0 && h("section.group", h("h2.overline", title), h("ul.cards", providers.map(card)))
  );
}

function card(provider) {
  const reading = provider.serves_renderings
    ? "Gives its own renderings of pages"
    : "Gives pages as they were sent";
  const { resting_until: restsUntil, last_failure: failure, needs } = provider;
  const [look, standing] = (restsUntil && ["failed", "Resting"]) ||
    (needs && ["partial", "Needs set-up"]) ||
    (failure && ["partial", "Failed last time"]) || ["good", "Can be asked"];
  return h(
    "li.card",
    h("header", h("code", provider.name), h(`span.badge.${look}`, standing)),
    h("h3", provider.title || provider.name),
    h("p.meta", provider.reads_bodies ? reading : "Lists captures, but gives no pages"),
    needs && h("p", `Needs ${needs}`),
    failure && h("p.failure", h("b", `Failed ${moment(failure.time)}`), sentence(why(failure))),
    restsUntil && h("p", `Not asked again until ${moment(restsUntil)}`),
  );
}
