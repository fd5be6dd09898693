// The time that a rollout lost, and why.

/** @import {Cause, Lane, Loss, Rollout} from "./api.js" */

import { h } from "./dom.js";
import {
  formatDuration,
  formatEnum,
  formatSince,
  localizeTimes,
  millisecondsOf,
  pluralize,
} from "./format.js";

const MAX_LISTED = 5;

/** The largest first. An older rollout has none recorded, so its lanes stand in.
 * @param {Rollout} rollout @returns {Loss[]} */
export const lossesOf = ({ causesRecorded, losses, timeline }) =>
  causesRecorded
    ? losses
    : timeline.machines
        .flatMap(({ lost, lostIn, machine }) =>
          lost ? { duration: lost, machine: machine.name, machineCount: 1, stage: lostIn } : [],
        )
        .sort((a, b) => millisecondsOf(b.duration) - millisecondsOf(a.duration));

/** @param {Cause | undefined} cause */
export const formatCause = (cause) => (cause ? localizeTimes(cause.description || cause.code) : "");

/** @param {string | undefined} duration */
export const formatLost = (duration) => `${formatDuration(millisecondsOf(duration))} lost`;

/** "18 min lost to workers-x (draining): pod shop/cart-0, budget shop/cart". @param {Loss} loss */
export const describeLoss = ({ duration, machine, machineCount, stage, state = "", cause }) => [
  h("strong", {}, formatLost(duration)),
  machineCount === 0 ? ` while ${formatEnum(state)}` : " to ",
  machineCount > 0 && (machine ? h("code", {}, machine) : pluralize(machineCount, "other machine")),
  machineCount > 0 && ` (${formatEnum(stage)})`,
  cause && `: ${formatCause(cause)}`,
];

/** The machines that hold up a running rollout now. @param {Rollout} rollout */
export function stuckLanes({ endTime, verdict, timeline }) {
  // What an unobserved pool's machines are doing now is not known.
  if (endTime || verdict?.state === "UNKNOWN") return [];
  return timeline.machines.filter(
    ({ machine, removed, lost, lostIn }) =>
      !removed &&
      machine.stage !== "READY" &&
      (machine.cause || verdict?.state === "STALLED" || (lost && lostIn === machine.stage)),
  );
}

/** For a stuck machine that has not lost time yet. @param {Lane} lane @param {number} now */
const describeStuck = ({ machine, spans }, now) => [
  h("code", {}, machine.name),
  ` has been ${formatEnum(machine.stage)} for `,
  h("strong", {}, formatSince(machine.since ?? spans[spans.length - 1].startTime, now)),
  machine.cause && `: ${formatCause(machine.cause)}`,
];

/** @param {string} name @param {string} title @param {import("./dom.js").Child[]} lines */
function group(name, title, lines) {
  /** @param {typeof lines} some */
  const list = (some) =>
    h(
      "ul",
      {},
      some.map((line) => h("li", {}, line)),
    );
  const rest = lines.slice(MAX_LISTED);
  return (
    lines.length > 0 &&
    h(
      `div.losses.${name}`,
      { "data-key": name },
      title && h("h3", {}, title),
      list(lines.slice(0, MAX_LISTED)),
      rest.length > 0 && h("details", {}, h("summary", {}, `${rest.length} more`), list(rest)),
    )
  );
}

/** What is stuck now comes first, since the largest loss may be to a machine that is long gone.
 * @param {Rollout} rollout */
export function lossList(rollout) {
  const losses = lossesOf(rollout);
  const now = Date.parse(rollout.timeline.endTime);
  /** @type {Map<string, Lane>} */
  const stuck = new Map(stuckLanes(rollout).map((lane) => [lane.machine.name, lane]));
  const current = losses.filter((loss) => stuck.has(loss.machine));
  const earlier = losses.filter((loss) => !stuck.has(loss.machine)).map(describeLoss);
  if (stuck.size === 0) return [group("callout", "", earlier)];
  for (const loss of current) stuck.delete(loss.machine);
  return [
    group("callout", "Stuck now", [
      ...current.map(describeLoss),
      ...[...stuck.values()].map((lane) => describeStuck(lane, now)),
    ]),
    group("earlier", "Earlier in this rollout", earlier),
  ];
}
