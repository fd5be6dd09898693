// The types of the service's responses, limited to the fields that the page reads, and the functions
// that fetch them.

import { token } from "./token.js";

/**
 * @typedef {"READY" | "PROGRESSING" | "HELD" | "STALLED" | "UNKNOWN"} State
 * @typedef {{source: string, group: string, kind: string, location: string, cluster: string,
 *   namespace: string, name: string}} Ref
 * @typedef {{startTime: string, endTime: string}} TimeRange
 * @typedef {TimeRange & {label: string}} Period
 * @typedef {{code: string, severity: string, state: State, since?: string, notBefore?: string,
 *   message: string, hint: string}} Reason
 * @typedef {{name: string, pool: string, stage: string, since?: string, upToDate: boolean,
 *   version: string, node: string, zone: string}} Machine
 * @typedef {{size: string, minors: number, poolVersion: string, controlPlaneVersion: string,
 *   since: string, atLeast: boolean, cause: string, notBefore?: string, hint: string,
 *   blocksControlPlane: boolean, minorsSince?: string}} Lag
 * @typedef {{object: Ref & {uid: string}, state: State, role: string, size: string,
 *   counts?: {desired: number, total: number, upToDateAndReady: number, outdated: number},
 *   versions?: {desired: string, current: string[], controlPlane: string, release: string},
 *   reasons: Reason[], stateSince?: string,
 *   machines: Machine[], lag?: Lag, estimatedFinish?: {earliest: string, latest: string}}} Verdict
 * @typedef {{machine: Machine, spans: (TimeRange & {stage: string, upToDate: boolean})[],
 *   added: boolean, removed: boolean, lost?: string, lostIn: string}} Lane
 * @typedef {TimeRange & {machines: Lane[], machineCount: number, gaps: Period[], pruned: boolean,
 *   states: (TimeRange & {state: State, cause: string})[],
 *   versions: (TimeRange & {pool: string, controlPlane: string})[]}} Timeline
 * @typedef {{object: Ref, kind: string, fromVersion: string, toVersion: string, fromSize: number,
 *   toSize: number, startTime: string, startUnobserved: boolean, endTime?: string, outcome: string,
 *   timeline: Timeline}} Rollout
 * @typedef {TimeRange & {caller: string, peer: string, interruption: string, revision: string,
 *   request: {label: string}, response: {state: State, outcome: string}}} Wait
 * @typedef {{scope: {kind: string, namespace: string}, status: string, problem: string}} Scope
 * @typedef {{status: string, nodesSource: string, cluster: Ref}} Link
 * @typedef {{name: string, connected: boolean, fresh: boolean, lastHeard: string, distinctPools: number,
 *   lastConfirmed?: string, machines: number, gaps: number, recorded: boolean, links: Link[],
 *   clusters: number, labels: Record<string, string>,
 *   coverage: {discovered: boolean, problem: string, scopes: Scope[]}}} Source
 * @typedef {{name: string, fresh: boolean, lastHeard: string}} Freshness
 * @typedef {"DONE" | "ROLLING" | "STUCK" | "NOT_STARTED" | "UNKNOWN"} Progress
 * @typedef {{since: string, interruption: string}} Soak
 * @typedef {{version: string, endTime?: string, extendedEndTime?: string, origin: string}} Support
 * @typedef {{verdict: Verdict, labels: Record<string, string>, provider: string, sources: string[],
 *   progress: Progress, cause: string, soak?: Soak, reachedTime?: string, oldestVersion: string,
 *   support?: Support, pools: Verdict[]}} Cluster
 * @typedef {{value: string, total: number, done: number, rolling: number, stuck: number,
 *   notStarted: number, unknown: number, soak?: Soak, versions: Record<string, number>}} Group
 *
 * @typedef {object} Replies
 * @property {{time: string, totals: Record<string, number>, matches: number, page: number,
 *   pages: number, pools: Verdict[],
 *   sources: {count: number, silent: number, names: string[], first: Freshness[]}}} Overview
 * @property {{time: string, verdicts: Verdict[], reasons: Reason[]}} GetVerdict
 * @property {{rollouts: Rollout[], nextPageToken: string}} ListRollouts
 * @property {{timeline: Timeline, maintenance: {windows: Period[], exclusions: Period[]}}} GetTimeline
 * @property {{waits: Wait[]}} ListWaits
 * @property {{time: string, pools: Verdict[], nextPageToken: string, unknownPools: number}} ListLag
 * @property {{time: string, sources: Source[], nextPageToken: string}} ListSources
 * @property {{time: string, clusters: Cluster[], groups: Group[],
 *   nextPageToken: string, reasons: Reason[]}} ListFleetClusters
 */

const PAGE_SIZE = 1000;
const TIMEOUT_MS = 15000;

/** The service responded with an HTTP error status. */
export class HttpError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * @template {keyof Replies} Method
 * @param {Method} method
 * @param {object} request
 * @param {string | null} bearer
 * @returns {Promise<Replies[Method]>}
 */
export async function fetchData(method, request, bearer = token.get()) {
  const query =
    request instanceof URLSearchParams
      ? request
      : new URLSearchParams({ request: JSON.stringify(request) });
  const reply = await fetch(`data/${method}?${query}`, {
    headers: bearer ? { Authorization: `Bearer ${bearer}` } : {},
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  if (!reply.ok) throw new HttpError(reply.status, (await reply.text()).trim());
  return reply.json();
}

/** Returns every page of clusters as one. @param {object} request */
export async function fetchClusters(request) {
  const all = await fetchData("ListFleetClusters", { ...request, pageSize: PAGE_SIZE });
  for (let pageToken = all.nextPageToken; pageToken;) {
    const page = await fetchData("ListFleetClusters", {
      ...request,
      pageSize: PAGE_SIZE,
      pageToken,
    });
    all.clusters.push(...page.clusters);
    pageToken = page.nextPageToken;
  }
  return all;
}

/** The target that selects exactly this object. @param {Ref} object @returns {Ref} */
export function targetOf({ source, group, kind, location, cluster, namespace, name }) {
  return { source, group, kind, location, cluster, namespace, name };
}
