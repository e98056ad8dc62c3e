// What teams and owners have used. docs/usage.md says what counts.

import { countsBytes, formatDuration, formatNumber, formatTime } from "../format.js";
import { Answered, Card, Table } from "../parts/basics.jsx";
import { Plot } from "../parts/chart.jsx";
import { OwnerLink } from "../parts/units.jsx";
import { addressOf, replacePlace } from "../place.js";
import { usePoll } from "../poll.js";
import { queries } from "../server.js";

/** @typedef {import("../server.js").UsageTotal} UsageTotal */

const ranges = [["24h", "24 hours"], ["7d", "7 days"], ["30d", "30 days"], ["365d", "A year"]];
const chartedMax = 12;
const labelLengthMax = 20;

/** @param {UsageTotal} total */
function linkOf({ namespace, owner }) {
  if (!namespace) return owner ? <OwnerLink owner={owner} /> : "no owner";
  return <a href={addressOf({ view: "units", search: `${namespace}/` })}>{namespace}</a>;
}

/** @param {UsageTotal} total Long names often differ only at their ends, so those stay. */
function labelOf({ namespace, owner }) {
  const name = namespace || owner || "no owner";
  return name.length > labelLengthMax ? `${name.slice(0, 9)}…${name.slice(-10)}` : name;
}

/** @param {{title: string, totals: UsageTotal[], resource: string}} props */
function Totals({ title, totals, resource }) {
  if (totals.length === 0) return <p className="faint">Nothing was used in that time.</p>;
  const measure = countsBytes(resource) ? `GiB-hours of ${resource}` : `${resource} hours`;
  /** @param {UsageTotal} total */
  const hoursOf = (total) =>
    (total.resourceHours[resource] ?? 0) / (countsBytes(resource) ? 1024 ** 3 : 1);
  /** @param {UsageTotal} total */
  const shown = (total) => formatNumber(hoursOf(total), hoursOf(total) < 10 ? 2 : 0);
  const rows = [...totals].sort((a, b) => hoursOf(b) - hoursOf(a));
  const charted = rows.slice(0, chartedMax);
  const figures = charted.map((row) => `${labelOf(row)} ${shown(row)}`);
  return (
    <>
      {resource && (
        <>
          <h3>{measure}{rows.length > chartedMax && `, the ${chartedMax} largest`}</h3>
          <Plot
            shape="bars" paint="used" height={36 + 30 * charted.length}
            labels={charted.map(labelOf)} values={charted.map(hoursOf)}
            summary={`${measure}: ${figures.join(", ")}`}
          />
        </>
      )}
      <Table
        rows={rows}
        keyOf={(row) => row.namespace ?? row.owner ?? ""}
        columns={[
          { title, cell: linkOf, kind: "name" },
          { title: countsBytes(resource) ? "GiB-hours" : "Hours", cell: shown, kind: "figure" },
          { title: "Admitted", cell: (row) => formatNumber(row.admissions), kind: "figure" },
          { title: "Preempted", cell: (row) => formatNumber(row.preemptions), kind: "figure" },
          {
            title: "Mean, longest wait",
            cell: (row) => [row.waitMeanSeconds, row.waitMaxSeconds].map(formatDuration).join(", "),
            kind: "figure",
          },
        ]}
      />
    </>
  );
}

/** @param {{place: import("../place.js").Place}} props */
export function UsageView({ place }) {
  const since = place.since || "7d";
  const teams = usePoll(queries.usage("namespace", since));
  const owners = usePoll(queries.usage("owner", since));
  const used = (teams.answer?.totals ?? []).flatMap((total) => Object.keys(total.resourceHours));
  // What is scarce is most often a GPU.
  const resource = place.resource || (used.find((name) => name.includes("gpu")) ?? used[0] ?? "");
  return (
    <>
      <div className="view-head">
        <h1>Usage</h1>
        <p className="faint">
          {teams.answer && `Since ${formatTime(Date.parse(teams.answer.since))}`}
        </p>
      </div>
      <form id="filters" className="card">
        <label>Over
          <select
            id="filter-since" value={since}
            onChange={(event) => replacePlace({ ...place, since: event.target.value })}
          >
            {ranges.map(([value, words]) => <option key={value} value={value}>{words}</option>)}
            {!ranges.some(([value]) => value === since) && <option>{since}</option>}
          </select>
        </label>
        <label>Resource
          <select
            id="filter-resource" value={resource}
            onChange={(event) => replacePlace({ ...place, resource: event.target.value })}
          >
            {[...new Set([...used, resource])].sort().map((name) => (
              <option key={name}>{name}</option>
            ))}
          </select>
        </label>
      </form>
      <div className="columns">
        <Card id="teams" title="By team">
          <Answered poll={teams}>
            {({ totals }) => <Totals title="Namespace" totals={totals} resource={resource} />}
          </Answered>
        </Card>
        <Card id="owners" title="By owner">
          <Answered poll={owners}>
            {({ totals }) => <Totals title="Owner" totals={totals} resource={resource} />}
          </Answered>
        </Card>
      </div>
    </>
  );
}
