// Light or dark, and the stylesheet's colours for what is painted on a canvas.

import { h } from "./dom.js";

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const colours = new Map();

export function startThemeSwitch(button) {
  const apply = () => {
    document.documentElement.dataset.theme = localStorage.theme ?? (systemIsDark.matches ? "dark" : "light");
    colours.clear();
    dispatchEvent(new Event("themechange"));
  };
  button.addEventListener("click", () => {
    const wantsDark = document.documentElement.dataset.theme !== "dark";
    if (wantsDark === systemIsDark.matches) localStorage.removeItem("theme");
    else localStorage.theme = wantsDark ? "dark" : "light";
    apply();
  });
  systemIsDark.addEventListener("change", apply);
  apply();
}

/** A custom property holds `light-dark(…)`, which only an element can resolve. */
export function colour(name) {
  if (!colours.has(name)) {
    const probe = document.body.appendChild(h("i"));
    probe.style.color = `var(--${name})`;
    colours.set(name, getComputedStyle(probe).color);
    probe.remove();
  }
  return colours.get(name);
}
