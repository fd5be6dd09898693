// The sections of the Reports page, in the order and with the figures of `rollcall report --since`.

/** @import {Percentiles, Ref, Summary} from "./api.js" */
/** @import {Child} from "./dom.js" */

import { poolName, poolUrl, table } from "./components.js";
import { h } from "./dom.js";
import {
  capitalize,
  formatDuration,
  formatEnum,
  localizeTimes,
  millisecondsOf,
  pluralize,
} from "./format.js";
import { formatCause } from "./losses.js";
import { measure, outcomeChart, stackedBar, totalOf } from "./report_charts.js";

/** @param {string | undefined} duration */
const format = (duration) => formatDuration(millisecondsOf(duration));

/** @param {number} number */
const count = (number) => number.toLocaleString("en");

/** @param {string} title @param {Child} subtitle @param {...Child} content */
const section = (title, subtitle, ...content) =>
  h(
    "section.report",
    { "aria-label": title, "data-key": title },
    h("h2", {}, `${title} `, h("small", {}, subtitle)),
    h("div.card", {}, ...content),
  );

/** @param {...Child} content */
const padded = (...content) => h("div.padded", {}, ...content);

/** @param {string} text */
const nothing = (text) => h("p.padded.aside", {}, text);

/** Returns a function that draws one of these durations, to the scale of the longest.
 * @param {(string | undefined)[]} all */
function durationBars(all) {
  const longest = Math.max(...all.map(millisecondsOf));
  /** @param {string | undefined} duration @param {string | undefined} inner */
  return (duration, inner = duration) =>
    measure(format(duration), millisecondsOf(duration), longest, millisecondsOf(inner));
}

/** @param {Ref} pool @param {string} rollout */
const rolloutLink = (pool, rollout) => poolName(pool, poolUrl(pool, { rollout }));

/** @param {Percentiles} durations */
const medianAndP95 = ({ median, p95 }) =>
  `a median of ${format(median)}, and a p95 of ${format(p95)}`;

/** @param {Summary} summary */
function outcomes(summary) {
  const total = totalOf(summary.outcomes);
  return total === 0
    ? section("Rollouts", "", nothing("None began in this period."))
    : section("Rollouts", `${count(total)} began`, padded(outcomeChart(summary)));
}

/** @param {string} title @param {string[]} headings
 * @param {{names: string[], durations: Percentiles}[]} rows */
function percentiles(title, headings, rows) {
  const bar = durationBars(rows.map(({ durations }) => durations.p95));
  return (
    rows.length > 0 &&
    section(
      title,
      "the solid bar is the median, and the faint bar the p95",
      table(
        "percentiles",
        [...headings, "Median", "p95", "Longest"],
        rows.map(({ names, durations }) => [
          ...names,
          count(durations.count),
          format(durations.median),
          bar(durations.p95, durations.median),
          format(durations.max),
        ]),
      ),
    )
  );
}

/** @param {Summary} summary */
function providers({ providers }) {
  /** A total over one kind would repeat it. @param {Summary["providers"][0]} row */
  const isRedundant = ({ provider, kind }) =>
    kind === "KIND_UNSPECIFIED" &&
    providers.filter((row) => row.provider === provider).length === 2;
  return percentiles(
    "Duration by provider",
    ["Provider", "Kind", "Finished"],
    providers
      .filter((row) => !isRedundant(row))
      .map(({ provider, kind, durations }) => ({
        names: [provider, kind === "KIND_UNSPECIFIED" ? "all" : formatEnum(kind)],
        durations,
      })),
  );
}

/** @param {Summary} summary */
const stages = ({ stages }) =>
  percentiles(
    "Duration by stage",
    ["Stage", "Machines"],
    stages.map(({ stage, durations }) => ({ names: [formatEnum(stage)], durations })),
  );

/** @param {Summary} summary */
function causes({ causes, lost }) {
  const bar = durationBars(causes.map((total) => total.lost));
  return (
    causes.length > 0 &&
    section(
      "Causes that cost the most time",
      `${format(lost)} lost in all, counting each machine's time`,
      table(
        "causes",
        ["Cause", "Lost", "Rollouts", "Worst in"],
        causes.map(({ cause, stage, lost, rollouts, worstPool, worstRolloutId }) => [
          cause
            ? [h("span.cause", {}, formatCause(cause)), h("small", {}, cause.code)]
            : `${formatEnum(stage)}, with no cause recorded`,
          bar(lost),
          count(rollouts),
          rolloutLink(worstPool, worstRolloutId),
        ]),
      ),
    )
  );
}

/** @param {Summary} summary */
function slowestPools({ slowestPools }) {
  const bar = durationBars(slowestPools.map(({ durations }) => durations.max));
  return (
    slowestPools.length > 0 &&
    section(
      "Slowest pools",
      "each links to its longest rollout",
      table(
        "slowest",
        ["Pool", "Longest", "Finished", "Median", "Lost"],
        slowestPools.map(({ object, longestRolloutId, durations, lost }) => [
          rolloutLink(object, longestRolloutId),
          bar(durations.max),
          count(durations.count),
          format(durations.median),
          millisecondsOf(lost) > 0 ? format(lost) : "",
        ]),
      ),
    )
  );
}

/** @param {Summary} summary */
function gates({ gates }) {
  const { passed, timedOut, failedFast, interrupted, durations } = gates;
  const total = passed + timedOut + failedFast + interrupted;
  if (total === 0) return section("Gates", "", nothing("No wait ended in this period."));
  const codes = Object.entries(gates.failureCodes).sort(
    (a, b) => b[1] - a[1] || a[0].localeCompare(b[0]),
  );
  return section(
    "Gates",
    `${pluralize(total, "wait")} ended`,
    padded(
      stackedBar([
        [passed, "passed", "READY"],
        [timedOut, "timed out", "STALLED"],
        [failedFast, "gave up", "HELD"],
        [interrupted, "interrupted", "NOT_STARTED"],
      ]),
      passed > 0 && h("p", {}, `Those that passed took ${medianAndP95(durations)}.`),
    ),
    codes.length > 0 &&
      table(
        "failures",
        ["Failed with", "Waits"],
        codes.map(([code, waits]) => [
          h("code", {}, code),
          measure(count(waits), waits, codes[0][1]),
        ]),
      ),
  );
}

/** @param {Summary} summary */
function lag({ lag: { pools, stillBehind, catchUps, longest } }) {
  if (pools === 0) return section("Lag", "", nothing("No pool was behind its control plane."));
  const bar = durationBars(longest.map(({ duration }) => duration));
  return section(
    "Lag",
    `${pluralize(pools, "pool")} behind the control plane, and ${count(stillBehind)} still behind at the end`,
    catchUps.count > 0 && h("p.padded", {}, `Catching up took ${medianAndP95(catchUps)}.`),
    table(
      "lagging",
      ["Pool", "Behind for", "At the end"],
      longest.map(({ object, duration, stillBehind }) => [
        poolName(object),
        bar(duration),
        stillBehind ? "behind" : "caught up",
      ]),
    ),
  );
}

/** @param {Summary} summary */
export const summarySections = (summary) =>
  [outcomes, providers, stages, causes, slowestPools, gates, lag].map((write) => write(summary));

/** @param {string[]} omissions */
export const omissionList = (omissions) =>
  omissions.length > 0 &&
  section(
    "What this leaves out",
    "",
    h(
      "ul.padded",
      {},
      omissions.map((text) => h("li", {}, `${capitalize(localizeTimes(text))}.`)),
    ),
  );
