// The service's replies, as far as the page reads them, and the way to ask for them.

/**
 * @typedef {"READY" | "PROGRESSING" | "HELD" | "STALLED" | "UNKNOWN"} State
 * @typedef {{source: string, group: string, kind: string, location: string, cluster: string,
 *   namespace: string, name: string}} Ref
 * @typedef {{startTime: string, endTime: string}} Stretch
 * @typedef {Stretch & {label: string}} Period
 * @typedef {{code: string, severity: string, state: State, since?: string, notBefore?: string,
 *   message: string, hint: string}} Reason
 * @typedef {{name: string, pool: string, stage: string, since?: string, upToDate: boolean,
 *   version: string, node: string, zone: string}} Machine
 * @typedef {{size: string, minors: number, poolVersion: string, controlPlaneVersion: string,
 *   since: string, atLeast: boolean, cause: string, notBefore?: string, hint: string,
 *   blocksControlPlane: boolean}} Lag
 * @typedef {{object: Ref & {uid: string}, state: State, role: string, size: string,
 *   counts: {desired: number, total: number, upToDateAndReady: number, outdated: number},
 *   versions: {desired: string, current: string[], controlPlane: string}, reasons: Reason[],
 *   machines: Machine[], lag?: Lag, estimatedFinish?: {earliest: string, latest: string}}} Verdict
 * @typedef {{machine: Machine, spans: (Stretch & {stage: string, upToDate: boolean})[],
 *   added: boolean, removed: boolean, lost?: string, lostIn: string}} Lane
 * @typedef {Stretch & {machines: Lane[], machineCount: number, gaps: Period[], pruned: boolean,
 *   states: (Stretch & {state: State, cause: string})[],
 *   versions: (Stretch & {pool: string, controlPlane: string})[]}} Timeline
 * @typedef {{object: Ref, kind: string, fromVersion: string, toVersion: string, fromSize: number,
 *   toSize: number, startTime: string, startUnobserved: boolean, endTime?: string, outcome: string,
 *   timeline: Timeline}} Rollout
 * @typedef {Stretch & {caller: string, peer: string, interruption: string, revision: string,
 *   request: {label: string}, response: {state: State, outcome: string}}} Wait
 * @typedef {{scope: {kind: string, namespace: string}, status: string, problem: string}} Scope
 * @typedef {{name: string, connected: boolean, fresh: boolean, lastHeard: string, pools: number,
 *   lastConfirmed?: string, machines: number, gaps: number, recorded: boolean,
 *   coverage: {discovered: boolean, problem: string, scopes: Scope[]}}} Source
 * @typedef {{name: string, fresh: boolean, lastHeard: string}} Freshness
 *
 * @typedef {object} Replies
 * @property {{time: string, totals: Record<string, number>, matches: number, page: number,
 *   pages: number, pools: Verdict[],
 *   sources: {count: number, silent: number, first: Freshness[]}}} Overview
 * @property {{time: string, verdicts: Verdict[], reasons: Reason[]}} GetVerdict
 * @property {{rollouts: Rollout[], nextPageToken: string}} ListRollouts
 * @property {{timeline: Timeline, maintenance: {windows: Period[], exclusions: Period[]}}} GetTimeline
 * @property {{waits: Wait[]}} ListWaits
 * @property {{time: string, pools: Verdict[], nextPageToken: string, unknownPools: number}} ListLag
 * @property {{time: string, sources: Source[], nextPageToken: string}} ListSources
 */

const TOKEN_KEY = "rollcall-token";
const PATIENCE_MS = 15000;

/** The service has answered, and said no. */
export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// It lasts as long as the tab, and is never in a cookie or an address.
export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY),
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(TOKEN_KEY, value),
  forget: () => sessionStorage.removeItem(TOKEN_KEY),
};

/**
 * @template {keyof Replies} Method
 * @param {Method} method
 * @param {object} request
 * @returns {Promise<Replies[Method]>}
 */
export async function ask(method, request) {
  const query =
    request instanceof URLSearchParams
      ? request
      : new URLSearchParams({ request: JSON.stringify(request) });
  const reply = await fetch(`data/${method}?${query}`, {
    headers: token.get() ? { Authorization: `Bearer ${token.get()}` } : {},
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  if (!reply.ok) throw new Refusal(reply.status, (await reply.text()).trim());
  return reply.json();
}

/** What picks this object and no other. @param {Ref} object @returns {Ref} */
export function targetOf({ source, group, kind, location, cluster, namespace, name }) {
  return { source, group, kind, location, cluster, namespace, name };
}
