// The button that downloads a printable report, with the captures that it cites.

import { download } from "../api.js";
import { button, fill, h } from "../dom.js";

/** `of` is `history` or `diff`, and `values` are its arguments. */
export function reportButton(of, values, signal) {
  const trouble = h("span.flaw", { role: "alert" });
  const start = async () => {
    if (control.ariaBusy) return;
    control.ariaBusy = "true";
    fill(control, "Making the report…");
    fill(trouble);
    await download("report", { ...values, of }, signal).catch((error) => fill(trouble, error.message));
    control.ariaBusy = null;
    fill(control, "Download report");
  };
  const control = button("Download report", start, {
    title: "A zip file: a printable report, the captures that it cites, and their hashes",
  });
  return [control, trouble];
}
