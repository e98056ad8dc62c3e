// The front of the line.

import { counted, html, table } from "./dom.js";
import { addressOf, unitLink } from "./place.js";

/** @param {import("./server.js").WaitingUnit} unit */
function cellsOf(unit) {
  const reason = html("span", { title: unit.message }, unit.reason);
  const waited = html("time", { datetime: new Date(unit.since).toISOString() });
  return [unitLink(unit), unit.queue, `${unit.priority}`, waited, reason];
}

/** @param {{queue: string, count: number, units: import("./server.js").WaitingUnit[]}} line */
export function drawWaiting({ queue, count, units }) {
  const all = html("a", { class: "aside", href: addressOf({ queue: "" }) }, "all queues");
  const title = queue ? html("h2", {}, `Waiting in ${queue}`, all) : html("h2", {}, "Waiting");
  if (count === 0) return [title, html("p", { class: "faint" }, "No unit is waiting.")];
  const rest = count - units.length;
  return [
    title,
    table(["Unit", "Queue", "Priority", "Waited", "Reason"], units.map(cellsOf)),
    rest > 0 ? html("p", { class: "faint" }, `and ${counted(rest)} more`) : null,
  ];
}

/** @param {number} seconds */
function age(seconds) {
  if (seconds < 120) return `${Math.floor(seconds)}s`;
  if (seconds < 7200) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86400)}d`;
}

/** @param {number} now By the server's clock. */
export function updateAges(now) {
  for (const cell of document.querySelectorAll("#waiting time")) {
    const since = Date.parse(/** @type {HTMLTimeElement} */ (cell).dateTime);
    cell.textContent = age(Math.max(0, now - since) / 1000);
  }
}
