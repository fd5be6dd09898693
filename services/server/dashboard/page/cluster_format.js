// Formats a fleet cluster's progress, soak, support dates and place.

/** @import {Cluster, Group, Progress, Soak, State, Support} from "./api.js" */

import { badge } from "./components.js";
import { h } from "./dom.js";
import {
  capitalize,
  formatDate,
  formatDateTime,
  formatDuration,
  formatEnum,
  localizeTimes,
} from "./format.js";

/** Each kind of progress, with the state whose colour and icon it has, and its count in a group.
 * @type {Record<Progress, {state: State | "NOT_STARTED", count: Exclude<keyof Group, "value" | "soak" | "versions">}>} */
export const PROGRESS = {
  DONE: { state: "READY", count: "done" },
  ROLLING: { state: "PROGRESSING", count: "rolling" },
  STUCK: { state: "STALLED", count: "stuck" },
  NOT_STARTED: { state: "NOT_STARTED", count: "notStarted" },
  UNKNOWN: { state: "UNKNOWN", count: "unknown" },
};
export const ALL_PROGRESS = /** @type {Progress[]} */ (Object.keys(PROGRESS));

/** @type {Record<string, string>} */
const NAMES = {
  "cluster-api": "Cluster API",
  gke: "GKE",
  eks: "EKS",
  aks: "AKS",
  openshift: "OpenShift",
  kubernetes: "Kubernetes",
};

/** @param {string} provider */
export const formatProvider = (provider) =>
  Object.hasOwn(NAMES, provider) ? NAMES[provider] : provider;

/** @param {Progress} progress */
export const formatProgress = (progress) => capitalize(formatEnum(progress));

/** @param {Progress} progress */
export const progressBadge = (progress) =>
  badge(PROGRESS[progress].state, formatProgress(progress));

/** When a soak began, and why not earlier. @param {Soak} soak */
export const formatSoakStart = ({ since, interruption }) =>
  `since ${formatDateTime(since)}${interruption && `. Last event: ${localizeTimes(interruption)}`}`;

/** @param {Support} support */
export function formatOrigin({ origin }) {
  if (origin === "upstream") return "upstream Kubernetes' schedule";
  return origin === "gke" || origin === "eks" ? `${NAMES[origin]}'s API` : origin;
}

/** @param {string | undefined} end @param {number} now */
export function supportEnd(end, now) {
  if (!end) return undefined;
  const left = Date.parse(end) - now;
  return left > 0
    ? h("span", {}, `ends in ${formatDuration(left)}, on ${formatDate(end, true)}`)
    : h("span.alarm", {}, `ended ${formatDuration(-left)} ago, on ${formatDate(end, true)}`);
}

/** Where a cluster is, without repeating its name. @param {Cluster} cluster */
export function clusterPlace({ provider, verdict: { object } }) {
  const path = [object.source, object.namespace, object.location].filter(
    (part) => part && part !== object.name,
  );
  return [formatProvider(provider), path.join(" / ")].filter(Boolean).join(" · ");
}

/** Orders versions by their numbers, the newest first. @param {string} a @param {string} b */
export const newestFirst = (a, b) => b.localeCompare(a, "en", { numeric: true });
