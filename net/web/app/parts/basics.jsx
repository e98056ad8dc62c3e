// The pieces that every view is made of.

import { createContext, useContext, useEffect, useReducer, useRef } from "react";
import { formatAmount, formatNumber, formatRelative, formatTime } from "../format.js";

/** @typedef {import("react").ReactNode} Content */

/** The server's time, and whether the page already says that all of it is stale. */
export const Clock = createContext({ now: 0, isStale: false });

/** @param {{time: string, isFull?: boolean}} props */
export function Time({ time, isFull = false }) {
  const milliseconds = Date.parse(time);
  const relative = formatRelative(milliseconds, useContext(Clock).now);
  const absolute = formatTime(milliseconds);
  return (
    <time dateTime={time} title={absolute}>
      <span className="unbroken">{relative}</span>
      {isFull && <> <span className="faint together">{absolute}</span></>}
    </time>
  );
}

/** @param {{amounts?: import("../server.js").Amounts}} props */
export function AmountList({ amounts = {} }) {
  const parts = Object.entries(amounts).map(([resource, quantity], index) => (
    <span key={resource} title={`${resource}=${quantity}`}>
      {index > 0 && ", "}
      {formatAmount(resource, quantity)}&nbsp;<span className="faint">{resource}</span>
    </span>
  ));
  return <>{parts}</>;
}

/** @param {{tone: string, children: Content}} props The tone is a class of style.css. */
export function Badge({ tone, children }) {
  return <span className={`badge ${tone}`}>{children}</span>;
}

/** @param {{id: string, title: string, aside?: Content, children: Content}} props */
export function Card({ id, title, aside, children }) {
  return (
    <section id={id} className="card" aria-labelledby={`${id}-title`}>
      <div className="card-head">
        <h2 id={`${id}-title`}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** @param {{count: number, things: string}} props What a list leaves out. */
export function More({ count, things }) {
  return count > 0 ? <p className="faint">and {formatNumber(count)} more {things}</p> : null;
}

/** @param {{facts: [string, Content][]}} props Those without a value are left out. */
export function Facts({ facts }) {
  return (
    <dl>
      {facts.filter(([, value]) => value).map(([name, value]) => (
        <div key={name}><dt>{name}</dt><dd>{value}</dd></div>
      ))}
    </dl>
  );
}

/**
 * Shows an answer, with a notice if it is stale, or else why there is none.
 * @template Answer
 * @param {{poll: import("../poll.js").Poll<Answer>, children: (answer: Answer) => Content}} props
 */
export function Answered({ poll: { answer, answeredAt = 0, trouble }, children }) {
  const { isStale } = useContext(Clock);
  if (!answer) return <p className={trouble ? "notice" : "faint"}>{trouble ?? "Loading…"}</p>;
  return (
    <>
      {trouble && !isStale && (
        <p className="notice">This is from {formatRelative(answeredAt, Date.now())}. {trouble}</p>
      )}
      {children(answer)}
    </>
  );
}

const tabbingMilliseconds = 2000; // From one press of Tab to the next, at most.

/** @param {Element | null} element */
function hasSelection(element) {
  const selection = getSelection();
  return Boolean(element && !selection?.isCollapsed && selection?.containsNode(element, true));
}

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => Content} cell
 * @property {"name" | "figure" | "time" | "sentence" | "evident"} [kind] Only a figure, and a cell
 *   of no kind, need their title beside them.
 */

/**
 * In a narrow place each row becomes a block.
 * @template Row
 * @param {{columns: Column<Row>[], rows: Row[], keyOf?: (row: Row) => string}} props
 */
export function Table({ columns, rows, keyOf }) {
  const body = useRef(/** @type {HTMLTableSectionElement | null} */ (null));
  const shown = useRef(rows);
  const focusMovedAt = useRef(-Infinity);
  // A row that moves or goes takes the selection and the focus with it. So the rows stay while text
  // is selected, and while the reader tabs through them.
  const isHeld = hasSelection(body.current);
  const isInUse = performance.now() - focusMovedAt.current < tabbingMilliseconds;
  if (!isHeld && !isInUse) shown.current = rows;
  const [, redraw] = useReducer((/** @type {number} */ count) => count + 1, 0);
  useEffect(() => {
    if (isHeld) document.addEventListener("selectionchange", redraw);
    return () => document.removeEventListener("selectionchange", redraw);
  }, [isHeld]);

  return (
    <div className={columns.length > 5 ? "table wide" : "table"}>
      {isHeld && <p className="held">Paused while text is selected</p>}
      <table>
        <thead>
          <tr>{columns.map(({ title, kind }) => <th key={title} className={kind}>{title}</th>)}</tr>
        </thead>
        <tbody ref={body} onFocus={() => (focusMovedAt.current = performance.now())}>
          {shown.current.map((row, index) => (
            <tr key={keyOf?.(row) || index}>
              {columns.map(({ title, cell, kind }) => (
                <td key={title} className={kind} data-title={title}>{cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
