// Build elements. Strings only ever become text nodes, so others' text cannot become markup.

/** `h("a.quiet", {href, onclick}, "text", …)`. Attributes and children that are null or false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.classList.add(...classes);
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, rest);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

export function button(label, onclick, attributes = {}) {
  return h("button", { type: "button", onclick, ...attributes }, label);
}

/** A button that `key` presses too. `name` says what it does. */
export function keyButton(label, name, key, onclick, attributes = {}) {
  return button(label, onclick, { "data-key": key, title: `${name} (${key})`, ...attributes });
}

/** For a label that is only a sign. */
export const signButton = (sign, name, key, onclick) =>
  keyButton(sign, name, key, onclick, { "aria-label": name });

/** A link that leaves the app. Any address but http(s) stays text. */
export function outsideLink(address) {
  if (!/^https?:\/\//i.test(address)) return h("span", address);
  return h("a", { href: address, target: "_blank", rel: "noreferrer noopener" }, address);
}

/** The text with each half-open range marked. */
export function marked(text, ranges) {
  const parts = [];
  let position = 0;
  for (const [start, end] of ranges) {
    parts.push(text.slice(position, start), h("mark", text.slice(start, end)));
    position = end;
  }
  return [...parts, text.slice(position)];
}

/** A form that hands its trimmed values to `submit`. */
export function form(selector, submit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    const values = [...new FormData(event.target)].map(([name, value]) => [name, String(value).trim()]);
    submit(Object.fromEntries(values));
  };
  return h(`form${selector}`, { onsubmit, autocomplete: "off" }, children);
}

export function input(name, value, label, attributes = {}) {
  const plain = { spellcheck: "false", autocapitalize: "off", "aria-label": label };
  return h("input", { name, value, ...plain, ...attributes });
}

export function field(name, value, label, example) {
  return h("label.field", h("span", label), input(name, value, label, { placeholder: `e.g. ${example}` }));
}

export const dateFields = (from, to) => [
  field("from", from, "From", "2015"),
  field("to", to, "To", "2020-06"),
];

/** The wide field at the top of a view. */
export function searchBar(name, value, label, placeholder, action) {
  return h(
    ".search-bar",
    input(name, value, label, { placeholder, "data-key": "/" }),
    h("button.primary", action),
  );
}
