// What stands in a view's place: consent to another site's link, the server's token, a mistyped path.

import { button, form, h, input } from "../dom.js";

export function consentView(values, agree) {
  const named = ["provider", "at", "before", "after"].filter((name) => values[name]);
  const element = h(
    "section.confirm",
    h("p.overline", "A link brought you here"),
    h("h1", "Look this up in the archives?"),
    h("p.quoted", values.url),
    named.map((name) => h("p.meta", `${name}: ${values[name]}`)),
    h(
      "p",
      "Nothing has been asked yet. Going on asks the archives about this address, and keeps the pages that are read.",
    ),
    h(
      ".actions",
      button("Look it up", agree, { class: "primary" }),
      h("a", { href: "/" }, "No, start afresh"),
    ),
  );
  return { title: "Look this up?", element };
}

export function tokenView(retry) {
  const submit = ({ token }) => {
    sessionStorage.token = token;
    retry();
  };
  const secret = input("token", "", "Token", {
    type: "password",
    placeholder: "Token",
    autofocus: true,
    required: true,
    pattern: "\\s*[!-~]+\\s*",
    title: "A token has no spaces inside it, and no accents",
  });
  const element = h(
    "section.confirm",
    h("p.overline", sessionStorage.token ? "That token was not accepted" : "This server is locked"),
    h("h1", "Enter its token"),
    h(
      "p",
      "It is the value of ",
      h("code", "PASTWEB_TOKEN"),
      " where the server runs. This tab remembers it until it is closed.",
    ),
    form(".search-bar", submit, secret, h("button.primary", "Unlock")),
  );
  return { title: "Locked", element };
}

export function unknownView() {
  const element = h(
    "section.confirm",
    h("h1", "pastweb has no such page"),
    h("p.quoted", location.pathname),
    h(
      "p",
      "To look up an address in the archives, ",
      h("a", { href: "/" }, "start from the first page"),
      ".",
    ),
  );
  return { title: "No such page", element };
}
