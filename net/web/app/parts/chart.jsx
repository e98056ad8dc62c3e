// Chart.js in the page's colours.

import {
  BarController, BarElement, CategoryScale, Chart, Filler, LineController, LineElement,
  LinearScale, PointElement, Tooltip,
} from "chart.js";
import { useEffect, useRef, useSyncExternalStore } from "react";

Chart.register(
  BarController, BarElement, CategoryScale, Filler, LineController, LineElement, LinearScale,
  PointElement, Tooltip,
);
Chart.defaults.font.family = "system-ui, sans-serif";

const axisWidth = 72; // Enough for 1,000,000.
const darkTheme = matchMedia("(prefers-color-scheme: dark)");

/** @param {() => void} onChange */
function subscribeToTheme(onChange) {
  darkTheme.addEventListener("change", onChange);
  return () => darkTheme.removeEventListener("change", onChange);
}

/** @param {string} name A variable of style.css. */
function colourOf(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

/** @typedef {"area" | "columns" | "bars"} Shape Bars lie on their side. */

/** @type {(shape: Shape, paint: string) => import("chart.js").ChartConfiguration} */
function configurationOf(shape, paint) {
  const colour = colourOf(paint);
  const text = colourOf("faint");
  const isSideways = shape === "bars";
  const values = {
    beginAtZero: true,
    grid: { color: colourOf("line"), drawBorder: false, drawTicks: false },
    ticks: { color: text, maxTicksLimit: 5, padding: 8, precision: isSideways ? undefined : 0 },
    // The same width lines up charts that are above each other.
    afterFit(/** @type {{width: number}} */ axis) {
      if (!isSideways) axis.width = axisWidth;
    },
  };
  const labels = {
    offset: true,
    grid: { display: false, drawBorder: false },
    ticks: { color: text, maxRotation: 0, autoSkip: !isSideways, autoSkipPadding: 40 },
  };
  /** @param {import("chart.js").ScriptableContext<"line">} point Only the newest has a dot. */
  const pointRadius = ({ dataIndex, dataset }) => (dataIndex === dataset.data.length - 1 ? 3 : 0);
  const look = shape === "area"
    ? { fill: true, stepped: true, pointRadius, borderWidth: 2, backgroundColor: `${colour}33` }
    : { backgroundColor: colour, borderRadius: 2, maxBarThickness: 18 };
  return {
    type: shape === "area" ? "line" : "bar",
    data: { datasets: [{ data: [], borderColor: colour, ...look }] },
    options: {
      animation: false,
      maintainAspectRatio: false,
      indexAxis: isSideways ? "y" : "x",
      interaction: { mode: "index", intersect: false, axis: isSideways ? "y" : "x" },
      scales: isSideways ? { x: values, y: labels } : { x: labels, y: values },
    },
  };
}

/**
 * @param {{shape: Shape, paint: string, labels: string[], values: (number | null)[],
 *   summary: string, height: number}} props The summary is for those who do not see it.
 */
export function Plot({ shape, paint, labels, values, summary, height }) {
  const canvas = useRef(/** @type {HTMLCanvasElement | null} */ (null));
  const chart = useRef(/** @type {Chart | null} */ (null));
  const isDark = useSyncExternalStore(subscribeToTheme, () => darkTheme.matches);
  useEffect(() => {
    chart.current = canvas.current && new Chart(canvas.current, configurationOf(shape, paint));
    return () => chart.current?.destroy();
  }, [shape, paint, isDark]);
  useEffect(() => {
    if (!chart.current) return;
    chart.current.data.labels = labels;
    chart.current.data.datasets[0].data = values;
    chart.current.update();
  }, [shape, paint, isDark, labels.join(), values.join()]);
  return (
    <div className="plot" style={{ height }}>
      <canvas ref={canvas} role="img" aria-label={summary} />
    </div>
  );
}
