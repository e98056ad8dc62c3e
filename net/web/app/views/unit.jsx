// One unit: how it stands and why, what it asks for and has, and what has happened to it.

import { formatDuration, formatNumber, withShortAmounts } from "../format.js";
import {
  AmountList, Answered, Badge, Card, Facts, Table, Time,
} from "../parts/basics.jsx";
import { ExplanationCards } from "../parts/explanation.jsx";
import { OwnerLink, PhaseBadge, QueueLink, UnitLink } from "../parts/units.jsx";
import { addressOf } from "../place.js";
import { usePoll } from "../poll.js";
import { queries } from "../server.js";

/**
 * @typedef {import("../server.js").Explanation} Explanation
 * @typedef {import("../server.js").Unit} Unit
 */

/** @type {(from: string, to: string) => number} */
const secondsBetween = (from, to) => (Date.parse(to) - Date.parse(from)) / 1000;

/** @param {{unit: Unit, explanation?: Explanation}} props */
function Cause({ unit: { phase, outcome, message }, explanation }) {
  // The two are asked for apart, so one may be a step behind.
  const current = explanation?.phase === phase ? explanation : undefined;
  const cause = phase === "pending" ? withShortAmounts(current?.message ?? "") : current?.message;
  return (
    <div id="cause" className={`card ${outcome ?? ""}`}>
      <p>{outcome ? `It ${outcome}${message ? `: ${message}` : "."}` : cause || message}</p>
      {current?.notes?.map((note) => <p key={note} className="faint">{note}</p>)}
    </div>
  );
}

/** @param {{unit: Unit, explanation?: Explanation}} props */
function Details({ unit, explanation }) {
  const { namespace, requests, spotRequests, charged, started, finished, maxAttempts } = unit;
  const clusterQueue = unit.clusterQueue ?? explanation?.clusterQueue;
  const labels = Object.entries(unit.labels ?? {}).map(([name, value]) => `${name}=${value}`);
  const after = unit.after?.map((name) => (
    <p key={name}><UnitLink unit={{ namespace, name }} /></p>
  ));
  const failures = `${unit.failedAttempts ?? 0} failed${maxAttempts ? `, of ${maxAttempts}` : ""}`;
  return (
    <Card id="details" title="Details">
      <Facts facts={[
        ["Reason", explanation?.phase === unit.phase ? explanation.reason : unit.reason],
        ["Owner", unit.owner && <OwnerLink owner={unit.owner} />],
        ["Local queue", unit.queue],
        ["Cluster queue", clusterQueue && <QueueLink name={clusterQueue} />],
        ["Priority", formatNumber(unit.priority ?? 0)],
        ["Requests", requests ? <AmountList amounts={requests} /> : "Nothing"],
        ["Spot requests", spotRequests && <AmountList amounts={spotRequests} />],
        ["Has", charged && <AmountList amounts={charged} />],
        ["Flavors", unit.flavors?.join(", ")],
        ["Devices", unit.devices?.join(", ")],
        ["Worker", unit.holder],
        ["Run time", unit.runTimeSeconds && `up to ${formatDuration(unit.runTimeSeconds)}`],
        ["Attempts", (maxAttempts || unit.failedAttempts) && failures],
        ["Exit code", unit.exitCode?.toString()],
        ["Created", <Time time={unit.created} isFull />],
        ["Started", started && <Time time={started} isFull />],
        ["Finished", finished && <Time time={finished} isFull />],
        ["Ran for", started && finished && formatDuration(secondsBetween(started, finished))],
        ["After", after],
        ["Labels", labels.join(", ")],
      ]} />
    </Card>
  );
}

/** @type {Record<string, string>} */
const checkTones = { Ready: "good", Retry: "warning", Rejected: "bad" };

/** @param {{checks: import("../server.js").Check[]}} props */
function Checks({ checks }) {
  return (
    <Card id="checks" title="Admission checks">
      <Table
        rows={checks}
        columns={[
          { title: "Check", cell: (check) => check.name, kind: "name" },
          {
            title: "State",
            cell: ({ state }) => <Badge tone={checkTones[state] ?? "plain"}>{state}</Badge>,
          },
          { title: "Since", cell: ({ lastTransitionTime: time }) => time && <Time time={time} /> },
          { title: "Message", cell: (check) => check.message, kind: "sentence" },
        ]}
      />
    </Card>
  );
}

/** @param {{errors: import("../server.js").Attempt[]}} props */
function Attempts({ errors }) {
  return (
    <Card id="attempts" title="Failed attempts">
      <Table
        rows={errors}
        columns={[
          { title: "Ended", cell: ({ time }) => <Time time={time} /> },
          { title: "Worker", cell: (attempt) => attempt.holder },
          { title: "Message", cell: (attempt) => attempt.message, kind: "sentence" },
        ]}
      />
    </Card>
  );
}

/** @param {{steps: import("../server.js").Step[]}} props */
function History({ steps }) {
  if (steps.length === 0) return <p className="faint">None of its changes is kept.</p>;
  return (
    <ol className="steps">
      {steps.map(({ metadata, reason, message, eventTime, lastTimestamp }) => {
        const time = eventTime ?? lastTimestamp;
        return (
          <li key={metadata.name}>
            <p><strong>{reason}</strong> {time && <Time time={time} isFull />}</p>
            <p className="faint">{message}</p>
          </li>
        );
      })}
    </ol>
  );
}

/** @param {{fullName: string}} props */
export function UnitView({ fullName }) {
  const slash = fullName.indexOf("/");
  const [namespace, name] = [fullName.slice(0, slash), fullName.slice(slash + 1)];
  const details = usePoll(queries.unit(namespace, name));
  const explained = usePoll(details.answer ? queries.explanation(namespace, name) : null);
  // A deleted unit still has its history.
  const hasHistory = details.answer || details.status === 404;
  const history = usePoll(hasHistory ? queries.history(namespace, name) : null);
  const [unit, explanation] = [details.answer, explained.answer];
  return (
    <>
      <div className="view-head">
        <h1><span className="namespace">{namespace}/</span>{name}</h1>
        {unit && <PhaseBadge unit={unit} />}
      </div>
      <Answered poll={details}>
        {(found) => <Cause unit={found} explanation={explanation} />}
      </Answered>
      {details.status === 404 && (
        <p><a href={addressOf({ view: "units", search: name })}>Search for that name</a></p>
      )}
      <div className="columns">
        <div>
          {unit && (
            <>
              {unit.checks && <Checks checks={unit.checks} />}
              <Answered poll={explained}>
                {(found) => <ExplanationCards explanation={found} />}
              </Answered>
              {unit.errors && <Attempts errors={unit.errors} />}
            </>
          )}
        </div>
        <div className="spread">
          {unit && <Details unit={unit} explanation={explanation} />}
          {hasHistory && (
            <Card id="history" title="History">
              <Answered poll={history}>{({ items }) => <History steps={items} />}</Answered>
            </Card>
          )}
        </div>
      </div>
    </>
  );
}
