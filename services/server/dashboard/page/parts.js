// Pieces that several pages have.

/** @import {Freshness, Reason, Ref, State, Verdict} from "./api.js" */
/** @import {Child} from "./dom.js" */

import { targetOf } from "./api.js";
import { address, h } from "./dom.js";
import { moment, plain, roughly, sentence } from "./words.js";

/** From worst to best, each with a sign, so that colour is never the only clue. @type {Record<State, string>} */
export const SIGNS = { STALLED: "✕", UNKNOWN: "?", HELD: "II", PROGRESSING: "→", READY: "✓" };

/** @param {State} state @param {string} label */
export function badge(state, label = sentence(plain(state))) {
  return h(
    "span.badge",
    { "data-state": state },
    h("span.sign", { "aria-hidden": "true" }, SIGNS[state]),
    label,
  );
}

/** @param {Ref} object @param {Record<string, string>} more */
export const poolAddress = (object, more = {}) => address("pool", { ...targetOf(object), ...more });

/** @param {Ref} object */
export function whereabouts(object) {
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
    h("a", { href: poolAddress(object) }, object.name),
    " ",
    h("small", {}, object.kind),
    h("small.line", {}, whereabouts(object)),
  );
}

/** @param {Verdict} verdict */
export function progress({ counts, state }) {
  if (counts.desired + counts.total === 0) return undefined;
  const fill = h("span", { "data-state": state });
  fill.style.width = `${Math.min(100, (100 * counts.upToDateAndReady) / Math.max(1, counts.desired))}%`;
  return h(
    "span.progress",
    { title: "Machines that are up to date and ready, of those wanted" },
    h("span.meter", { "aria-hidden": "true" }, fill),
    `${counts.upToDateAndReady}/${counts.desired}`,
  );
}

/** @param {Reason} reason @param {number} now */
export const age = (reason, now) =>
  reason.since ? `for ${roughly(now - Date.parse(reason.since))}` : "";

/** @param {Reason} reason @param {number} now */
export function explanation(reason, now) {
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
    reason.notBefore && h("p.aside", {}, `Not before ${moment(reason.notBefore)}`),
    reason.hint && h("p.aside", {}, "Try ", h("code", {}, reason.hint)),
  );
}

/** @param {Freshness} source @param {number} now */
export function freshness(source, now) {
  const heard = roughly(now - Date.parse(source.lastHeard));
  return source.fresh
    ? badge("READY", `heard ${heard} ago`)
    : badge("UNKNOWN", `silent for ${heard}`);
}

/**
 * On a narrow screen each row becomes a card. But for the fleet's, whose columns must not move as it
 * changes, a column with no values is left out.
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
export const empty = (title, ...advice) =>
  h("div.empty", {}, h("h2", {}, title), h("p", {}, ...advice));

export const noSources = () =>
  empty(
    "No source yet",
    "No collector that you may see has connected. Start one with ",
    h("code", {}, "rollcall collect --source NAME --server HOST:PORT"),
    ".",
  );

/** Links to the first and the next page of a list. @param {string} path @param {URLSearchParams} query @param {string} next */
export function onward(path, query, next) {
  const rest = Object.fromEntries(query);
  return h(
    "nav.pager",
    { "aria-label": "More" },
    query.has("after") &&
      h("a.button", { href: address(path, { ...rest, after: "" }) }, "First page"),
    next && h("a.button", { href: address(path, { ...rest, after: next }) }, "Next page"),
  );
}
