// Backlog and admissions over time: two plots on one time axis, since their scales differ.

import { counted, svg } from "./dom.js";

/** @typedef {import("./server.js").Sample} Sample */

const width = 600;
const left = 52;
const plotHeight = 48;
const titleHeight = 24;

/** @type {(x: number, y: number, anchor: string, text: string) => SVGElement} */
function label(x, y, anchor, text) {
  return svg("text", { x: `${x}`, y: `${y}`, "text-anchor": anchor }, text);
}

/** @type {(row: number, kind: string, title: string, values: number[]) => SVGElement} */
function plot(row, kind, title, values) {
  const top = row * (titleHeight + plotHeight) + titleHeight;
  const base = top + plotHeight;
  const most = Math.max(1, ...values);
  const step = (width - left) / values.length;
  const steps = values.map((value) => `V${base - (plotHeight * value) / most}h${step}`);
  return svg(
    "g",
    {},
    label(left, top - 6, "start", title),
    label(left - 6, top + 8, "end", counted(most)),
    label(left - 6, base, "end", "0"),
    svg("path", { class: "axis", d: `M${left} ${base}H${width}` }),
    svg("path", { class: kind, d: `M${left} ${base}${steps.join("")}V${base}` }),
  );
}

/** @param {{samples: Sample[], sampleSeconds: number}} trend It has at least one sample. */
export function drawChart({ samples, sampleSeconds }) {
  const height = 2 * (titleHeight + plotHeight) + 18;
  const backlog = samples.map((sample) => sample.backlog);
  const admissions = samples.map((sample) => sample.admissions);
  const admitted = admissions.reduce((sum, count) => sum + count);
  const start = new Date(samples[0].time).toLocaleTimeString();
  const summary = `${counted(admitted)} admitted since ${start}`;
  return [
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": summary },
      plot(0, "backlog", "Waiting units", backlog),
      plot(1, "admissions", `Admissions in ${sampleSeconds} s`, admissions),
      label(left, height - 3, "start", start),
      label(width, height - 3, "end", "now"),
    ),
  ];
}
