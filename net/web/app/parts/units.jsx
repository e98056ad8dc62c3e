// How units are named and listed.

import { formatNumber, inWords, withShortAmounts } from "../format.js";
import { addressOf } from "../place.js";
import { AmountList, Badge, Table, Time } from "./basics.jsx";

/**
 * @typedef {import("../server.js").Unit} Unit
 * @typedef {import("./basics.jsx").Column<Unit>} UnitColumn
 */

export const reservingPhases = "reserved,admitted,evicting";

/** @type {(named: {namespace?: string, name?: string}) => string} */
export const fullName = ({ namespace, name }) => `${namespace}/${name}`;

/** @param {{unit: {namespace?: string, name?: string}}} props It has no name if it is hidden. */
export function UnitLink({ unit }) {
  if (!unit.name) return <span className="faint">a unit of another namespace</span>;
  return (
    <a href={addressOf({ unit: fullName(unit) })}>
      <span className="namespace">{unit.namespace}/</span>{unit.name}
    </a>
  );
}

/** @param {{name: string}} props */
export function QueueLink({ name }) {
  return <a href={addressOf({ queue: name })}>{name}</a>;
}

/** @param {{owner?: string}} props */
export function OwnerLink({ owner }) {
  return owner ? <a href={addressOf({ view: "units", owner })}>{owner}</a> : null;
}

/** @param {{place: Partial<import("../place.js").Place>, isPart: boolean}} props */
export function AllLink({ place, isPart }) {
  return (
    <span className="faint">
      {isPart && "There are more. "}<a href={addressOf({ view: "units", ...place })}>Show all</a>
    </span>
  );
}

/** @type {Record<string, string>} */
const tones = {
  admitted: "active", reserved: "warning", evicting: "warning", succeeded: "good", failed: "bad",
};

/** @param {{unit: {phase: string, outcome?: string}}} props */
export function PhaseBadge({ unit }) {
  const word = unit.outcome ?? unit.phase;
  return <Badge tone={tones[word] ?? "plain"}>{word}</Badge>;
}

/** @param {Unit} unit */
export function placementOf({ flavors = [], devices = [], holder }) {
  const named = `${devices.length > 1 ? "devices" : "device"} ${devices.join(", ")}`;
  return [flavors.join(", "), devices.length > 0 && named, holder && `worker ${holder}`]
    .filter(Boolean)
    .join(" · ");
}

/** @param {Unit} unit One line on how it stands. */
function statusOf(unit) {
  const { phase, reason = "", message = "", exitCode } = unit;
  if (phase === "admitted") return unit.unclaimed ? "Ready for a worker" : placementOf(unit);
  if (phase === "finished") return message || (exitCode ? `Exit code ${exitCode}` : "");
  return <span title={withShortAmounts(message)}>{inWords(reason)}</span>;
}

/** @param {Unit} unit */
function lastStepOf({ created, started, finished }) {
  const verb = finished ? "ended" : started ? "started" : "created";
  return <span className="unbroken">{verb} <Time time={finished ?? started ?? created} /></span>;
}

/** @param {Unit} unit */
function amountsOf({ charged, requests }) {
  return (charged ?? requests) && <AmountList amounts={charged ?? requests} />;
}

/** @type {(title: string, cell: UnitColumn["cell"], kind?: UnitColumn["kind"]) => UnitColumn} */
const column = (title, cell, kind) => ({ title, cell, kind });

export const unitColumns = {
  name: column("Unit", (unit) => <UnitLink unit={unit} />, "name"),
  phase: column("Phase", (unit) => <PhaseBadge unit={unit} />, "evident"),
  queue: column("Queue", (unit) => unit.queue),
  owner: column("Owner", (unit) => <OwnerLink owner={unit.owner} />),
  priority: column("Priority", (unit) => formatNumber(unit.priority ?? 0), "figure"),
  amounts: column("Resources", amountsOf, "evident"),
  when: column("When", lastStepOf, "time"),
  status: column("Status", statusOf, "sentence"),
};

/** @param {{units: Unit[], columns: UnitColumn[], none: string}} props */
export function UnitTable({ units, columns, none }) {
  if (units.length === 0) return <p className="faint">{none}</p>;
  return <Table columns={columns} rows={units} keyOf={fullName} />;
}
