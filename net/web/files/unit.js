// One unit's explanation and timeline.

import { counted, html, table } from "./dom.js";
import { addressOf, unitLink } from "./place.js";

/**
 * @typedef {import("./dom.js").Child} Child
 * @typedef {import("./server.js").Explanation} Explanation
 * @typedef {import("./server.js").Step} Step
 */

/** @type {(title: string, items: Child[]) => Child[]} */
function list(title, items) {
  if (items.length === 0) return [];
  return [html("h3", {}, title), html("ul", {}, ...items.map((item) => html("li", {}, item)))];
}

/** @param {import("./server.js").OtherUnit} unit */
function drawOther(unit) {
  const amounts = Object.entries(unit.amounts || {}).map(([name, amount]) => `${name}=${amount}`);
  const detail = ` ${amounts.join(" ")} in ${unit.clusterQueue}, priority ${unit.priority || 0}`;
  return html("span", {}, unitLink(unit), html("span", { class: "faint" }, detail));
}

/** @param {import("./server.js").Flavor} flavor */
function drawFlavor({ podSet, name, unsuitable, resources = [], holders = [] }) {
  const rows = resources.map((each) =>
    [each.name, each.requested, each.free, each.missing].map((text) => text || "0"),
  );
  return [
    html("h3", {}, `Pod set ${podSet} in flavor ${name}`),
    unsuitable ? html("p", {}, unsuitable) : table(["Resource", "Asked", "Free", "Short"], rows),
    ...list("Held by", holders.map(drawOther)),
  ];
}

/** @param {NonNullable<Explanation["start"]>} start */
function drawStart({ time, unknown, assumptions = [] }) {
  const text = time ? new Date(time).toLocaleString() : `Unknown: ${unknown}`;
  const small = assumptions.map((assumption) => html("p", { class: "faint" }, assumption));
  return [html("h3", {}, "Estimated start"), html("p", {}, text), ...small];
}

/** @param {Explanation} explanation */
function drawExplanation(explanation) {
  const { position, notes = [], flavors = [], victims = [], remedies = [], start } = explanation;
  const facts = [explanation.phase, `queue ${explanation.localQueue || "unset"}`];
  facts.push(`priority ${explanation.priority || 0}`);
  if (position) facts.push(`${counted(position.inClusterQueue || 0)} ahead`);
  const cures = remedies.map((remedy) => remedy.summary);
  return [
    html("p", { class: "faint" }, facts.join(" · ")),
    html("p", { class: "cause" }, explanation.message || ""),
    ...notes.map((note) => html("p", {}, note)),
    ...flavors.flatMap(drawFlavor),
    ...list("Waiting for the release of", victims.map(drawOther)),
    ...list("It would be admitted now with", cures),
    ...(start ? drawStart(start) : []),
  ];
}

/** @param {Step} step */
function cellsOf({ eventTime, lastTimestamp, reason = "", message = "" }) {
  const time = eventTime || lastTimestamp;
  return [html("time", {}, time ? new Date(time).toLocaleString() : ""), reason, message];
}

/**
 * A deleted unit has a timeline and no explanation.
 * @param {{name: string, explanation: Explanation | string, timeline: Step[]}} unit
 */
export function drawUnit({ name, explanation, timeline }) {
  const close = html("a", { class: "aside", href: addressOf({ unit: "" }) }, "close");
  const steps = table(["Time", "Step", "Detail"], timeline.map(cellsOf));
  return [
    html("h2", {}, name, close),
    ...(typeof explanation === "string"
      ? [html("p", { class: "cause" }, explanation)]
      : drawExplanation(explanation)),
    ...(timeline.length > 0 ? [html("h3", {}, "Timeline"), steps] : []),
  ];
}
