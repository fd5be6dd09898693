// Reads a pool's rollouts, and finds the one that the URL asks for.

/** @import {Ref, Replies, Rollout, Verdict} from "./api.js" */

import { fetchData } from "./api.js";
import { LastValueCache } from "./cache.js";
import { toTimestamp } from "./past.js";
import { ROLLOUTS_PER_PAGE, wasRunning } from "./rollouts.js";

const MAX_LANES = 200;

/** @type {LastValueCache<{page: Replies["ListRollouts"], shown?: Rollout}>} */
const cache = new LastValueCache(15000);

/** @param {object} request @param {(rollout: Rollout) => boolean} matches */
async function findRollout(request, matches = () => true) {
  let pageToken = "";
  do {
    const page = await fetchData("ListRollouts", {
      ...request,
      pageSize: 1,
      mostMachines: MAX_LANES,
      pageToken,
    });
    const found = page.rollouts.find(matches);
    if (found) return found;
    pageToken = page.nextPageToken;
  } while (pageToken);
  return undefined;
}

/** @param {string} time */
const justAfter = (time) => toTimestamp(Date.parse(time) + 1);

/** @param {Ref} target @param {string} id An ID, or `NAME@START_TIME` as in older links. */
function findById(target, id) {
  const [, name, start] = /^(.+)@(\d{4}-[\d-]+T[\d:.]+Z)$/.exec(id) ?? [];
  if (!(Date.parse(start) > 0)) return findRollout({ target, id });
  return findRollout(
    { target, since: toTimestamp(Date.parse(start)), until: justAfter(start) },
    ({ object, startTime }) => object.name === name && Date.parse(startTime) === Date.parse(start),
  );
}

/** The rollout that was running at a time, or else the last before it. @param {Ref} target @param {string} at */
async function findByTime(target, at) {
  const until = justAfter(at);
  const last = await findRollout({ target, until });
  if (!last || wasRunning(last, at)) return last;
  // The rollouts of a cluster's pools overlap, so an earlier one may have lasted longer.
  return (await findRollout({ target, since: at, until })) ?? last;
}

/** History is cached: it costs more to read than the verdict, and rarely changes unless that does.
 * @param {Ref} target @param {Verdict} verdict @param {URLSearchParams} query */
export async function fetchRollouts(target, verdict, query) {
  const [id, at, pageToken] = ["rollout", "at", "after"].map((name) => query.get(name) ?? "");
  const history = await cache.get([target, verdict, id, at, pageToken], async () => {
    const page = await fetchData("ListRollouts", {
      target,
      pageSize: ROLLOUTS_PER_PAGE,
      mostMachines: MAX_LANES,
      pageToken,
    });
    if (id)
      return {
        page,
        shown: page.rollouts.find((rollout) => rollout.id === id) ?? (await findById(target, id)),
      };
    return { page, shown: at ? await findByTime(target, at) : page.rollouts.at(0) };
  });
  // A running rollout's timeline grows even while the verdict stays the same.
  if ([history.shown, ...history.page.rollouts].some((rollout) => rollout && !rollout.endTime))
    cache.clear();
  return history;
}
