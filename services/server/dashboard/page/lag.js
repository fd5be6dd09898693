// The lag page: each pool that is behind, against its control plane and its cluster's policy.

/** @import {Lag, Replies, Stretch, Timeline, Verdict} from "./api.js" */
/** @import {View} from "./main.js" */

import { ask, targetOf } from "./api.js";
import { Chart, legend } from "./chart.js";
import { address, h } from "./dom.js";
import { badge, empty, onward, poolName } from "./parts.js";
import { count, lengthOf, moment, roughly, sentence } from "./words.js";

const DAY = 86400e3;
const SPANS = [1, 7, 30, 90];
const RECHECK_MS = 60e3;

/** By what was asked, for as long as that pool is on the page. @type {Map<string, Promise<Replies["GetTimeline"]>>} */
let timelines = new Map();

/** Joins neighbours that have the same version. @param {Timeline} timeline @param {"pool" | "controlPlane"} part */
function runs(timeline, part) {
  /** @type {(Stretch & {version: string})[]} */
  const joined = [];
  for (const span of timeline.versions.filter((span) => span[part])) {
    const last = joined.at(-1);
    if (last?.version === span[part]) last.endTime = span.endTime;
    else joined.push({ startTime: span.startTime, endTime: span.endTime, version: span[part] });
  }
  return joined;
}

/** @param {Lag} lag */
const sizeOf = (lag) =>
  lag.size === "MINOR" ? count(lag.minors, "minor version") : `a ${lag.size.toLowerCase()}`;

/** @param {Verdict} pool @param {Lag} lag @param {Replies["GetTimeline"]} past @param {Stretch} stretch @param {number} now */
function card(pool, lag, { timeline, maintenance }, stretch, now) {
  const chart = new Chart(stretch);
  const today = () => chart.at(h("span.now", { title: "Now" }), now);
  const unseen = {
    startTime: stretch.startTime,
    endTime: timeline.versions[0]?.startTime ?? timeline.endTime,
  };
  const gaps = lengthOf(unseen) > 0 ? [unseen, ...timeline.gaps] : timeline.gaps;
  /** @param {"pool" | "controlPlane"} part */
  const versions = (part) => [
    ...runs(timeline, part).map((run) =>
      chart.bar(run.version === lag.controlPlaneVersion ? "ready" : "old", run, run.version),
    ),
    ...gaps.map((gap) => chart.bar("gap", gap, "not observed")),
    today(),
  ];
  const behind = { startTime: lag.since, endTime: new Date(now).toISOString() };
  const length = `${lag.atLeast ? "at least " : ""}${roughly(now - Date.parse(lag.since))}`;
  return h(
    "section.card.padded",
    {},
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
      h("strong", {}, `${sentence(sizeOf(lag))} behind for ${length}`),
      lag.cause && `: ${lag.cause}`,
      ". ",
      lag.notBefore && `It will not move by itself before ${moment(lag.notBefore)}.`,
    ),
    h(
      "div.chart",
      {},
      chart.axis(),
      chart.row("Control plane", versions("controlPlane"), h("small", {}, lag.controlPlaneVersion)),
      chart.row("Pool", versions("pool"), h("small", {}, lag.poolVersion)),
      chart.row("Behind", [chart.bar("behind", behind, length, "behind"), today()]),
      maintenance.windows.length > 0 &&
        chart.row("Windows", [
          ...maintenance.windows.map((window) =>
            chart.bar("window", window, "", "maintenance window"),
          ),
          today(),
        ]),
      maintenance.exclusions.map((exclusion) =>
        chart.row("Exclusion", [chart.bar("exclusion", exclusion, exclusion.label), today()]),
      ),
    ),
    lag.hint && h("p.aside", {}, "To move it now: ", h("code", {}, lag.hint)),
  );
}

/** @type {View} */
export async function lagPage(query) {
  const days = SPANS.find((span) => String(span) === query.get("days")) ?? 30;
  const filter = { source: query.get("source") ?? "" };
  const list = await ask("ListLag", { filter, pageSize: 20, pageToken: query.get("after") ?? "" });
  const now = Date.parse(list.time);
  // It reaches into the future, where the next window is.
  const step = Math.floor(now / RECHECK_MS) * RECHECK_MS;
  const stretch = {
    startTime: new Date(step - days * DAY).toISOString(),
    endTime: new Date(step + (days * DAY) / 2).toISOString(),
  };
  const keys = list.pools.map((pool) => JSON.stringify([pool.object, pool.versions, stretch]));
  const known = timelines;
  timelines = new Map();
  const asked = list.pools.map(
    (pool, index) =>
      known.get(keys[index]) ??
      ask("GetTimeline", { target: targetOf(pool.object), ...stretch, mostMachines: 1 }),
  );
  const pasts = await Promise.all(asked);
  timelines = new Map(keys.map((key, index) => [key, asked[index]]));

  const unknown =
    list.unknownPools > 0 &&
    h(
      "a",
      { href: address("./", { ...filter, state: "UNKNOWN" }) },
      `${count(list.unknownPools, "pool")} cannot be judged, and may lag too.`,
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
          SPANS.map((span) =>
            h(
              "a",
              {
                href: address("lag", { ...filter, days: span }),
                "aria-current": span === days && "true",
              },
              count(span, "day"),
            ),
          ),
        ),
      ),
      list.pools.length === 0 &&
        empty(
          "No pool is known to lag",
          "One that falls behind its control plane shows here, with the cause.",
        ),
      ...list.pools.map(
        (pool, index) => pool.lag && card(pool, pool.lag, pasts[index], stretch, now),
      ),
      list.pools.length > 0 &&
        legend([
          ["old", "an earlier version"],
          ["ready", "the control plane's present version"],
          ["behind", "behind"],
          ["window", "maintenance window"],
          ["exclusion", "exclusion"],
          ["gap", "not observed"],
        ]),
      onward("lag", query, list.nextPageToken),
    ],
  };
}
