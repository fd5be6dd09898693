// One rollout, with a lane for each machine.

/** @import {Lane, Rollout, Timeline} from "./api.js" */

import { Chart, chartFrame, legend } from "./chart.js";
import { STATE_ICONS } from "./components.js";
import { h } from "./dom.js";
import { durationOf, formatDuration, formatEnum, localizeTimes, pluralize } from "./format.js";
import { formatCause, formatLost, stuckLanes } from "./losses.js";

/** @type {[kind: string, label: string][]} */
const KINDS = [
  ["old", "ready, outdated"],
  ["provisioning", "provisioning"],
  ["joining", "joining"],
  ["updating", "updating"],
  ["ready", "ready"],
  ["unhealthy", "unhealthy"],
  ["failed", "failed"],
  ["draining", "draining"],
  ["deleting", "deleting"],
  ["gap", "not observed"],
];
const MAX_NAME_LENGTH = 32;

/** @param {Lane["spans"][0]} span */
const kindOf = (span) =>
  span.stage === "READY" && !span.upToDate ? "old" : formatEnum(span.stage);

/** Returns a function that shortens one of these names by the words that all begin or end with.
 * @param {string[]} names */
function abbreviator(names) {
  const all = names.map((name) => name.split(/(?<=[-.])/));
  const fewest = Math.min(...all.map((words) => words.length));
  /** @param {number} index */
  const isShared = (index) => all.every((words) => words.at(index) === all[0].at(index));
  let [head, tail] = [0, 0];
  if (names.some((name) => name.length > MAX_NAME_LENGTH)) {
    while (head < fewest - 1 && isShared(head)) ++head;
    while (head + tail < fewest - 1 && isShared(-1 - tail)) ++tail;
  }
  /** @param {string} name */
  return (name) => {
    const kept = all[names.indexOf(name)].slice(head, -tail || undefined).join("");
    return `${head > 0 ? "…" : ""}${kept}${tail > 0 ? "…" : ""}`;
  };
}

/** @param {Lane} lane */
function outcome(lane) {
  if (lane.added) return lane.removed ? "discarded" : "added";
  if (lane.removed) return "removed";
  if (!lane.machine.upToDate) return "outdated";
  return lane.spans.some((span) => !span.upToDate) ? "updated" : "kept";
}

/** @param {Chart} chart @param {Timeline} timeline */
export const gapBars = (chart, timeline) =>
  timeline.gaps.map((gap) => chart.bar("gap", gap, "not observed", gap.label || "not observed"));

/** @param {Chart} chart @param {Timeline} timeline */
export const stateBars = (chart, timeline) =>
  timeline.states.map((span) =>
    chart.bar(
      span.state,
      span,
      `${STATE_ICONS[span.state]} ${formatEnum(span.state)}`,
      [formatEnum(span.state), localizeTimes(span.cause)].filter(Boolean).join(", "),
    ),
  );

/** @param {Rollout} rollout @param {string | undefined} at The moment to mark. */
export function lanes(rollout, at) {
  const { timeline } = rollout;
  if (timeline.pruned)
    return h(
      "p.aside",
      {},
      "Its machines are older than the service's retention, and have been pruned.",
    );
  const chart = new Chart(timeline);
  const overlays = () => [
    ...gapBars(chart, timeline),
    at && chart.at(h("span.moment", {}), Date.parse(at)),
  ];
  const stuck = stuckLanes(rollout);
  const abbreviate = abbreviator(timeline.machines.map((lane) => lane.machine.name));
  const kinds = new Set(timeline.machines.flatMap((lane) => lane.spans.map(kindOf)));
  if (timeline.gaps.length > 0) kinds.add("gap");

  /** @param {Lane} lane */
  const row = (lane) => {
    const bars = lane.spans.map((span) => {
      const kind = kindOf(span);
      const isReady = span.stage === "READY";
      const cause = lane.lost && span.stage === lane.lostIn && formatCause(lane.cause);
      return chart.bar(
        kind,
        span,
        isReady ? kind : `${kind} ${formatDuration(durationOf(span))}`,
        isReady && kind === "old" ? "ready, outdated" : kind,
        cause || "",
      );
    });
    const { name } = lane.machine;
    const lost = lane.lost && formatLost(lane.lost);
    let note = h("small", {}, outcome(lane));
    if (stuck.includes(lane)) note = h("strong.alarm", {}, lost ? `stuck, ${lost}` : "stuck");
    else if (lost && stuck.length > 0) note = h("small", {}, `${outcome(lane)}, ${lost}`);
    else if (lost) note = h("strong.alarm", {}, lost);
    const element = chart.row(
      h("code", { title: name }, abbreviate(name)),
      [...bars, ...overlays()],
      note,
    );
    if (stuck.length > 0 && lane.removed) element.classList.add("gone");
    return element;
  };
  const frame = chartFrame(
    "Timeline",
    chart.axis(),
    chart.row("Verdict", [...stateBars(chart, timeline), ...overlays()]),
    timeline.machines.map(row),
  );
  Object.assign(frame.dataset, { rollout: rollout.id, start: chart.start, length: chart.length });
  const hidden = timeline.machineCount - timeline.machines.length;
  return h(
    "div",
    {},
    frame,
    timeline.machineCount === 0 &&
      h("p.aside.more", {}, "Its provider lists no machines, so there are no lanes."),
    hidden > 0 &&
      h(
        "p.aside",
        {},
        `${pluralize(hidden, "more machine")} not shown. Machines that lost time take priority.`,
      ),
    kinds.size > 0 && legend(KINDS.filter(([kind]) => kinds.has(kind))),
    h(
      "p.aside.more",
      {},
      "To see the pool at a moment, click the timeline, tap its axis, or press Enter on a bar.",
    ),
  );
}
