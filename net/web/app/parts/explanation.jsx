// All that `sluice explain` says. docs/explain.md describes it.

import { formatAmount, formatKey, formatNumber, valueOf } from "../format.js";
import { AmountList, Card, Facts, Table, Time } from "./basics.jsx";
import { PhaseBadge, QueueLink, UnitLink, fullName } from "./units.jsx";

/**
 * @typedef {import("../server.js").Explanation} Explanation
 * @typedef {import("../server.js").Flavor} Flavor
 * @typedef {import("../server.js").OtherUnit} OtherUnit
 * @typedef {import("../server.js").QueueUse} QueueUse
 * @typedef {import("../server.js").Standing} Standing
 */

/** @param {{title: string, units?: OtherUnit[], count?: number}} props */
function OtherUnits({ title, units = [], count = 0 }) {
  if (units.length === 0) return null;
  return (
    <>
      <h3>{title}{count > units.length && ` (${units.length} of ${formatNumber(count)})`}</h3>
      <Table
        rows={units}
        keyOf={(unit) => (unit.name ? fullName(unit) : "")}
        columns={[
          { title: "Unit", cell: (unit) => <UnitLink unit={unit} />, kind: "name" },
          { title: "Phase", cell: (unit) => <PhaseBadge unit={unit} />, kind: "evident" },
          {
            title: "Queue",
            cell: ({ clusterQueue }) => clusterQueue && <QueueLink name={clusterQueue} />,
          },
          { title: "Priority", cell: (unit) => formatNumber(unit.priority), kind: "figure" },
          { title: "Resources", cell: (unit) => <AmountList amounts={unit.amounts} /> },
        ]}
      />
    </>
  );
}

/** @param {Standing} standing */
function shortageOf({ name, missing, limit, limitedBy }) {
  if (valueOf(missing) === 0 || !limitedBy) return "";
  const bound = limit === "borrowingLimit" ? "borrowing limit" : "quota";
  return `${formatAmount(name, missing)}, by the ${bound} of ${formatKey(limitedBy)}`;
}

/** @param {{flavor: Flavor}} props */
function FlavorStanding({ flavor: { podSet, name, unsuitable, resources = [] } }) {
  return (
    <>
      <h3>Pod set {podSet} in flavor {name}</h3>
      {unsuitable ? <p>{unsuitable}</p> : (
        <Table
          rows={resources}
          columns={[
            { title: "Resource", cell: (row) => row.name, kind: "name" },
            { title: "Asks for", cell: (row) => formatAmount(row.name, row.requested) },
            {
              title: "Free",
              cell: (row) =>
                `${formatAmount(row.name, row.free)} of ${formatAmount(row.name, row.capacity)}`,
            },
            { title: "Short", cell: shortageOf },
          ]}
        />
      )}
    </>
  );
}

/** @param {{flavor: Flavor}} props */
function Holders({ flavor: { name, queues = [], holders, holderCount } }) {
  const used = (/** @type {QueueUse} */ use) =>
    Object.keys({ ...use.nominal, ...use.used }).map((resource) => {
      const [part, whole] = [use.used, use.nominal].map((amounts) =>
        formatAmount(resource, amounts?.[resource] ?? "0"));
      return `${part} of ${whole} ${resource}`;
    }).join(", ");
  /** @type {import("./basics.jsx").Column<QueueUse>} */
  const withheld = {
    title: "Idle and not lent",
    cell: (use) => use.withheld && <AmountList amounts={use.withheld} />,
  };
  return (
    <>
      <h3>Who has what is short in flavor {name}</h3>
      <Table
        rows={queues}
        columns={[
          { title: "Member", cell: (use) => formatKey(use.member), kind: "name" },
          { title: "Uses", cell: used },
          ...(queues.some((use) => use.withheld) ? [withheld] : []),
        ]}
      />
      <OtherUnits title="The units that hold most of it" units={holders} count={holderCount} />
    </>
  );
}

/** @param {{plan: import("../server.js").Plan}} props */
function Plan({ plan: { scope, unit, start, spare = [] } }) {
  const left = spare.map(({ resource, flavor, amount }) =>
    `${formatAmount(resource, amount)} ${resource} in ${flavor}`);
  return (
    <>
      In {formatKey(scope)}, <UnitLink unit={unit} /> is to start{" "}
      {start ? <Time time={start} isFull /> : "at an unknown time"} with{" "}
      <AmountList amounts={unit.amounts} />{unit.flavors && ` in ${unit.flavors.join(", ")}`}.
      {left.length > 0 && ` Spare then: ${left.join(", ")}.`}
    </>
  );
}

/** @param {{explanation: Explanation}} props */
function Outlook({ explanation: { position, start, plan, remedies = [], remediesUnknown } }) {
  if (!position && !start && !plan && remedies.length === 0 && !remediesUnknown) return null;
  const place = position &&
    `${formatNumber(position.inClusterQueue + 1)} of ${formatNumber(position.waiting)} in the ` +
    `cluster queue, ${formatNumber(position.inLocalQueue + 1)} in its local queue`;
  const when = start?.time ? <Time time={start.time} isFull /> : `Unknown: ${start?.unknown}`;
  return (
    <Card id="outlook" title="When it starts">
      <Facts facts={[
        ["Position", place],
        ["Start", start && when],
        ["That assumes", start?.assumptions?.join(" ")],
        ["Backfill's plan", plan && <Plan plan={plan} />],
      ]} />
      {(remedies.length > 0 || remediesUnknown) && (
        <>
          <h3>{remedies.length > 1 ? "Any one of these" : "What"} would admit it now</h3>
          <ul>
            {remedies.map(({ summary, smallest }) => (
              <li key={summary}>
                {summary}
                {!smallest && <span className="faint"> Not every smaller change was tried.</span>}
              </li>
            ))}
            {remediesUnknown && (
              <li>
                {remedies.length > 0 ? "Other ways are" : "That is"} unknown: {remediesUnknown}.
              </li>
            )}
          </ul>
        </>
      )}
      <OtherUnits title="Ahead of it" units={position?.ahead} count={position?.inClusterQueue} />
    </Card>
  );
}

/** @param {{explanation: Explanation}} props */
export function ExplanationCards({ explanation }) {
  const { flavors = [], victims, victimCount } = explanation;
  // Several pod sets may be short of one flavor.
  const short = new Map(flavors.filter(({ queues }) => queues).map((each) => [each.name, each]));
  return (
    <>
      <Outlook explanation={explanation} />
      {(flavors.length > 0 || victims) && (
        <Card id="shortage" title="Quota">
          <OtherUnits title="Evicted units that it waits for" units={victims} count={victimCount} />
          {flavors.map((flavor, index) => <FlavorStanding key={index} flavor={flavor} />)}
          {[...short.values()].map((flavor) => <Holders key={flavor.name} flavor={flavor} />)}
        </Card>
      )}
    </>
  );
}
