// The page of one pool or cluster.

/** @import {Ref, Replies, Rollout, Verdict, Wait} from "./api.js" */
/** @import {View} from "./main.js" */

import { fetchData } from "./api.js";
import {
  badge,
  clusterUrl,
  fact,
  freshness,
  locationPath,
  pastNotice,
  poolUrl,
  progress,
  reasonList,
  table,
} from "./components.js";
import { h, pageUrl } from "./dom.js";
import {
  capitalize,
  durationOf,
  formatChange,
  formatDateTime,
  formatDuration,
  formatEnum,
  formatVersions,
  pluralize,
  timeLeft,
} from "./format.js";
import { formatLostTime, lanes, lanesWithLostTime } from "./timeline.js";
import { latestWaits } from "./waits.js";

const MAX_MACHINES_LISTED = 100;
const CACHE_MS = 15000;

/** @type {{key: string, time: number, rollouts: Rollout[], waits: Wait[]} | undefined} */
let historyCache;

/** History is cached: it costs more to read than the verdict, and rarely changes unless that does.
 * @param {Ref} target @param {Verdict} verdict */
async function fetchHistory(target, verdict) {
  const key = JSON.stringify([target, verdict]);
  const running = historyCache?.rollouts.some((rollout) => !rollout.endTime);
  if (historyCache?.key === key && !running && Date.now() - historyCache.time < CACHE_MS)
    return historyCache;
  const [{ rollouts }, { waits }] = await Promise.all([
    fetchData("ListRollouts", { target, pageSize: 10, mostMachines: 200 }),
    fetchData("ListWaits", { target, pageSize: 5 }),
  ]);
  return (historyCache = { key, time: Date.now(), rollouts, waits });
}

/** @param {Verdict} verdict @param {Replies["GetVerdict"]} reply @param {Replies["ListSources"] | undefined} sources */
function summary(verdict, reply, sources) {
  const now = Date.parse(reply.time);
  const source = sources?.sources[0];
  return h(
    "section.card.padded",
    {},
    h(
      "dl.facts",
      {},
      fact("Verdict", badge(verdict.state)),
      fact("Up to date and ready", progress(verdict)),
      fact("Estimate", timeLeft(verdict, now)),
      fact("Version", formatVersions(verdict)),
      fact("Control plane", verdict.versions?.controlPlane),
      fact("Role", verdict.role),
      fact("Size", verdict.size),
      fact("Source", source && freshness(source, now)),
    ),
    reasonList([...verdict.reasons, ...reply.reasons], now),
  );
}

/** @param {Rollout} rollout */
const rolloutDuration = (rollout) =>
  `${rollout.startUnobserved ? "about " : ""}${formatDuration(durationOf(rollout.timeline))}`;

/** @param {Rollout} rollout */
const idOf = (rollout) => `${rollout.object.name}@${rollout.startTime}`;

/** @param {Ref} target @param {Rollout[]} all @param {string | null} selectedId */
function rollouts(target, all, selectedId) {
  const shown = all.find((rollout) => idOf(rollout) === selectedId) ?? all[0];
  if (!shown)
    return [
      h(
        "section",
        {},
        h("h2", {}, "Rollouts"),
        h(
          "p.card.padded.aside",
          {},
          "No rollout has been observed yet. The next one will appear here, machine by machine.",
        ),
      ),
    ];
  /** @param {Rollout} rollout */
  const kind = (rollout) =>
    capitalize(formatEnum(rollout.kind)) +
    (rollout.object.name === target.name ? "" : ` of ${rollout.object.name}`);
  /** @param {Rollout} rollout */
  const row = (rollout) => [
    h(
      "a",
      {
        href: poolUrl(target, { rollout: idOf(rollout) }),
        "aria-current": rollout === shown && "true",
      },
      formatDateTime(rollout.startTime),
    ),
    kind(rollout),
    formatChange(rollout),
    rolloutDuration(rollout),
    rollout.endTime ? formatEnum(rollout.outcome) : "running",
    lanesWithLostTime(rollout.timeline)
      .slice(0, 1)
      .map((lane) => h("strong.alarm", {}, formatLostTime(lane))),
  ];
  return [
    h(
      "section",
      {},
      h(
        "h2",
        {},
        `${kind(shown)}, `,
        shown.endTime
          ? `${formatEnum(shown.outcome)} after ${rolloutDuration(shown)}`
          : `running for ${rolloutDuration(shown)}`,
        " ",
        h(
          "small",
          {},
          [formatDateTime(shown.startTime), formatChange(shown)].filter(Boolean).join(" · "),
        ),
      ),
      h("div.card.padded", {}, lanes(shown.timeline)),
    ),
    all.length > 1 &&
      h(
        "section",
        {},
        h("h2", {}, "Latest rollouts"),
        h(
          "div.card",
          {},
          table(
            "rollouts",
            ["Started", "Kind", "Change", "Took", "Outcome", "Worst machine"],
            all.map(row),
          ),
        ),
      ),
  ];
}

/** @param {Verdict} verdict @param {number} now */
function machines(verdict, now) {
  /** @param {Verdict["machines"][0]} machine */
  const rank = (machine) => Number(machine.stage === "READY") * 2 + Number(machine.upToDate);
  const listed = [...verdict.machines]
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_MACHINES_LISTED);
  return (
    listed.length > 0 &&
    h(
      "section",
      {},
      h(
        "h2",
        {},
        pluralize(verdict.machines.length, "machine"),
        listed.length < verdict.machines.length &&
          h("small", {}, ` showing ${listed.length}, unfinished first`),
      ),
      h(
        "div.card",
        {},
        table(
          "machines",
          ["Machine", "Stage", "For", "Up to date", "Version", "Zone", "Node"],
          listed.map((machine) => [
            h("code", {}, machine.name),
            [
              h("span.bar.swatch", { "data-kind": formatEnum(machine.stage) }),
              formatEnum(machine.stage),
            ],
            machine.since && formatDuration(now - Date.parse(machine.since)),
            machine.upToDate ? "yes" : "no",
            machine.version,
            machine.zone,
            machine.node,
          ]),
        ),
      ),
    )
  );
}

/** A pool that names no cluster is in the cluster that its source watches. @param {Ref} pool */
const clusterOf = (pool) =>
  pool.cluster
    ? clusterUrl({ ...pool, name: pool.cluster })
    : pageUrl("cluster", { source: pool.source });

/** @type {View} */
export async function poolPage(query) {
  /** @param {string} name */
  const part = (name) => query.get(name) ?? "";
  const target = {
    source: part("source"),
    group: part("group"),
    kind: part("kind"),
    location: part("location"),
    cluster: part("cluster"),
    namespace: part("namespace"),
    name: part("name"),
  };
  const at = query.get("at") ?? undefined;
  const reply = await fetchData("GetVerdict", { targets: [target], at });
  const [verdict] = reply.verdicts;
  const { object } = verdict;
  const [history, sources] = await Promise.all([
    fetchHistory(target, verdict),
    at || !object.source ? undefined : fetchData("ListSources", { source: object.source }),
  ]);
  return {
    title: target.name,
    content: [
      h(
        "div.heading",
        {},
        h(
          "div",
          {},
          h("h1", {}, target.name),
          h(
            "p.aside",
            {},
            `${object.kind} · `,
            h("a", { href: pageUrl("./", { source: object.source }) }, locationPath(object)),
          ),
        ),
        object.uid && h("a.button", { href: clusterOf(object) }, "Its cluster"),
      ),
      pastNotice("The verdict and machines", at, poolUrl(target)),
      summary(verdict, reply, sources),
      ...rollouts(target, history.rollouts, query.get("rollout")),
      machines(verdict, Date.parse(reply.time)),
      latestWaits(history.waits, (at) => poolUrl(target, { at })),
    ],
  };
}
