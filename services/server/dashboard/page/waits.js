// The latest waits for a pool or a cluster.

/** @import {Wait} from "./api.js" */

import { badge, table } from "./components.js";
import { h } from "./dom.js";
import { durationOf, formatDateTime, formatDuration, formatEnum } from "./format.js";

/** @param {Wait[]} all @param {(time: string) => string} urlAt The page as of a time. */
export function latestWaits(all, urlAt) {
  /** @param {Wait} wait */
  const outcome = ({ interruption, response }) =>
    interruption
      ? "interrupted"
      : formatEnum(response.outcome.replace("OUTCOME_", "")).replace("ready", "passed");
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
          ["Ended", "Outcome", "State", "Duration", "Caller"],
          all.map((wait) => [
            h(
              "a",
              {
                href: urlAt(wait.endTime),
                title: "The verdict at that time",
              },
              formatDateTime(wait.endTime, true),
            ),
            outcome(wait),
            badge(wait.response.state),
            formatDuration(durationOf(wait)),
            [wait.caller, wait.request.label].filter(Boolean).join(", ") || wait.peer,
          ]),
        ),
      ),
    )
  );
}
