// The page of one pool or cluster.

/** @import {Ref, Replies, Rollout, Verdict} from "./api.js" */
/** @import {View} from "./main.js" */

import { fetchData } from "./api.js";
import {
  badge,
  clusterUrl,
  fact,
  freshness,
  locationPath,
  progress,
  reasonList,
} from "./components.js";
import { currentUrlWith, h, pageUrl } from "./dom.js";
import { formatDateTime, formatVersions, timeLeft } from "./format.js";
import { machineTable } from "./machines.js";
import { pastNotice, timeField } from "./past.js";
import { fetchRollouts } from "./pool_history.js";
import { rolloutDetail, rolloutList } from "./rollouts.js";
import { fetchWaits, waitList } from "./waits.js";

/** @param {Verdict} verdict @param {Replies["GetVerdict"]} reply @param {Replies["ListSources"] | undefined} sources */
function summary(verdict, reply, sources) {
  const now = Date.parse(reply.time);
  const source = sources?.sources[0];
  return h(
    "section.card.padded",
    { "data-key": "summary" },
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

/** Says why no rollout is shown. @param {string | null} id @param {string | undefined} at */
function noRollout(id, at) {
  let text = "No rollout has been observed yet. The next one will appear here, machine by machine.";
  if (at) text = `No rollout had been observed by ${formatDateTime(at, true)}.`;
  if (id) text = `There is no rollout ${id} here. It may be older than the service's retention.`;
  return h("p.card.padded", { id: "rollout", tabindex: "-1", "data-key": "no-rollout" }, text);
}

/** For a pool that has rollouts but no verdict. @param {Rollout} rollout */
const deletedNotice = ({ startTime }) =>
  h(
    "p.callout.info",
    { "data-key": "deleted" },
    "This pool has been deleted, and its rollouts remain. ",
    h(
      "a",
      { href: currentUrlWith({ at: startTime }) },
      `See it as of ${formatDateTime(startTime)}`,
    ),
  );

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
  const [{ page, shown }, waits, sources] = await Promise.all([
    fetchRollouts(target, verdict, query),
    fetchWaits(target, verdict.state),
    at || !object.uid ? undefined : fetchData("ListSources", { source: object.source }),
  ]);
  const isDeleted = !at && !object.uid && page.rollouts.length > 0;
  const isOnlyRollout =
    page.rollouts.length === 1 &&
    page.rollouts[0].id === shown?.id &&
    !page.nextPageToken &&
    !query.has("after");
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
        h(
          "div.controls",
          {},
          timeField(at),
          object.uid && h("a.button", { href: clusterOf(object) }, "Its cluster"),
        ),
      ),
      pastNotice("The verdict and machines", at),
      isDeleted ? deletedNotice(shown ?? page.rollouts[0]) : summary(verdict, reply, sources),
      shown ? rolloutDetail(shown, target.name, at) : noRollout(query.get("rollout"), at),
      !isOnlyRollout &&
        rolloutList(page, query, {
          pageName: target.name,
          shown,
          urlOf: ({ id }) => currentUrlWith({ rollout: id }),
        }),
      machineTable(verdict, Date.parse(reply.time)),
      waitList(waits),
    ],
  };
}
