// Keeps an answer fresh while the page is in view, and knows when it is not.

import { useEffect, useState } from "react";
import { Refusal, get } from "./server.js";

/**
 * @template Answer
 * @typedef {object} Poll
 * @property {string} path
 * @property {Answer} [answer] The last one, unless it has since been refused for good.
 * @property {number} [answeredAt] By the browser's clock.
 * @property {number} [status] Of a refusal.
 * @property {string} [trouble] Why the answer is missing or stale.
 */

// A server that hangs closes no connection, so only the time tells.
const patienceSeconds = 4;
const timeoutSeconds = 60;
// After an answer that took long, the pause is up to that many times as long as the answer, and as
// the usual pause. So a costly search leaves the server time for others.
const pauseFactor = 4;

/** @type {Map<string, Poll<any>>} The newest, so that going back shows a view at once. */
const remembered = new Map();
const rememberedMax = 30;

export function forgetAnswers() {
  remembered.clear();
}

/** @type {(poll: Poll<unknown>) => void} */
function remember({ path, answer, answeredAt }) {
  remembered.delete(path);
  if (answer) remembered.set(path, { path, answer, answeredAt });
  if (remembered.size > rememberedMax) remembered.delete(remembered.keys().next().value);
}

/** @type {(last: Poll<unknown>, error: unknown) => Poll<unknown>} */
function afterFailure(last, error) {
  if (!(error instanceof Refusal)) return { ...last, trouble: "The server does not answer." };
  const refused = { path: last.path, status: error.status, trouble: error.message };
  return error.status === 429 || error.status >= 500 ? { ...last, ...refused } : refused;
}

/**
 * Asks again and again, never twice at once, until the function that it returns is called.
 * @type {(path: string, seconds: number, show: (poll: Poll<any>) => void) => () => void}
 */
function startPolling(path, seconds, show) {
  /** @type {Poll<unknown>} */
  let last = remembered.get(path) ?? { path };
  /** @type {AbortController | undefined} */
  let request;
  /** @type {number[]} */
  let timers = [];
  let isStopped = false;

  /** @type {(delay: number, then: () => void) => void} */
  const after = (delay, then) => void timers.push(setTimeout(then, delay * 1000));
  function clearTimers() {
    timers.forEach(clearTimeout);
    timers = [];
  }

  /** @type {(poll: Poll<unknown>, took: number) => void} */
  function settle(poll, took) {
    if (isStopped) return;
    clearTimers();
    request = undefined;
    last = poll;
    remember(poll);
    show(poll);
    // Asking on with bad credentials would only fill the server's log.
    if (poll.status !== 401) after(Math.max(seconds, pauseFactor * Math.min(took, seconds)), ask);
  }

  async function ask() {
    if (request || document.hidden) return;
    clearTimers();
    request = new AbortController();
    after(patienceSeconds, () => show({ trouble: "The server is slow to answer.", ...last }));
    after(timeoutSeconds, () => request?.abort());
    const start = performance.now();
    const poll = await get(path, request.signal).then(
      (answer) => ({ path, answer, answeredAt: Date.now() }),
      (error) => afterFailure(last, error),
    );
    settle(poll, (performance.now() - start) / 1000);
  }

  document.addEventListener("visibilitychange", ask);
  ask();
  return () => {
    isStopped = true;
    clearTimers();
    request?.abort();
    document.removeEventListener("visibilitychange", ask);
  };
}

/**
 * @template Answer
 * @param {import("./server.js").Query<Answer> | null} query Null asks nothing.
 * @returns {Poll<Answer>}
 */
export function usePoll(query) {
  const { path, seconds } = query ?? { path: "", seconds: 0 };
  const [poll, setPoll] = useState(/** @type {Poll<Answer>} */ ({ path: "" }));
  useEffect(() => (path ? startPolling(path, seconds, setPoll) : undefined), [path, seconds]);
  return poll.path === path ? poll : remembered.get(path) ?? { path };
}
