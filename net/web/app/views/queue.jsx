// One cluster queue: its state, who runs on what, and what comes next.

import { formatNumber, formatValue, valueOf } from "../format.js";
import { Answered, Badge, Card, More, Table, Time } from "../parts/basics.jsx";
import { ProblemBadge, QuotaBars, QuotaLegend, describeTally } from "../parts/quota.jsx";
import { Timeline, spanOf } from "../parts/timeline.jsx";
import {
  AllLink, OwnerLink, UnitTable, fullName, reservingPhases, unitColumns,
} from "../parts/units.jsx";
import { usePoll } from "../poll.js";
import { queries } from "../server.js";

/**
 * @typedef {import("../server.js").Estimates} Estimates
 * @typedef {import("../server.js").Found} Found
 * @typedef {import("../server.js").Overview} Overview
 * @typedef {import("../server.js").Unit} Unit
 */

const countedMax = 500; // The most that one search gives.
const listedMax = 25;

/** @type {(estimates?: Estimates) => Map<string, string>} By the units' full names. */
function startsOf(estimates) {
  const starts = new Map();
  for (const { unit, start } of estimates?.plans ?? []) {
    if (start) starts.set(fullName(unit), start);
  }
  for (const each of estimates?.starts ?? []) starts.set(fullName(each), each.time);
  return starts;
}

/** @param {{found: Found}} props */
function Owners({ found }) {
  /** @type {Map<string, {count: number, sums: Map<string, number>}>} */
  const owners = new Map();
  for (const { owner = "", charged = {} } of found.units) {
    const { count, sums } = owners.get(owner) ?? { count: 0, sums: new Map() };
    for (const [resource, amount] of Object.entries(charged)) {
      sums.set(resource, (sums.get(resource) ?? 0) + valueOf(amount));
    }
    owners.set(owner, { count: count + 1, sums });
  }
  if (owners.size === 0) return <p className="faint">No unit that you can see has quota here.</p>;
  return (
    <>
      <Table
        rows={[...owners].sort(([a], [b]) => a.localeCompare(b))}
        keyOf={([owner]) => owner}
        columns={[
          { title: "Owner", cell: ([owner]) => <OwnerLink owner={owner} />, kind: "name" },
          { title: "Units", cell: ([, { count }]) => formatNumber(count), kind: "figure" },
          {
            title: "Resources",
            cell: ([, { sums }]) =>
              [...sums].map(([name, sum]) => `${formatValue(name, sum)}\u00a0${name}`).join(", "),
          },
        ]}
      />
      {found.continue && <p className="faint small">Only the first {countedMax} units count.</p>}
    </>
  );
}

/** @param {{running: Unit[], waiting: Unit[], estimates?: Estimates}} props */
function Schedule({ running, waiting, estimates }) {
  const starts = startsOf(estimates);
  const begun = running.flatMap((unit) => unit.started ? [spanOf(unit, unit.started, false)] : []);
  // The lists are asked for apart, so a unit that has just started may be in both.
  const seen = new Set(begun.map(({ unit }) => fullName(unit)));
  const planned = [...running, ...waiting].flatMap((unit) => {
    const start = !seen.has(fullName(unit)) && starts.get(fullName(unit));
    seen.add(fullName(unit));
    return start ? [spanOf(unit, start, true)] : [];
  });
  begun.sort((a, b) => (a.end ?? Number.MAX_VALUE) - (b.end ?? Number.MAX_VALUE));
  planned.sort((a, b) => a.start - b.start);
  const spans = [...begun.slice(0, listedMax), ...planned.slice(0, listedMax)];
  const notes = [
    begun.length + planned.length > spans.length && "Only the first to end and to start are shown.",
    estimates?.unknown && `Other starts are unknown: ${estimates.unknown}.`,
    planned.length > 0 && `The plan assumes: ${estimates?.assumptions?.join(" ") ?? "no change."}`,
  ];
  return (
    <>
      {spans.length > 0 ? <Timeline spans={spans} /> : <p className="faint">Nothing to show.</p>}
      <p className="faint small">{notes.filter(Boolean).join(" ")}</p>
    </>
  );
}

/** @param {{overview: Overview}} props */
function LocalQueues({ overview: { localQueues, localQueuesLeftOut } }) {
  if (localQueues.length === 0) {
    return <p className="faint">No local queue that you may see leads here.</p>;
  }
  return (
    <>
      <Table
        rows={localQueues}
        keyOf={fullName}
        columns={[
          { title: "Local queue", cell: fullName, kind: "name" },
          {
            title: "Units",
            kind: "sentence",
            cell: ({ units, problem }) => (
              <>{describeTally(units)}{problem && <span className="problem"> {problem}</span>}</>
            ),
          },
        ]}
      />
      <More count={localQueuesLeftOut} things="local queues" />
    </>
  );
}

/**
 * @param {{id: "running" | "waiting", title: string, poll: import("../poll.js").Poll<Found>,
 *   place: {queue: string, phase: string}, columns: import("../parts/units.jsx").UnitColumn[],
 *   elsewhere: number}} props That many such units are in namespaces that the reader may not see.
 */
function UnitCard({ id, title, poll, place, columns, elsewhere }) {
  const none = elsewhere > 0
    ? `No unit of yours is ${id}. Other namespaces have ${formatNumber(elsewhere)}.`
    : `No unit is ${id}.`;
  const isPart = (poll.answer?.units.length ?? 0) > listedMax;
  return (
    <Card id={id} title={title} aside={<AllLink place={place} isPart={isPart} />}>
      <Answered poll={poll}>
        {({ units }) => (
          <UnitTable units={units.slice(0, listedMax)} columns={columns} none={none} />
        )}
      </Answered>
    </Card>
  );
}

/** @param {{overview: Overview, node: import("../server.js").QuotaNode}} props */
function Queue({ overview, node }) {
  const { name: clusterQueue, units, elsewhere } = node;
  const running = usePoll(
    queries.search({ clusterQueue, phases: reservingPhases, limit: `${countedMax}` }));
  const waiting = usePoll(queries.search({ clusterQueue, phases: "pending", limit: "100" }));
  const hasUnstarted = units.waiting + units.reserved > 0;
  const estimates = usePoll(hasUnstarted ? queries.estimates(clusterQueue) : null);
  const starts = startsOf(estimates.answer);

  const { name, phase, owner, priority, amounts, when, status } = unitColumns;
  /** @type {import("../parts/units.jsx").UnitColumn} */
  const start = {
    title: "Starts",
    cell(unit) {
      const time = starts.get(fullName(unit));
      return time ? <Time time={time} /> : "unknown";
    },
  };
  const legend = (
    <p className="legend"><span className="used">running</span>
      <span className="planned">planned</span></p>
  );

  return (
    <>
      <div className="view-head">
        <h1>{clusterQueue}</h1>
        {node.problem ? <ProblemBadge node={node} /> : <Badge tone="good">active</Badge>}
        <p className="faint">
          Cluster queue{node.parent && ` in cohort ${node.parent}`}:{" "}
          {describeTally(units, elsewhere)}
        </p>
      </div>
      {node.problem && <p className="notice">{node.problem}</p>}
      <div className="columns">
        <div>
          <Card id="quota" title="Quota" aside={<QuotaLegend />}><QuotaBars node={node} /></Card>
          <Card id="local-queues" title="Local queues"><LocalQueues overview={overview} /></Card>
        </div>
        <Card id="owners" title="By owner">
          <Answered poll={running}>{(found) => <Owners found={found} />}</Answered>
        </Card>
      </div>
      <Card id="timeline" title="Timeline" aside={legend}>
        <Answered poll={running}>
          {(found) => (
            <Schedule
              running={found.units} waiting={waiting.answer?.units ?? []}
              estimates={estimates.answer}
            />
          )}
        </Answered>
        {estimates.trouble && <p className="notice">The plan is stale. {estimates.trouble}</p>}
      </Card>
      <UnitCard
        id="running" title="Running or reserved" poll={running}
        place={{ queue: clusterQueue, phase: "reserving" }}
        columns={[name, phase, owner, priority, amounts, when, status]}
        elsewhere={elsewhere.running + elsewhere.unclaimed + elsewhere.reserved}
      />
      <UnitCard
        id="waiting" title="Waiting" poll={waiting}
        place={{ queue: clusterQueue, phase: "pending" }}
        columns={[name, owner, priority, amounts, when, start, status]}
        elsewhere={elsewhere.waiting}
      />
    </>
  );
}

/** @param {{name: string}} props */
export function QueueView({ name }) {
  return (
    <Answered poll={usePoll(queries.overview(name))}>
      {(overview) => overview.nodes.length > 0
        ? <Queue overview={overview} node={overview.nodes[0]} />
        : <><h1>{name}</h1><p className="notice">There is no such cluster queue.</p></>}
    </Answered>
  );
}
