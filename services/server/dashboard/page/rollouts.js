// One rollout in detail, and lists of rollouts.

/** @import {Replies, Rollout} from "./api.js" */

import { postMortemCommand } from "./commands.js";
import { keyOf, pager, poolName, poolUrl, table } from "./components.js";
import { h } from "./dom.js";
import {
  capitalize,
  durationOf,
  formatChange,
  formatDateTime,
  formatDuration,
  formatEnum,
} from "./format.js";
import { describeLoss, lossList, lossesOf } from "./losses.js";
import { lanes } from "./timeline.js";

export const ROLLOUTS_PER_PAGE = 10;

/** @param {Rollout} rollout */
const timeTaken = (rollout) =>
  `${rollout.startUnobserved ? "about " : ""}${formatDuration(durationOf(rollout.timeline))}`;

/** @param {Rollout} rollout @param {string} at */
export const wasRunning = ({ startTime, endTime }, at) =>
  Date.parse(startTime) <= Date.parse(at) && (!endTime || Date.parse(at) <= Date.parse(endTime));

/** @param {Rollout} rollout @param {string} pageName The name of the pool or cluster on the page.
 * @param {string | undefined} at The moment to mark. */
export function rolloutDetail(rollout, pageName, at) {
  const { object, kind, outcome, startTime, endTime } = rollout;
  return h(
    "section",
    { id: "rollout", tabindex: "-1", "data-key": "rollout" },
    h(
      "h2",
      {},
      capitalize(formatEnum(kind)),
      object.name !== pageName && ` of ${object.name}`,
      endTime ? `, ${formatEnum(outcome)} after ` : ", running for ",
      `${timeTaken(rollout)} `,
      h(
        "small",
        {},
        [formatDateTime(startTime), formatChange(rollout)].filter(Boolean).join(" · "),
      ),
    ),
    h(
      "div.card.padded",
      {},
      at &&
        !wasRunning(rollout, at) &&
        h("p.aside", {}, `This rollout was not running at ${formatDateTime(at, true)}.`),
      lossList(rollout),
      !rollout.causesRecorded &&
        h("p.aside", {}, "It began under an earlier release, which did not record causes."),
      lanes(rollout, at && wasRunning(rollout, at) ? at : undefined),
      h(
        "p.aside",
        { "data-key": "command" },
        "Its post-mortem: ",
        h("code", {}, postMortemCommand(rollout)),
      ),
    ),
  );
}

/**
 * One page of rollouts, with links to the others.
 * @param {Replies["ListRollouts"]} page @param {URLSearchParams} query
 * @param {object} [options]
 * @param {string} [options.title]
 * @param {string} [options.pageName] Rollouts of an object with another name say whose they are.
 * @param {Rollout} [options.shown]
 * @param {(rollout: Rollout) => string} [options.urlOf] The default is the page of its pool.
 */
export function rolloutList({ rollouts, nextPageToken }, query, options = {}) {
  const { title = "Rollouts", pageName, shown } = options;
  const urlOf = options.urlOf ?? (({ object, id }) => poolUrl(object, { rollout: id }));
  if (rollouts.length === 0 && !nextPageToken && !query.has("after")) return undefined;
  /** @param {Rollout} rollout */
  const row = (rollout) => [
    h(
      "a",
      {
        href: urlOf(rollout),
        "aria-current": rollout.id === shown?.id && "true",
        "data-reveals": "rollout",
      },
      formatDateTime(rollout.startTime),
    ),
    rollout.object.name === pageName ? "" : poolName(rollout.object),
    capitalize(formatEnum(rollout.kind)),
    formatChange(rollout),
    timeTaken(rollout),
    rollout.endTime ? formatEnum(rollout.outcome) : "running",
    lossesOf(rollout)
      .slice(0, 1)
      .map((loss) => h("span.cause.loss", {}, describeLoss(loss))),
  ];
  return h(
    "section",
    { id: "rollouts", tabindex: "-1", "data-key": "rollouts" },
    h("h2", {}, title),
    h(
      "div.card",
      {},
      table(
        "rollouts",
        ["Started", "Pool", "Kind", "Change", "Took", "Outcome", "Largest loss"],
        rollouts.map(row),
        rollouts.map(({ object, id }) => `${keyOf(object)}/${id}`),
      ),
    ),
    pager(location.pathname, query, nextPageToken, {
      first: "Newest",
      next: "Older",
      reveals: "rollouts",
    }),
  );
}
