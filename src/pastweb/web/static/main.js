// Start the app.

import { startRouter } from "./router.js";
import { startThemeSwitch } from "./theme.js";
import { archiveView } from "./views/archive.js";
import { homeView } from "./views/home.js";
import { unknownView } from "./views/prompts.js";
import { providersView } from "./views/providers.js";
import { siteView } from "./views/site.js";
import { timelineView } from "./views/timeline.js";

const VIEWS = {
  "/": homeView,
  "/timeline": homeView,
  "/site": siteView,
  "/archive": archiveView,
  "/providers": providersView,
};

startThemeSwitch(document.querySelector("#theme"));
startRouter(document.querySelector("main"), ({ pathname, searchParams }) => {
  if (pathname === "/timeline" && searchParams.get("url")) return timelineView;
  return VIEWS[pathname] ?? unknownView;
});

// Whatever has `data-key` is the target of that key: a field takes the focus, anything else is clicked.
document.addEventListener("keydown", (event) => {
  // Windows reports AltGr, which many keyboards need for `[`, as Ctrl too.
  const isCommand = event.metaKey || (event.ctrlKey && !event.getModifierState("AltGraph"));
  if (isCommand || document.activeElement.matches("input[name]")) return;
  const target = document.querySelector(`[data-key="${CSS.escape(event.key)}"]`);
  if (!(target instanceof HTMLElement)) return;
  event.preventDefault();
  if (target instanceof HTMLInputElement) {
    target.focus();
    target.select();
  } else target.click();
});
