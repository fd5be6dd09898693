// The table of pools on the fleet page and on a cluster's page.

/** @import {Verdict} from "./api.js" */

import { age, badge, keyOf, poolName, progress, table } from "./components.js";
import { h } from "./dom.js";
import { formatDuration, formatVersions, localizeTimes, timeLeft } from "./format.js";

/** @param {Verdict} verdict @param {number} now */
function causes(verdict, now) {
  const blocker = verdict.reasons.find((reason) => reason.severity === "BLOCKER");
  const slow = verdict.reasons.some((reason) => reason.code === "MACHINE_SLOW");
  const { lag } = verdict;
  return [
    blocker &&
      h(
        "div.cause",
        {},
        localizeTimes(blocker.message.split("\n")[0]),
        " ",
        h("small.nowrap", {}, age(blocker, now)),
      ),
    slow && h("span.tag", {}, "slow machine"),
    lag &&
      h(
        "span.tag",
        {},
        `lagging for ${lag.atLeast ? "at least " : ""}${formatDuration(now - Date.parse(lag.since))}`,
      ),
    lag?.blocksControlPlane && h("span.tag", {}, "skew at its limit"),
  ];
}

/** @param {Verdict[]} pools @param {number} now */
export const poolTable = (pools, now) =>
  h(
    "div.card",
    {},
    table(
      "pools",
      ["State", "Pool", "Up to date", "Version", "Why"],
      pools.map((pool) => [
        badge(pool.state),
        poolName(pool.object),
        [progress(pool), timeLeft(pool, now) && h("small.line", {}, timeLeft(pool, now))],
        formatVersions(pool)
          .split(/(?<=,) | (?=→)/)
          .flatMap((part) => [h("span.nowrap", {}, part), " "]),
        causes(pool, now),
      ]),
      pools.map((pool) => keyOf(pool.object)),
    ),
  );
