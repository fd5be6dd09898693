// Components shared by several pages.

/** @import {Freshness, Reason, Ref, State, Verdict} from "./api.js" */
/** @import {Child} from "./dom.js" */

import { targetOf } from "./api.js";
import { h, pageUrl } from "./dom.js";
import { capitalize, formatDateTime, formatDuration, formatEnum, localizeTimes } from "./format.js";

/** An icon for each state, from worst to best, so that colour is never the only indicator.
 * @type {Record<State, string>} */
export const STATE_ICONS = { STALLED: "✕", UNKNOWN: "?", HELD: "II", PROGRESSING: "→", READY: "✓" };

/** @param {State | "NOT_STARTED"} state */
export const sign = (state) =>
  h("span.sign", { "aria-hidden": "true" }, state === "NOT_STARTED" ? "–" : STATE_ICONS[state]);

/** @param {State | "NOT_STARTED"} state @param {string} label */
export function badge(state, label = capitalize(formatEnum(state))) {
  return h("span.badge", { "data-state": state }, sign(state), label);
}

/** @param {Ref} object @param {Record<string, string>} extra */
export const poolUrl = (object, extra = {}) => pageUrl("pool", { ...targetOf(object), ...extra });

/** @param {Ref} object @param {Record<string, string | undefined>} extra */
export const clusterUrl = ({ source, namespace, location, name }, extra = {}) =>
  pageUrl("cluster", { name, source, namespace, location, ...extra });

/** Identifies an object's element across live updates. @param {Ref} object */
export const keyOf = (object) => Object.values(targetOf(object)).join("/");

/** @param {Ref} object */
export function locationPath(object) {
  const cluster = object.cluster === object.name ? "" : object.cluster;
  return [...new Set([object.source, object.namespace, object.location, cluster])]
    .filter(Boolean)
    .join(" / ");
}

/** @param {Ref} object @param {string} href */
export function poolName(object, href = poolUrl(object)) {
  return h(
    "div.named",
    {},
    h("a", { href }, object.name),
    " ",
    h("small", {}, object.kind),
    h("small.line", {}, locationPath(object)),
  );
}

/** @param {Verdict} verdict */
export function progress({ counts, state }) {
  if (!counts || counts.desired + counts.total === 0) return undefined;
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

const COMMAND = "(?:rollcall|kubectl|oc|clusterctl|gcloud|aws|eksctl|az) ";
// A command is the whole hint, or follows a colon to the end, or is in quotes.
const COMMAND_IN_HINT = RegExp(`(?:^|(?<=: ))(${COMMAND}.*)|'(${COMMAND}[^']*)'`);

/** A hint, in which only the commands are styled as code. @param {string} hint */
export function advice(hint) {
  const parts = hint.split(COMMAND_IN_HINT);
  // split() puts the two groups after each piece of prose.
  return parts.map((part, index) => {
    if (index === 0) return part ? capitalize(part) : "Try ";
    return index % 3 === 0 ? part : part && h("code", {}, part);
  });
}

/** @param {Reason} reason @param {number} now */
function reasonItem(reason, now) {
  const [summary, ...quotes] = reason.message.split("\n");
  const blocks = reason.severity === "BLOCKER";
  return h(
    "li.reason",
    { "data-state": blocks ? reason.state : "warning" },
    h(
      "p",
      {},
      !blocks && h("strong", {}, "Warning: "),
      localizeTimes(summary),
      " ",
      h("small", {}, [age(reason, now), reason.code].filter(Boolean).join(" · ")),
    ),
    quotes.length > 0 && h("blockquote", {}, quotes.join("\n")),
    reason.notBefore && h("p.aside", {}, `Not before ${formatDateTime(reason.notBefore)}`),
    reason.hint && h("p.aside", {}, advice(reason.hint)),
  );
}

/** @param {Reason[]} reasons @param {number} now */
export const reasonList = (reasons, now) =>
  reasons.length > 0 &&
  h(
    "ul.reasons",
    {},
    reasons.map((reason) => reasonItem(reason, now)),
  );

/** One entry of a `dl.facts`, unless it has no value. @param {string} name @param {Child} value */
export const fact = (name, value) =>
  Boolean(value) && h("div", { "data-key": name }, h("dt", {}, name), h("dd", {}, value));

/** @param {Record<string, string>} labels */
export const labelList = (labels) =>
  Object.keys(labels)
    .sort()
    .map((key) => h("code.label", {}, `${key}=${labels[key]}`));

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
 * @param {string[]} keys One for each row, if the rows may change places.
 */
export function table(name, headings, rows, keys = []) {
  const columns = [...headings.keys()].filter(
    (index) => name === "pools" || rows.some((row) => [row[index]].flat().join("")),
  );
  /** @param {Child[]} row @param {number} position */
  const line = (row, position) =>
    h(
      "tr",
      { "data-key": keys[position] },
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

/**
 * A menu for the URL's parameter `name`, whose first option applies if that is missing. It also
 * offers a `chosen` value that no option has.
 * @param {string} name @param {string} label @param {string | undefined} chosen
 * @param {(string | [value: string, text: string])[]} options
 */
export function chooser(name, label, chosen, options) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (chosen && !pairs.some(([value]) => value === chosen)) pairs.push([chosen, chosen]);
  return h(
    "select",
    { name, "aria-label": label },
    pairs.map(([value, text]) => h("option", { value, "data-key": value }, text)),
  );
}

/** One of the totals at the top of a page, which also filters it.
 * @param {number} total @param {HTMLElement} label A badge. @param {string} href @param {boolean} selected */
export const totalLink = (total, label, href, selected) =>
  h(
    total > 0 ? "a.total" : "a.total.none",
    { href, "data-state": label.dataset.state, "aria-current": selected && "true" },
    h("b", {}, total.toLocaleString("en")),
    label,
  );

/** A button that removes a filter, if that is set.
 * @param {string} path @param {Record<string, string>} filters @param {string} name */
export const filterChip = (path, filters, name) =>
  filters[name] &&
  h(
    "a.button",
    { href: pageUrl(path, { ...filters, [name]: "" }), title: "Remove this filter" },
    `${name}: ${filters[name]} ✕`,
  );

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

/** Links to the first and the next page of a list. `reveals` is the ID of the list, if it is not the whole page.
 * @param {string} path @param {URLSearchParams} query @param {string} token Of the next page. */
export function pager(
  path,
  query,
  token,
  { first = "First page", next = "Next page", reveals = "view" } = {},
) {
  /** @param {string} after @param {string} label */
  const link = (after, label) =>
    h(
      "a.button",
      { href: pageUrl(path, { ...Object.fromEntries(query), after }), "data-reveals": reveals },
      label,
    );
  return h(
    "nav.pager",
    { "aria-label": "More" },
    query.has("after") && link("", first),
    token && link(token, next),
  );
}
