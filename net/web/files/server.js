// The requests, and the shapes of their answers. docs/explain.md describes an explanation.

/**
 * @typedef {{value: number, text: string}} Amount
 * @typedef {{resource: string, flavor: string, nominal: Amount, used: Amount, borrowed: Amount,
 *   lent: Amount, free: Amount}} Quota
 * @typedef {{name: string, parent: string, isCohort: boolean, waiting: number, running: number,
 *   quotas: Quota[]}} QuotaNode
 * @typedef {{namespace: string, name: string, queue: string, priority: number, reason: string,
 *   message: string, since: number}} WaitingUnit
 * @typedef {{time: number, backlog: number, admissions: number}} Sample Times are in milliseconds.
 * @typedef {{now: number, nodes: QuotaNode[], queuesLeftOut: number, backlog: number,
 *   waitingCount: number, waiting: WaitingUnit[], sampleSeconds: number,
 *   samples: Sample[]}} Overview
 *
 * @typedef {{namespace?: string, name?: string, clusterQueue?: string, priority?: number,
 *   amounts?: Record<string, string>}} OtherUnit
 * @typedef {{name: string, requested?: string, free?: string, missing?: string}} Shortage
 * @typedef {{podSet: string, name: string, unsuitable?: string, resources?: Shortage[],
 *   holders?: OtherUnit[]}} Flavor
 * @typedef {{phase: string, localQueue?: string, priority?: number, message?: string,
 *   notes?: string[], position?: {inClusterQueue?: number, waiting?: number}, flavors?: Flavor[],
 *   victims?: OtherUnit[], remedies?: {summary: string}[],
 *   start?: {time?: string, unknown?: string, assumptions?: string[]}}} Explanation
 * @typedef {{reason?: string, message?: string, eventTime?: string, lastTimestamp?: string}} Step
 */

export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {string} token It is forgotten when the tab closes. */
export function signIn(token) {
  sessionStorage.setItem("token", token);
}

/** @param {string} path */
async function get(path) {
  const token = sessionStorage.getItem("token");
  const response = await fetch(path, {
    headers: token ? { Authorization: `Bearer ${token}` } : {},
  });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body.message);
  return body;
}

/** @type {(queue: string) => Promise<Overview>} */
export function getOverview(queue) {
  return get(`/ui/overview?${new URLSearchParams({ queue })}`);
}

/** @param {string} unit As NAMESPACE/NAME, or a name in `default`. */
function partsOf(unit) {
  const slash = unit.indexOf("/");
  const parts = slash < 0 ? ["default", unit] : [unit.slice(0, slash), unit.slice(slash + 1)];
  return parts.map(encodeURIComponent);
}

/** @type {(unit: string) => Promise<Explanation>} */
export async function getExplanation(unit) {
  const [namespace, name] = partsOf(unit);
  const explanation = await get(`/sluice/v1/namespaces/${namespace}/workloads/${name}/explain`);
  // These would make each answer look new.
  return { ...explanation, time: undefined, revision: undefined };
}

/** @type {(unit: string) => Promise<Step[]>} */
export async function getTimeline(unit) {
  const [namespace, name] = partsOf(unit);
  const selector = `involvedObject.kind=Workload,involvedObject.name=${name}`;
  return (await get(`/api/v1/namespaces/${namespace}/events?fieldSelector=${selector}`)).items;
}
