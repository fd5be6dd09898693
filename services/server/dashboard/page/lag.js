// The lag page, which charts each lagging pool against its control plane and its cluster's
// maintenance policy.

/** @import {Lag, Replies, TimeRange, Timeline, Verdict} from "./api.js" */
/** @import {View} from "./main.js" */

import { fetchData, targetOf } from "./api.js";
import { Chart, chartFrame, legend } from "./chart.js";
import { badge, emptyState, keyOf, pager, poolName } from "./components.js";
import { h, pageUrl } from "./dom.js";
import {
  capitalize,
  durationOf,
  formatDateTime,
  formatDuration,
  formatSince,
  localizeTimes,
  pluralize,
} from "./format.js";

const DAY = 86400e3;
const DAY_RANGES = [1, 7, 30, 90];
const CACHE_MS = 60e3;

/** Cached timelines of the pools on the page, keyed by request.
 * @type {Map<string, Promise<Replies["GetTimeline"]>>} */
let timelineCache = new Map();

/** Merges adjacent spans that have the same version.
 * @param {Timeline} timeline @param {"pool" | "controlPlane"} part */
function versionSpans(timeline, part) {
  /** @type {(TimeRange & {version: string})[]} */
  const merged = [];
  for (const span of timeline.versions.filter((span) => span[part])) {
    const last = merged.at(-1);
    if (last?.version === span[part]) last.endTime = span.endTime;
    else merged.push({ startTime: span.startTime, endTime: span.endTime, version: span[part] });
  }
  return merged;
}

/** @param {Lag} lag */
const formatLagSize = (lag) =>
  lag.size === "MINOR" ? pluralize(lag.minors, "minor version") : `a ${lag.size.toLowerCase()}`;

/** @param {Verdict} pool @param {Lag} lag @param {Replies["GetTimeline"]} reply @param {TimeRange} range @param {number} now */
function card(pool, lag, { timeline, maintenance }, range, now) {
  const chart = new Chart(range);
  const nowMarker = () => chart.at(h("span.now", { title: "Now" }), now);
  const unobserved = {
    startTime: range.startTime,
    endTime: timeline.versions[0]?.startTime ?? timeline.endTime,
  };
  const gaps = durationOf(unobserved) > 0 ? [unobserved, ...timeline.gaps] : timeline.gaps;
  /** @param {"pool" | "controlPlane"} part */
  const versions = (part) => [
    ...versionSpans(timeline, part).map((run) =>
      chart.bar(run.version === lag.controlPlaneVersion ? "ready" : "old", run, run.version),
    ),
    ...gaps.map((gap) => chart.bar("gap", gap, "not observed")),
    nowMarker(),
  ];
  const behind = { startTime: lag.since, endTime: new Date(now).toISOString() };
  const length = `${lag.atLeast ? "at least " : ""}${formatDuration(now - Date.parse(lag.since))}`;
  const began = `${formatDateTime(lag.since)}${lag.atLeast ? " or earlier" : ""}`;
  return h(
    "section.card.padded",
    { "data-key": keyOf(pool.object) },
    h(
      "div.heading",
      {},
      poolName(pool.object),
      h(
        "span",
        {},
        lag.blocksControlPlane && h("span.tag", {}, "skew at its limit"),
        " ",
        badge(pool.state),
      ),
    ),
    h(
      "p",
      {},
      h(
        "strong",
        {},
        `${capitalize(formatLagSize(lag))} behind for ${lag.minorsSince ? formatSince(lag.minorsSince, now) : length}`,
      ),
      lag.minorsSince
        ? `, since ${formatDateTime(lag.minorsSince)}. It has lagged for ${length}, since ${began}. `
        : `, since ${began}. `,
      lag.cause && `${capitalize(localizeTimes(lag.cause))}. `,
      lag.notBefore &&
        `It will not be upgraded automatically before ${formatDateTime(lag.notBefore)}.`,
    ),
    chartFrame(
      `Versions of ${pool.object.name}`,
      chart.axis(),
      chart.row("Control plane", versions("controlPlane"), h("small", {}, lag.controlPlaneVersion)),
      chart.row("Pool", versions("pool"), h("small", {}, lag.poolVersion)),
      chart.row("Behind", [chart.bar("behind", behind, length, "behind"), nowMarker()]),
      maintenance.windows.length > 0 &&
        chart.row("Windows", [
          ...maintenance.windows.map((window) =>
            chart.bar("window", window, "", "maintenance window"),
          ),
          nowMarker(),
        ]),
      maintenance.exclusions.map((exclusion) =>
        chart.row("Exclusion", [chart.bar("exclusion", exclusion, exclusion.label), nowMarker()]),
      ),
    ),
    lag.hint && h("p.aside", {}, "To upgrade it now: ", h("code", {}, lag.hint)),
  );
}

/** @type {View} */
export async function lagPage(query) {
  const days = DAY_RANGES.find((span) => String(span) === query.get("days")) ?? 30;
  const filter = { source: query.get("source") ?? "" };
  const list = await fetchData("ListLag", {
    filter,
    pageSize: 20,
    pageToken: query.get("after") ?? "",
  });
  const now = Date.parse(list.time);
  // The range extends into the future, to show the next maintenance window.
  const step = Math.floor(now / CACHE_MS) * CACHE_MS;
  const range = {
    startTime: new Date(step - days * DAY).toISOString(),
    endTime: new Date(step + (days * DAY) / 2).toISOString(),
  };
  const keys = list.pools.map((pool) => JSON.stringify([pool.object, pool.versions, range]));
  const previous = timelineCache;
  timelineCache = new Map();
  const requests = list.pools.map(
    (pool, index) =>
      previous.get(keys[index]) ??
      fetchData("GetTimeline", { target: targetOf(pool.object), ...range, mostMachines: 1 }),
  );
  const replies = await Promise.all(requests);
  timelineCache = new Map(keys.map((key, index) => [key, requests[index]]));

  const unknown =
    list.unknownPools > 0 &&
    h(
      "a",
      { href: pageUrl("./", { ...filter, state: "UNKNOWN" }) },
      `${pluralize(list.unknownPools, "pool")} cannot be evaluated, and may also be lagging.`,
    );
  return {
    title: "Lag",
    content: [
      h(
        "div.heading",
        {},
        h(
          "div",
          {},
          h("h1", {}, "Lag"),
          h(
            "p.aside",
            {},
            "Pools that are behind their control plane, the furthest first. ",
            unknown,
          ),
        ),
        h(
          "span.choices",
          {},
          DAY_RANGES.map((span) =>
            h(
              "a",
              {
                href: pageUrl("lag", { ...filter, days: span }),
                "aria-current": span === days && "true",
              },
              pluralize(span, "day"),
            ),
          ),
        ),
      ),
      list.pools.length === 0 &&
        emptyState(
          "No pool is known to lag",
          "A pool that falls behind its control plane is listed here, with the cause.",
        ),
      ...list.pools.map(
        (pool, index) => pool.lag && card(pool, pool.lag, replies[index], range, now),
      ),
      list.pools.length > 0 &&
        legend([
          ["old", "an earlier version"],
          ["ready", "the control plane's current version"],
          ["behind", "behind"],
          ["window", "maintenance window"],
          ["exclusion", "exclusion"],
          ["gap", "not observed"],
        ]),
      pager("lag", query, list.nextPageToken),
    ],
  };
}
