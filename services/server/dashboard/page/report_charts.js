// The charts of the Reports page.

/** @import {Outcomes, Summary} from "./api.js" */

import { Chart, chartFrame } from "./chart.js";
import { h } from "./dom.js";
import { formatDateTime, formatDuration, millisecondsOf } from "./format.js";

/** Each outcome borrows the colour and texture of a state.
 * @type {[field: keyof Outcomes, label: string, state: string][]} */
const OUTCOMES = [
  ["finished", "finished", "READY"],
  ["superseded", "superseded", "HELD"],
  ["poolDeleted", "ended by the pool's deletion", "NOT_STARTED"],
  ["running", "still running", "PROGRESSING"],
];

/** @param {Outcomes | undefined} outcomes */
export const totalOf = (outcomes) =>
  OUTCOMES.reduce((sum, [field]) => sum + (outcomes?.[field] ?? 0), 0);

/** @typedef {[count: number, label: string, state: string]} Share */

/** @param {Outcomes | undefined} outcomes @returns {Share[]} */
const sharesOf = (outcomes) =>
  OUTCOMES.map(([field, label, state]) => [outcomes?.[field] ?? 0, label, state]);

/** @param {Share[]} shares */
const segments = (shares) =>
  shares
    .filter(([count]) => count > 0)
    .map(([count, , state]) => {
      const segment = h("span.segment", { "data-state": state });
      segment.style.flexGrow = String(count);
      return segment;
    });

/** @param {Share} share */
const formatShare = ([count, label]) => `${count.toLocaleString("en")} ${label}`;

/** @param {Share[]} shares */
const shareLegend = (shares) =>
  h(
    "ul.legend",
    {},
    shares.map((share) =>
      h("li", {}, h("span.segment", { "data-state": share[2] }), formatShare(share)),
    ),
  );

/** One bar, divided among the shares. @param {Share[]} shares */
export const stackedBar = (shares) =>
  h("div", {}, h("div.stack", { "aria-hidden": "true" }, segments(shares)), shareLegend(shares));

/** A column for each interval, divided by outcome. @param {Summary} summary */
export function outcomeChart({ since, until, intervals, intervalLength, outcomes }) {
  const length = millisecondsOf(intervalLength);
  // The last interval is drawn whole, or today's column could be too thin to see.
  const end = Math.max(
    Date.parse(until),
    Date.parse(intervals.at(-1)?.startTime ?? since) + length,
  );
  const chart = new Chart({ startTime: since, endTime: new Date(end).toISOString() });
  const highest = Math.max(...intervals.map((interval) => totalOf(interval.outcomes)));
  const columns = intervals
    .filter((interval) => totalOf(interval.outcomes) > 0)
    .map(({ startTime, outcomes }) => {
      const start = Date.parse(startTime);
      const shares = sharesOf(outcomes).filter(([count]) => count > 0);
      const span = formatDuration(Math.min(length, Date.parse(until) - start));
      const title = `${shares.map(formatShare).join(", ")}: began in the ${span} from ${formatDateTime(start)}`;
      const column = h(
        "span.bar.column",
        { title, role: "img", "aria-label": title, tabindex: "-1" },
        segments(shares),
      );
      column.style.width = `${(chart.percent(start + length) - chart.percent(start)).toFixed(2)}%`;
      column.style.height = `${((100 * totalOf(outcomes)) / highest).toFixed(2)}%`;
      return chart.at(column, start);
    });
  const frame = chartFrame(
    "Rollouts by outcome",
    chart.row([h("span", {}, highest.toLocaleString("en")), h("span", {}, "0")], columns),
    chart.axis(),
  );
  frame.classList.add("reached");
  return h("div", {}, frame, shareLegend(sharesOf(outcomes)));
}

/**
 * A table cell with a figure and its bar. A second, smaller value is drawn solid within the bar.
 * @param {string} text @param {number} value @param {number} largest @param {number} inner
 */
export function measure(text, value, largest, inner = value) {
  /** @param {string} name @param {number} size */
  const fill = (name, size) => {
    const element = h(`span.${name}`, {});
    element.style.width = `${((100 * size) / (largest || 1)).toFixed(2)}%`;
    return element;
  };
  return h(
    "span.measure",
    {},
    h("span", {}, text),
    h("span.gauge", { "aria-hidden": "true" }, fill("outer", value), fill("inner", inner)),
  );
}
