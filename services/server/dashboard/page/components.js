// Components shared by several pages.

/** @import {Freshness, Reason, Ref, State, Verdict} from "./api.js" */
/** @import {Child} from "./dom.js" */

import { targetOf } from "./api.js";
import { h, pageUrl } from "./dom.js";
import { capitalize, formatDateTime, formatDuration, formatEnum } from "./format.js";

/** An icon for each state, from worst to best, so that colour is never the only indicator.
 * @type {Record<State, string>} */
export const STATE_ICONS = { STALLED: "✕", UNKNOWN: "?", HELD: "II", PROGRESSING: "→", READY: "✓" };

/** @param {State} state @param {string} label */
export function badge(state, label = capitalize(formatEnum(state))) {
  return h(
    "span.badge",
    { "data-state": state },
    h("span.sign", { "aria-hidden": "true" }, STATE_ICONS[state]),
    label,
  );
}

/** @param {Ref} object @param {Record<string, string>} extra */
export const poolUrl = (object, extra = {}) => pageUrl("pool", { ...targetOf(object), ...extra });

/** @param {Ref} object */
export function locationPath(object) {
  const cluster = object.cluster === object.name ? "" : object.cluster;
  return [...new Set([object.source, object.namespace, object.location, cluster])]
    .filter(Boolean)
    .join(" / ");
}

/** @param {Ref} object */
export function poolName(object) {
  return h(
    "div.named",
    {},
    h("a", { href: poolUrl(object) }, object.name),
    " ",
    h("small", {}, object.kind),
    h("small.line", {}, locationPath(object)),
  );
}

/** @param {Verdict} verdict */
export function progress({ counts, state }) {
  if (counts.desired + counts.total === 0) return undefined;
  const fill = h("span", { "data-state": state });
  fill.style.width = `${Math.min(100, (100 * counts.upToDateAndReady) / Math.max(1, counts.desired))}%`;
  return h(
    "span.progress",
    { title: "Machines that are up to date and ready, out of those desired" },
    h("span.meter", { "aria-hidden": "true" }, fill),
    `${counts.upToDateAndReady}/${counts.desired}`,
  );
}

/** @param {Reason} reason @param {number} now */
export const age = (reason, now) =>
  reason.since ? `for ${formatDuration(now - Date.parse(reason.since))}` : "";

/** @param {Reason} reason @param {number} now */
export function reasonItem(reason, now) {
  const [summary, ...quotes] = reason.message.split("\n");
  const blocks = reason.severity === "BLOCKER";
  return h(
    "li.reason",
    { "data-state": blocks ? reason.state : "warning" },
    h(
      "p",
      {},
      !blocks && h("strong", {}, "Warning: "),
      summary,
      " ",
      h("small", {}, [age(reason, now), reason.code].filter(Boolean).join(" · ")),
    ),
    quotes.length > 0 && h("blockquote", {}, quotes.join("\n")),
    reason.notBefore && h("p.aside", {}, `Not before ${formatDateTime(reason.notBefore)}`),
    reason.hint && h("p.aside", {}, "Try ", h("code", {}, reason.hint)),
  );
}

/** @param {Freshness} source @param {number} now */
export function freshness(source, now) {
  const elapsed = formatDuration(now - Date.parse(source.lastHeard));
  return source.fresh
    ? badge("READY", `heartbeat ${elapsed} ago`)
    : badge("UNKNOWN", `silent for ${elapsed}`);
}

/**
 * On a narrow screen each row becomes a card. Empty columns are omitted, except in the fleet's
 * table, whose columns must not move during live updates.
 * @param {string} name @param {string[]} headings @param {Child[][]} rows
 */
export function table(name, headings, rows) {
  const columns = [...headings.keys()].filter(
    (index) => name === "pools" || rows.some((row) => String(row[index] ?? "")),
  );
  /** @param {Child[]} row */
  const line = (row) =>
    h(
      "tr",
      {},
      columns.map((index) => h("td", { "data-heading": headings[index] }, row[index])),
    );
  return h(
    `table.${name}`,
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        columns.map((index) => h("th", { scope: "col" }, headings[index])),
      ),
    ),
    h("tbody", {}, rows.map(line)),
  );
}

/** @param {string} title @param {...Child} advice */
export const emptyState = (title, ...advice) =>
  h("div.empty", {}, h("h2", {}, title), h("p", {}, ...advice));

export const noSources = () =>
  emptyState(
    "No source yet",
    "No collector within your access scope has connected. Start one with ",
    h("code", {}, "rollcall collect --source NAME --server HOST:PORT"),
    ".",
  );

/** Links to the first and the next page of a list. @param {string} path @param {URLSearchParams} query @param {string} next */
export function pager(path, query, next) {
  const rest = Object.fromEntries(query);
  return h(
    "nav.pager",
    { "aria-label": "More" },
    query.has("after") &&
      h("a.button", { href: pageUrl(path, { ...rest, after: "" }) }, "First page"),
    next && h("a.button", { href: pageUrl(path, { ...rest, after: next }) }, "Next page"),
  );
}
