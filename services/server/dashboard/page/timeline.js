// One rollout, with a lane for each machine.

/** @import {Lane, Timeline} from "./api.js" */

import { Chart, legend } from "./chart.js";
import { h } from "./dom.js";
import { SIGNS } from "./parts.js";
import { count, lengthOf, plain, roughly, sentence } from "./words.js";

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
const MOST_LOSSES_NAMED = 3;

/** @param {Lane["spans"][0]} span */
const kindOf = (span) => (span.stage === "READY" && !span.upToDate ? "old" : plain(span.stage));

/** @param {Lane} lane */
const lost = (lane) => 1000 * parseFloat(lane.lost ?? "0");

/** The machines that lost time, the worst first. @param {Timeline} timeline */
export const losers = (timeline) =>
  timeline.machines.filter(lost).sort((a, b) => lost(b) - lost(a));

/** @param {Lane} lane */
export const loss = (lane) => `${roughly(lost(lane))} lost`;

/** @param {Lane} lane */
function fate(lane) {
  if (lane.added) return lane.removed ? "discarded" : "added";
  if (lane.removed) return "removed";
  if (!lane.machine.upToDate) return "outdated";
  return lane.spans.some((span) => !span.upToDate) ? "updated" : "kept";
}

/** @param {Timeline} timeline */
export function lanes(timeline) {
  if (timeline.pruned)
    return h(
      "p.aside",
      {},
      "Its machines are older than the service's retention, and have been pruned.",
    );
  const chart = new Chart(timeline);
  const gaps = () =>
    timeline.gaps.map((gap) => chart.bar("gap", gap, "not observed", gap.label || "not observed"));
  const kinds = new Set(timeline.machines.flatMap((lane) => lane.spans.map(kindOf)));
  if (timeline.gaps.length > 0) kinds.add("gap");

  /** @param {Lane} lane */
  const row = (lane) => {
    const bars = lane.spans.map((span) => {
      const kind = kindOf(span);
      const serving = span.stage === "READY";
      return chart.bar(
        kind,
        span,
        serving ? kind : `${kind} ${roughly(lengthOf(span))}`,
        serving && kind === "old" ? "ready, outdated" : kind,
      );
    });
    const note = lost(lane) > 0 ? h("strong.alarm", {}, loss(lane)) : h("small", {}, fate(lane));
    return chart.row(
      h("code", { title: lane.machine.name }, lane.machine.name),
      [...bars, ...gaps()],
      note,
    );
  };
  const states = timeline.states.map((span) =>
    chart.bar(
      span.state,
      span,
      `${SIGNS[span.state]} ${plain(span.state)}`,
      [plain(span.state), span.cause].filter(Boolean).join(", "),
    ),
  );
  const hidden = timeline.machineCount - timeline.machines.length;
  return h(
    "div",
    {},
    losers(timeline)
      .slice(0, MOST_LOSSES_NAMED)
      .map((lane) =>
        h(
          "p.callout",
          {},
          h("strong", {}, sentence(loss(lane))),
          " to ",
          h("code", {}, lane.machine.name),
          `, ${plain(lane.lostIn)}`,
          lane.added && lane.removed && " and then discarded",
        ),
      ),
    h(
      "div.chart",
      {},
      chart.axis(),
      chart.row("Verdict", [...states, ...gaps()]),
      timeline.machines.map(row),
    ),
    timeline.machineCount === 0 &&
      h("p.aside", {}, "Its provider lists no machines, so there are no lanes."),
    hidden > 0 &&
      h("p.aside", {}, `${count(hidden, "more machine")} not shown. Those that lost time are.`),
    legend(KINDS.filter(([kind]) => kinds.has(kind))),
  );
}
