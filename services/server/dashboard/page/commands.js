// Command lines, written as the CLI writes them.

/** @import {Requirements, Rollout, Target, WaitRequest} from "./api.js" */

import { millisecondsOf } from "./format.js";

/** @param {string} word */
const shellQuote = (word) =>
  /^[\w./:=+,@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** A flag for each value that is set. @param {string} name @param {...(string | number | undefined)} values */
const flag = (name, ...values) =>
  values.filter(Boolean).map((value) => `${name} ${shellQuote(String(value))}`);

/** @param {(string | string[] | false)[]} words */
const join = (words) => words.flat().filter(Boolean).join(" ");

/** Turns "5400s" into "1h30m". @param {string | undefined} duration */
function durationArgument(duration) {
  const seconds = Math.ceil(millisecondsOf(duration) / 1000);
  return [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60]
    .map((amount, index) => (amount > 0 ? amount + "hms"[index] : ""))
    .join("");
}

/** @param {Target} target */
const targetPath = ({ kind, cluster, name }) => [kind, cluster, name].filter(Boolean).join("/");

/** @param {Requirements | undefined} required */
function requirementFlags(required) {
  if (!required) return "";
  const annotations = Object.entries(required.annotations).map((pair) => pair.join("="));
  return join([
    flag("--for", { GOAL_DELETED: "deleted", GOAL_ROLLED_OUT: "rolled-out" }[required.goal]),
    flag("--version", required.version),
    flag("--generation", Number(required.generation)),
    flag("--uid", required.uid),
    flag("--annotation", ...annotations.sort()),
    flag("--max-outdated", required.maxOutdated),
    flag("--min-ready", required.minReady),
    flag("--min-sources", required.minSources),
    flag("--exclude", ...required.exclude.map(targetPath)),
    flag("--role", required.role),
    flag("--ignore", required.ignore.join(",")),
    flag("--block-on", required.blockOn.join(",")),
    flag("--stall-after", durationArgument(required.stallAfter)),
    flag("--no-taint", ...required.noTaints),
    flag("--node-label", ...required.nodeLabels),
    flag("--node-condition", ...required.nodeConditions),
    flag("--daemonset", ...required.daemonSets),
    required.workloads && "--workloads",
    flag("--change-within", durationArgument(required.changeWithin)),
    flag("--ready-for", durationArgument(required.readyFor)),
  ]);
}

/** The arguments of the `rollcall wait` that makes this request. @param {WaitRequest} request */
export const waitArguments = (request) =>
  join([
    request.targets.map((target) =>
      join([
        shellQuote(targetPath(target)),
        target.all && "--all",
        flag("-l", target.selector),
        flag("-n", target.namespace),
        flag("--location", target.location),
        flag("--source", target.source),
        requirementFlags(target.requirements),
      ]),
    ),
    requirementFlags(request.requirements),
    flag("--timeout", durationArgument(request.timeout)),
    flag("--stable-for", durationArgument(request.stableFor)),
    request.failFast && "--fail-fast",
  ]);

/** @param {Rollout} rollout */
export function postMortemCommand({ object, id }) {
  const { group, location, cluster, name } = object;
  const kind = [object.kind.toLowerCase(), group].filter(Boolean).join(".");
  // A cloud's pool is named within its cluster.
  const path = location && cluster && cluster !== name ? [kind, cluster, name] : [kind, name];
  return join([
    "rollcall report",
    shellQuote(path.join("/")),
    flag("-n", object.namespace),
    flag("--location", location),
    flag("--source", object.source),
    flag("--rollout", id),
  ]);
}

/** @param {{since: string, until?: string, target: {source?: string, selector?: string}}} request */
export const summaryCommand = ({ since, until, target }) =>
  join([
    "rollcall report",
    flag("--since", since),
    flag("--until", until),
    flag("--source", target.source),
    flag("-l", target.selector),
  ]);
