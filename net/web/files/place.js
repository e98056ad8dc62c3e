// What the reader has chosen. It is kept in the address, so that it can be linked to.

import { html } from "./dom.js";

export function currentPlace() {
  const chosen = new URLSearchParams(location.hash.slice(1));
  return { queue: chosen.get("queue") || "", unit: chosen.get("unit") || "" };
}

/** @param {{queue?: string, unit?: string}} change */
export function addressOf(change) {
  const place = Object.entries({ ...currentPlace(), ...change });
  return `#${new URLSearchParams(place.filter(([, value]) => value))}`;
}

/** @param {{namespace?: string, name?: string}} unit The name is missing if it may not be read. */
export function unitLink({ namespace, name }) {
  if (!name) return html("span", { class: "faint" }, "a unit of another namespace");
  const unit = `${namespace}/${name}`;
  return html("a", { href: addressOf({ unit }) }, unit);
}
