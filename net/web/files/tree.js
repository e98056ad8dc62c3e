// The cohort trees, with a bar for each resource and flavor.

import { counted, html } from "./dom.js";
import { addressOf } from "./place.js";

/** @typedef {import("./server.js").QuotaNode} QuotaNode */

/** @param {import("./server.js").Quota} quota */
function drawQuota({ resource, flavor, nominal, used, borrowed, lent, free }) {
  const parts = {
    used: used.value - borrowed.value,
    borrowed: borrowed.value,
    lent: lent.value,
    free: free.value,
  };
  const whole = Math.max(nominal.value, used.value, 1);
  const words = [`${used.text} of ${nominal.text}`];
  if (borrowed.value > 0) words.push(`${borrowed.text} borrowed`);
  if (lent.value > 0) words.push(`${lent.text} lent`);
  if (free.value > 0) words.push(`${free.text} free`);
  const figures = words.join(", ");

  const bar = html("div", { class: "bar", role: "img", "aria-label": figures });
  for (const [name, amount] of Object.entries(parts)) {
    bar.appendChild(html("div", { class: name })).style.width = `${(100 * amount) / whole}%`;
  }
  const label = html("span", { title: `${resource} in ${flavor}` }, resource, " ");
  label.append(html("span", { class: "faint" }, flavor));
  return html("div", { class: "quota" }, label, bar, html("span", { title: figures }, figures));
}

/** @param {QuotaNode} node */
function drawNode(node) {
  const name = node.isCohort
    ? html("span", {}, node.name)
    : html("a", { href: addressOf({ queue: node.name }) }, node.name);
  const note = node.isCohort
    ? "cohort"
    : `${counted(node.running)} running, ${counted(node.waiting)} waiting`;
  const title = html("p", {}, name, " ", html("span", { class: "faint" }, note));
  return html("div", { class: "node" }, title, ...node.quotas.map(drawQuota));
}

/** @param {{nodes: QuotaNode[], queuesLeftOut: number}} forest A cohort precedes its members. */
export function drawTree({ nodes, queuesLeftOut }) {
  if (nodes.length === 0) return [html("p", { class: "faint" }, "There is no cluster queue.")];
  /** @type {Map<string, HTMLElement>} */
  const cohorts = new Map();
  const roots = [];
  for (const node of nodes) {
    const element = drawNode(node);
    const parent = cohorts.get(node.parent);
    if (parent) parent.append(element);
    else roots.push(element);
    if (node.isCohort) cohorts.set(node.name, element);
  }
  if (queuesLeftOut > 0) {
    roots.push(html("p", { class: "faint" }, `and ${counted(queuesLeftOut)} more queues`));
  }
  return roots;
}
