// The open and the latest finished waits for a pool or a cluster.

/** @import {Ref, Wait} from "./api.js" */

import { fetchData } from "./api.js";
import { LastValueCache } from "./cache.js";
import { waitArguments } from "./commands.js";
import { STATE_ICONS, badge, table } from "./components.js";
import { currentUrlWith, h } from "./dom.js";
import { formatDateTime, formatSince, localizeTimes } from "./format.js";

const MAX_OPEN = 20;
const MAX_FINISHED = 5;

/** @type {Record<string, string>} */
const OUTCOMES = {
  OUTCOME_READY: "passed",
  OUTCOME_TIMED_OUT: "timed out",
  OUTCOME_FAILED_FAST: "gave up",
};

/** @type {LastValueCache<{waits: Wait[]}>} */
const cache = new LastValueCache(15000);

/** @type {string[]} */
let wereOpen = [];

/** The open ones come first. @param {Ref} target @param {string} state */
export async function fetchWaits(target, state) {
  const open = (await fetchData("OpenWaits", { target, pageSize: MAX_OPEN })).waits;
  const areOpen = open.map((wait) => wait.startTime);
  // A wait is stored just after it ends, so the finished ones are read on two refreshes in a row.
  const finished = await cache.get([target, state, areOpen, wereOpen], () =>
    fetchData("ListWaits", { target, pageSize: MAX_FINISHED }),
  );
  wereOpen = areOpen;
  return [...open, ...finished.waits];
}

/** The first blocker of a verdict that is not ready, or else of the wait as a whole. @param {Wait} wait */
function whyNotReady({ response, interruption }) {
  const { verdicts = [], reasons = [] } = response ?? {};
  const worst = verdicts.find(({ state }) => state === response?.state && state !== "READY");
  const blocker = [...(worst?.reasons ?? []), ...reasons].find(
    ({ severity }) => severity === "BLOCKER",
  );
  return [
    blocker &&
      h(
        "span.cause",
        {},
        worst && verdicts.length > 1 && `${worst.object.name}: `,
        localizeTimes(blocker.message.split("\n")[0]),
        " ",
        h("small", {}, blocker.code),
      ),
    interruption && h("small.line", {}, interruption),
  ];
}

/** @param {Wait[]} all */
export function waitList(all) {
  /** @param {Wait} wait */
  const row = (wait) => {
    const { startTime, endTime, request, response, caller, peer } = wait;
    const duration = formatSince(startTime, endTime ? Date.parse(endTime) : Date.now());
    const asked = waitArguments(request);
    // A line would otherwise break within a flag, after its hyphens.
    const words = asked.split(" ").flatMap((word) => [h("span.nowrap", {}, word), " "]);
    return [
      endTime
        ? h(
            "a",
            {
              href: currentUrlWith({ at: endTime, rollout: "", after: "" }),
              title: "The verdict at that time",
              "data-reveals": "view",
            },
            formatDateTime(endTime, true),
          )
        : h("strong", {}, "Still open"),
      endTime
        ? `${OUTCOMES[response?.outcome ?? ""] ?? "interrupted"} after ${duration}`
        : `waiting for ${duration}`,
      h("code.cause", { title: asked }, words),
      [response && response.state in STATE_ICONS && badge(response.state), ...whyNotReady(wait)],
      [caller, request.label].filter(Boolean).join(", ") || peer,
    ];
  };
  return (
    all.length > 0 &&
    h(
      "section",
      { "data-key": "waits" },
      h("h2", {}, "Latest waits"),
      h(
        "div.card",
        {},
        table(
          "waits",
          ["Ended", "Outcome", "Asked for", "Told", "Caller"],
          all.map(row),
          all.map((wait) => `${wait.startTime} ${wait.peer}`),
        ),
      ),
    )
  );
}
