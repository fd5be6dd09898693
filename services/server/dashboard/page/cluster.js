// The page of one fleet cluster.

/** @import {Cluster, Replies, Timeline, Verdict} from "./api.js" */
/** @import {View} from "./main.js" */

import { HttpError, fetchClusters, fetchData, targetOf } from "./api.js";
import { LastValueCache } from "./cache.js";
import { Chart, chartFrame } from "./chart.js";
import {
  clusterPlace,
  formatOrigin,
  formatSoakStart,
  progressBadge,
  supportEnd,
} from "./cluster_format.js";
import {
  STATE_ICONS,
  badge,
  clusterUrl,
  emptyState,
  fact,
  keyOf,
  labelList,
  progress,
  reasonList,
} from "./components.js";
import { h, pageUrl } from "./dom.js";
import { formatSince, formatVersions, localizeTimes, pluralize } from "./format.js";
import { pastNotice, timeField } from "./past.js";
import { poolTable } from "./pool_table.js";
import { ROLLOUTS_PER_PAGE, rolloutList } from "./rollouts.js";
import { gapBars, stateBars } from "./timeline.js";
import { fetchWaits, waitList } from "./waits.js";

const HISTORY_DAYS = 7;

/** @type {LastValueCache<{timeline?: Timeline, rollouts: Replies["ListRollouts"]}>} */
const historyCache = new LastValueCache(15000);

/** @param {Verdict} verdict @param {URLSearchParams} query @param {number} now */
function fetchHistory({ object, state }, query, now) {
  const target = targetOf(object);
  const [at, pageToken] = ["at", "after"].map((name) => query.get(name) || undefined);
  const startTime = new Date(now - HISTORY_DAYS * 86400e3).toISOString();
  return historyCache.get([target, state, at, pageToken], async () => {
    const [reply, rollouts] = await Promise.all([
      fetchData("GetTimeline", { target, startTime, endTime: at }).catch((error) => {
        // The rest of the page does not need the history, which may have been pruned.
        if (!(error instanceof HttpError && [404, 410].includes(error.status))) throw error;
      }),
      fetchData("ListRollouts", {
        target,
        pageSize: ROLLOUTS_PER_PAGE,
        mostMachines: 1,
        pageToken,
      }),
    ]);
    return { timeline: reply?.timeline, rollouts };
  });
}

/** @param {Cluster} cluster @param {string | undefined} version @param {number} now */
function summary(cluster, version, now) {
  const { verdict, soak, support, sources, labels } = cluster;
  /** @param {string | false | undefined} text */
  const note = (text) => text && h("small.line", {}, text);
  const hasSince = verdict.state !== "UNKNOWN" && verdict.stateSince;
  return h(
    "section.card.padded",
    { "data-key": "summary" },
    h(
      "dl.facts",
      {},
      fact("Verdict", [
        badge(verdict.state),
        note(hasSince && `for ${formatSince(hasSince, now)}`),
      ]),
      version && fact(`Upgrade to ${version}`, progressBadge(cluster.progress)),
      fact("Up to date and ready", progress(verdict)),
      fact("Version", formatVersions(verdict)),
      fact("Control plane", verdict.versions?.controlPlane),
      fact("Release", verdict.versions?.release),
      fact("Ready for", soak && [formatSince(soak.since, now), note(formatSoakStart(soak))]),
    ),
    h(
      "dl.facts",
      {},
      support?.endTime
        ? fact(`Standard support for ${support.version}`, [
            supportEnd(support.endTime, now),
            note(`according to ${formatOrigin(support)}`),
          ])
        : fact("End of support", "unknown"),
      fact("Extended support", supportEnd(support?.extendedEndTime, now)),
      fact(
        sources.length === 1 ? "Source" : "Sources",
        sources.flatMap((source, index) => [
          index > 0 && ", ",
          h("a", { href: pageUrl("./", { source }) }, source),
        ]),
      ),
      Object.keys(labels).length > 0 && fact("Labels", labelList(labels)),
    ),
    // A cluster with blockers has its cause among them.
    verdict.state === "READY" &&
      cluster.cause &&
      h("p", {}, "Not done: ", localizeTimes(cluster.cause)),
    reasonList(verdict.reasons, now),
  );
}

/** @param {Verdict[]} all @param {number} now */
function pools(all, now) {
  const worstFirst = Object.keys(STATE_ICONS).flatMap((state) =>
    all.filter((pool) => pool.state === state),
  );
  return h(
    "section",
    { "data-key": "pools" },
    h("h2", {}, pluralize(all.length, "pool")),
    all.length > 0
      ? poolTable(worstFirst, now)
      : h("p.card.padded.aside", {}, "Rollcall sees no pool in this cluster."),
  );
}

/** @param {Timeline | undefined} timeline */
function states(timeline) {
  if (!timeline?.states.length) return undefined;
  const chart = new Chart({ startTime: timeline.states[0].startTime, endTime: timeline.endTime });
  return h(
    "section",
    { "data-key": "states" },
    h("h2", {}, "History ", h("small", {}, `up to ${HISTORY_DAYS} days`)),
    h(
      "div.card.padded",
      {},
      chartFrame(
        "Verdicts",
        chart.axis(),
        chart.row("Verdict", [...stateBars(chart, timeline), ...gapBars(chart, timeline)]),
      ),
    ),
  );
}

/** @param {Cluster[]} clusters @param {Record<string, string | undefined>} view */
const choices = (clusters, view) =>
  clusters.length === 0
    ? emptyState(
        "No such cluster",
        "It may have been deleted, or be outside your access scope. ",
        h("a", { href: "upgrade" }, "See all clusters"),
      )
    : h(
        "section",
        {},
        h("h2", {}, `${pluralize(clusters.length, "cluster")} match`),
        h(
          "ul.sources",
          {},
          clusters.map((cluster) =>
            h(
              "li.card",
              { "data-key": keyOf(cluster.verdict.object) },
              h(
                "div.named",
                {},
                h(
                  "a",
                  { href: clusterUrl(cluster.verdict.object, view) },
                  cluster.verdict.object.name,
                ),
                h("small.line", {}, clusterPlace(cluster)),
              ),
              badge(cluster.verdict.state),
            ),
          ),
        ),
      );

/** @type {View} */
export async function clusterPage(query) {
  const [name, source, namespace, location, version, at] = [
    "name",
    "source",
    "namespace",
    "location",
    "version",
    "at",
  ].map((part) => query.get(part) || undefined);
  const request = { source, namespace, location, version, at };
  const reply = await fetchClusters({ ...request, name, withPools: Boolean(name) && !at });
  // An empty part matches anything in a request, so a cluster's own URL may match others too.
  const exact = reply.clusters.filter(
    ({ verdict: { object } }) =>
      clusterUrl(object) === pageUrl("cluster", { name, source, namespace, location }),
  );
  const matches = exact.length > 0 ? exact : reply.clusters;
  if (matches.length !== 1)
    return {
      title: name ?? "Clusters",
      content: [h("h1", {}, name ?? "Clusters"), choices(matches, { version, at })],
    };
  const [cluster] = matches;
  const { object } = cluster.verdict;
  if (!name && object.name) {
    const defaults = { name: object.name };
    return {
      ...(await clusterPage(new URLSearchParams({ ...Object.fromEntries(query), ...defaults }))),
      defaults,
    };
  }
  const now = Date.parse(reply.time);
  const [history, waits] = await Promise.all([
    fetchHistory(cluster.verdict, query, now),
    fetchWaits(targetOf(object), cluster.verdict.state),
  ]);
  return {
    title: object.name,
    content: [
      h(
        "div.heading",
        {},
        h("div", {}, h("h1", {}, object.name), h("p.aside", {}, clusterPlace(cluster))),
        h(
          "div.controls",
          {},
          timeField(at),
          h("a.button", { href: pageUrl("upgrade", { version, at }) }, "All clusters"),
        ),
      ),
      pastNotice("The cluster, without its pools,", at),
      summary(cluster, version, now),
      !at && pools(cluster.pools, now),
      states(history.timeline),
      rolloutList(history.rollouts, query),
      waitList(waits),
    ],
  };
}
