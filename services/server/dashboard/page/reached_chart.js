// A step chart of how many clusters had reached a version at each time.

/** @import {Cluster} from "./api.js" */

import { Chart } from "./chart.js";
import { h } from "./dom.js";
import { formatDateTime, pluralize } from "./format.js";

const MIN_RANGE_MS = 10 * 60e3;

/** @param {string} tag @param {Record<string, string>} attributes @param {...Node} children */
function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  element.append(...children);
  return element;
}

/** @param {Cluster[]} clusters @param {string} version @param {number} now */
export function reachedChart(clusters, version, now) {
  const times = clusters
    .flatMap(({ reachedTime }) => (reachedTime ? [Date.parse(reachedTime)] : []))
    .sort((a, b) => a - b);
  if (times.length === 0) return undefined;
  // The margin keeps the first step off the edge.
  const start = now - 1.05 * Math.max(MIN_RANGE_MS, now - times[0]);
  const chart = new Chart({
    startTime: new Date(start).toISOString(),
    endTime: new Date(now).toISOString(),
  });
  const total = clusters.length;
  const steps = times.map(
    (time, index) => `H${chart.percent(time).toFixed(2)}V${total - index - 1}`,
  );
  const line = `M0 ${total}${steps.join("")}H100`;
  const summary =
    `${times.length.toLocaleString("en")} of ${pluralize(total, "cluster")} reached ${version}` +
    (times.length === 1
      ? `, on ${formatDateTime(times[0])}.`
      : `, the first on ${formatDateTime(times[0])} and the latest on ${formatDateTime(times[times.length - 1])}.`);
  return h(
    "section",
    { "data-key": "reached" },
    h("h2", {}, "Done over time"),
    h(
      "div.card.padded",
      {},
      h("p", {}, summary),
      h(
        "div.chart.reached",
        { "aria-hidden": "true" },
        chart.axis(),
        chart.row(
          [h("span", {}, total.toLocaleString("en")), h("span", {}, "0")],
          svg(
            "svg",
            { viewBox: `0 0 100 ${total}`, preserveAspectRatio: "none" },
            svg("path", { class: "area", d: `${line}V${total}Z` }),
            svg("path", { class: "steps", d: line }),
          ),
        ),
      ),
    ),
  );
}
