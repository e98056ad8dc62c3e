// Asks the server once a second while the page is in view, and draws what has changed.

import { drawChart } from "./chart.js";
import { byId, counted, show } from "./dom.js";
import { addressOf, currentPlace } from "./place.js";
import { Refusal, getExplanation, getOverview, getTimeline, signIn } from "./server.js";
import { drawTree } from "./tree.js";
import { drawUnit } from "./unit.js";
import { drawWaiting, updateAges } from "./waiting.js";

/** @param {unknown} error */
function messageOf(error) {
  return error instanceof Refusal ? error.message : "The server does not answer.";
}

/** @param {unknown} error Null if all is well. */
function showTrouble(error) {
  const isStranger = error instanceof Refusal && error.status === 401;
  byId("trouble").hidden = error === null;
  byId("trouble").textContent = error === null ? "" : messageOf(error);
  // Without TLS the server goes by the browser's user, and no token helps.
  byId("sign-in").hidden = !isStranger || location.protocol !== "https:";
  if (error === null || isStranger) byId("main").hidden = byId("totals").hidden = isStranger;
}

async function refreshOverview() {
  const place = currentPlace();
  try {
    const { now, nodes, queuesLeftOut, backlog, waiting, waitingCount, samples, sampleSeconds } =
      await getOverview(place.queue);
    byId("totals").textContent = `${counted(backlog)} waiting`;
    // The links keep the rest of the place, so they change with it.
    show("tree", { nodes, queuesLeftOut, place }, drawTree);
    show("chart", { samples, sampleSeconds }, drawChart);
    show("waiting", { ...place, count: waitingCount, units: waiting }, drawWaiting);
    updateAges(now);
    showTrouble(null);
  } catch (error) {
    showTrouble(error);
  }
}

let shownUnit = "";

async function refreshUnit() {
  const { unit: name, queue } = currentPlace();
  if (name) {
    const [explanation, timeline] = await Promise.all([
      getExplanation(name).catch(messageOf),
      getTimeline(name).catch(() => []),
    ]);
    show("unit", { name, explanation, timeline, queue }, drawUnit);
  }
  byId("unit").hidden = !name;
  if (name && name !== shownUnit) byId("unit").scrollIntoView({ block: "nearest" });
  shownUnit = name;
}

/**
 * Calls `refresh` again and again, never twice at once.
 * @type {(refresh: () => Promise<void>, milliseconds: number) => void}
 */
function keepFresh(refresh, milliseconds) {
  let timer = 0;
  let isBusy = false;
  let isStale = false;
  function run() {
    isStale = isBusy;
    if (isBusy || document.hidden) return;
    clearTimeout(timer);
    isBusy = true;
    refresh().finally(() => {
      isBusy = false;
      timer = setTimeout(run, isStale ? 0 : milliseconds);
    });
  }
  addEventListener("hashchange", run);
  document.addEventListener("visibilitychange", run);
  run();
}

/** @type {(form: string, input: string, use: (text: string) => void) => void} */
function onSubmit(form, input, use) {
  byId(form).addEventListener("submit", (event) => {
    event.preventDefault();
    const field = /** @type {HTMLInputElement} */ (byId(input));
    use(field.value.trim());
    field.value = "";
  });
}

onSubmit("sign-in", "token", signIn);
onSubmit("find", "find-name", (unit) => location.assign(addressOf({ unit })));
keepFresh(refreshOverview, 1000);
keepFresh(refreshUnit, 2000);
