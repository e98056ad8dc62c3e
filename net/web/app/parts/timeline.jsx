// The running and the planned units of a queue, on one axis of time.

import { useContext } from "react";
import { formatDuration, formatRelative, formatTime } from "../format.js";
import { Clock } from "./basics.jsx";
import { UnitLink, fullName } from "./units.jsx";

/**
 * Times are in milliseconds. A unit that declares no run time has no end.
 * @typedef {{unit: import("../server.js").Unit, start: number, end?: number,
 *   isPlanned: boolean}} Span
 */

const minute = 60000;
const tickSteps = [5, 15, 30, 60, 120, 240, 480, 720, 1440].map((minutes) => minutes * minute);

/** @type {(unit: Span["unit"], start: string, isPlanned: boolean) => Span} */
export function spanOf(unit, start, isPlanned) {
  const from = Date.parse(start);
  const seconds = unit.runTimeSeconds;
  return { unit, start: from, end: seconds ? from + seconds * 1000 : undefined, isPlanned };
}

/** @type {(span: Span, now: number) => string} */
function describe({ start, end, isPlanned }, now) {
  if (isPlanned) return `starts ${formatRelative(Math.max(start, now), now)}`;
  if (end === undefined) return "no declared end";
  return end < now ? "past its run time" : `ends ${formatRelative(end, now)}`;
}

/** @param {{spans: Span[]}} props */
export function Timeline({ spans }) {
  const { now } = useContext(Clock);
  const ahead = Math.max(10 * minute, ...spans.map(({ start, end }) => (end ?? start) - now));
  const step = tickSteps.find((each) => ahead <= 4 * each) ??
    1440 * minute * Math.ceil(ahead / (4 * 1440 * minute));
  const ticks = Array.from({ length: Math.ceil(ahead / step) }, (_, index) => index * step);
  const past = Math.min(step, Math.max(step / 4, ...spans.map(({ start }) => now - start)));
  const whole = past + ticks.length * step;
  /** @param {number} time */
  const percent = (time) => 100 * Math.min(1, Math.max(0, (time - now + past) / whole));

  return (
    <div className="timeline">
      <div className="axis" aria-hidden="true">
        <div className="track">
          {ticks.map((tick) => (
            <span key={tick} style={{ left: `${percent(now + tick)}%` }}>
              {tick === 0 ? "now" : `+${formatDuration(tick / 1000)}`}
            </span>
          ))}
        </div>
      </div>
      {spans.map((span) => {
        const { unit, start, end, isPlanned } = span;
        const isOpen = end === undefined || end < now;
        const left = percent(start);
        const right = percent(isOpen ? Math.max(start, now) + step / 2 : end);
        return (
          <div key={fullName(unit)} className="span">
            <span className="name"><UnitLink unit={unit} /></span>
            <div className="track" style={{ backgroundSize: `${(100 * step) / whole}% 100%` }}>
              <div
                className={`${isPlanned ? "planned" : "used"} ${isOpen ? "open" : ""}`}
                style={{ left: `${left}%`, width: `${right - left}%` }}
                title={`From ${formatTime(start)}${end ? ` to ${formatTime(end)}` : ""}`}
              />
              <div className="now" style={{ left: `${percent(now)}%` }} />
            </div>
            <span className="figures">{describe(span, now)}</span>
          </div>
        );
      })}
    </div>
  );
}
