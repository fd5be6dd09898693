// One rollout, with a lane for each machine.

/** @import {Lane, Timeline} from "./api.js" */

import { Chart, chartFrame, legend } from "./chart.js";
import { STATE_ICONS } from "./components.js";
import { h } from "./dom.js";
import {
  capitalize,
  durationOf,
  formatDuration,
  formatEnum,
  localizeTimes,
  pluralize,
} from "./format.js";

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
const MAX_CALLOUTS = 3;

/** @param {Lane["spans"][0]} span */
const kindOf = (span) =>
  span.stage === "READY" && !span.upToDate ? "old" : formatEnum(span.stage);

/** @param {Lane} lane */
const lostMs = (lane) => 1000 * parseFloat(lane.lost ?? "0");

/** The machines that lost time, the worst first. @param {Timeline} timeline */
export const lanesWithLostTime = (timeline) =>
  timeline.machines.filter(lostMs).sort((a, b) => lostMs(b) - lostMs(a));

/** @param {Lane} lane */
export const formatLostTime = (lane) => `${formatDuration(lostMs(lane))} lost`;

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

/** @param {Timeline} timeline */
export function lanes(timeline) {
  if (timeline.pruned)
    return h(
      "p.aside",
      {},
      "Its machines are older than the service's retention, and have been pruned.",
    );
  const chart = new Chart(timeline);
  const gaps = () => gapBars(chart, timeline);
  const kinds = new Set(timeline.machines.flatMap((lane) => lane.spans.map(kindOf)));
  if (timeline.gaps.length > 0) kinds.add("gap");

  /** @param {Lane} lane */
  const row = (lane) => {
    const bars = lane.spans.map((span) => {
      const kind = kindOf(span);
      const isReady = span.stage === "READY";
      return chart.bar(
        kind,
        span,
        isReady ? kind : `${kind} ${formatDuration(durationOf(span))}`,
        isReady && kind === "old" ? "ready, outdated" : kind,
      );
    });
    const note =
      lostMs(lane) > 0
        ? h("strong.alarm", {}, formatLostTime(lane))
        : h("small", {}, outcome(lane));
    return chart.row(
      h("code", { title: lane.machine.name }, lane.machine.name),
      [...bars, ...gaps()],
      note,
    );
  };
  const hidden = timeline.machineCount - timeline.machines.length;
  return h(
    "div",
    {},
    lanesWithLostTime(timeline)
      .slice(0, MAX_CALLOUTS)
      .map((lane) =>
        h(
          "p.callout",
          {},
          h("strong", {}, capitalize(formatLostTime(lane))),
          " to ",
          h("code", {}, lane.machine.name),
          `, ${formatEnum(lane.lostIn)}`,
          lane.added && lane.removed && " and then discarded",
        ),
      ),
    chartFrame(
      "Timeline",
      chart.axis(),
      chart.row("Verdict", [...stateBars(chart, timeline), ...gaps()]),
      timeline.machines.map(row),
    ),
    timeline.machineCount === 0 &&
      h("p.aside", {}, "Its provider lists no machines, so there are no lanes."),
    hidden > 0 &&
      h(
        "p.aside",
        {},
        `${pluralize(hidden, "more machine")} not shown. Machines that lost time take priority.`,
      ),
    legend(KINDS.filter(([kind]) => kinds.has(kind))),
  );
}
