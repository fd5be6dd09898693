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
 * @typedef {{code: string, description: string}} Cause
 * @typedef {{name: string, pool: string, stage: string, since?: string, upToDate: boolean,
 *   version: string, node: string, zone: string, cause?: Cause}} Machine
 * @typedef {{size: string, minors: number, poolVersion: string, controlPlaneVersion: string,
 *   since: string, atLeast: boolean, cause: string, notBefore?: string, hint: string,
 *   blocksControlPlane: boolean, minorsSince?: string}} Lag
 * @typedef {{object: Ref & {uid: string}, state: State, role: string, size: string,
 *   counts?: {desired: number, total: number, upToDateAndReady: number, outdated: number},
 *   versions?: {desired: string, current: string[], controlPlane: string, release: string},
 *   reasons: Reason[], stateSince?: string,
 *   machines: Machine[], lag?: Lag, estimatedFinish?: {earliest: string, latest: string}}} Verdict
 * @typedef {{machine: Machine, spans: (TimeRange & {stage: string, upToDate: boolean})[],
 *   added: boolean, removed: boolean, lost?: string, lostIn: string, cause?: Cause}} Lane
 * @typedef {{duration: string, cause?: Cause, machine: string, machineCount: number, stage: string,
 *   state?: string}} Loss
 * @typedef {TimeRange & {machines: Lane[], machineCount: number, gaps: Period[], pruned: boolean,
 *   states: (TimeRange & {state: State, cause: string})[],
 *   versions: (TimeRange & {pool: string, controlPlane: string})[]}} Timeline
 * @typedef {{object: Ref, kind: string, fromVersion: string, toVersion: string, fromSize: number,
 *   toSize: number, startTime: string, startUnobserved: boolean, endTime?: string, outcome: string,
 *   timeline: Timeline, verdict?: Verdict, id: string, losses: Loss[], causesRecorded: boolean}} Rollout
 * @typedef {{goal: string, version: string, generation: string, uid: string,
 *   annotations: Record<string, string>, maxOutdated: string, minReady: number, minSources: number,
 *   exclude: Target[], role: string, ignore: string[], blockOn: string[], stallAfter?: string,
 *   noTaints: string[], nodeLabels: string[], nodeConditions: string[], daemonSets: string[],
 *   workloads: boolean, changeWithin?: string, readyFor?: string}} Requirements
 * @typedef {Ref & {selector: string, all: boolean, requirements?: Requirements}} Target
 * @typedef {{targets: Target[], requirements?: Requirements, timeout?: string, stableFor?: string,
 *   failFast: boolean, label: string}} WaitRequest
 * @typedef {{startTime: string, endTime?: string, caller: string, peer: string, interruption: string,
 *   request: WaitRequest,
 *   response?: {state: State, outcome: string, verdicts: Verdict[], reasons: Reason[]}}} Wait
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
 * @typedef {{count: number, median?: string, p95?: string, max?: string}} Percentiles
 * @typedef {{finished: number, superseded: number, poolDeleted: number, running: number}} Outcomes
 *
 * @typedef {object} Summary
 * @property {string} since
 * @property {string} until
 * @property {Outcomes} [outcomes]
 * @property {{startTime: string, outcomes?: Outcomes}[]} intervals
 * @property {string} intervalLength
 * @property {{provider: string, kind: string, durations: Percentiles}[]} providers
 * @property {{stage: string, durations: Percentiles}[]} stages
 * @property {{cause?: Cause, stage: string, lost: string, rollouts: number, worstPool: Ref,
 *   worstRolloutId: string}[]} causes
 * @property {string} [lost]
 * @property {{object: Ref, durations: Percentiles, longestRolloutId: string, lost?: string}[]} slowestPools
 * @property {{passed: number, timedOut: number, failedFast: number, interrupted: number,
 *   durations: Percentiles, failureCodes: Record<string, number>}} gates
 * @property {{pools: number, stillBehind: number, catchUps: Percentiles,
 *   longest: {object: Ref, duration: string, stillBehind: boolean}[]}} lag
 *
 * @typedef {object} Replies
 * @property {{time: string, totals: Record<string, number>, matches: number, page: number,
 *   pages: number, pools: Verdict[],
 *   sources: {count: number, silent: number, names: string[], first: Freshness[]}}} Overview
 * @property {{time: string, verdicts: Verdict[], reasons: Reason[]}} GetVerdict
 * @property {{rollouts: Rollout[], nextPageToken: string}} ListRollouts
 * @property {{timeline: Timeline, maintenance: {windows: Period[], exclusions: Period[]}}} GetTimeline
 * @property {{waits: Wait[]}} ListWaits
 * @property {{waits: Wait[]}} OpenWaits
 * @property {{time: string, summary: Summary, omissions: string[]}} GetReport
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

/** The URL has a value that cannot be used. The message says what to write. */
export class InputError extends Error {}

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
