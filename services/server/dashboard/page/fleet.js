// The fleet page, which lists the most urgent pools first.

/** @import {Replies, State, Verdict} from "./api.js" */
/** @import {View} from "./main.js" */

import { fetchData } from "./api.js";
import {
  STATE_ICONS,
  age,
  badge,
  emptyState,
  freshness,
  noSources,
  poolName,
  progress,
  table,
} from "./components.js";
import { h, pageUrl } from "./dom.js";
import { formatDuration, formatVersions, pluralize, timeLeft } from "./format.js";

const SHOW_OPTIONS = { "": "All pools", lagging: "Lagging pools", clusters: "Clusters" };

/** @param {Verdict} verdict @param {number} now */
function causes(verdict, now) {
  const blocker = verdict.reasons.find((reason) => reason.severity === "BLOCKER");
  const slow = verdict.reasons.some((reason) => reason.code === "MACHINE_SLOW");
  const { lag } = verdict;
  return [
    blocker &&
      h(
        "div.cause",
        {},
        blocker.message.split("\n")[0],
        " ",
        h("small.nowrap", {}, age(blocker, now)),
      ),
    slow && h("span.tag", {}, "slow machine"),
    lag &&
      h(
        "span.tag",
        {},
        `lagging for ${lag.atLeast ? "at least " : ""}${formatDuration(now - Date.parse(lag.since))}`,
      ),
    lag?.blocksControlPlane && h("span.tag", {}, "skew at its limit"),
  ];
}

/** @param {Replies["Overview"]} fleet @param {Record<string, string>} filters */
function totals(fleet, filters) {
  return h(
    "nav.totals",
    { "aria-label": "Pools by state" },
    /** @type {State[]} */ (Object.keys(STATE_ICONS)).map((state) => {
      const selected = filters.state === state;
      const total = fleet.totals[state] ?? 0;
      return h(
        total > 0 ? "a.total" : "a.total.none",
        {
          href: pageUrl("./", { ...filters, state: selected ? "" : state }),
          "data-state": state,
          "aria-current": selected && "true",
        },
        h("b", {}, total.toLocaleString("en")),
        badge(state),
      );
    }),
  );
}

/** @param {Record<string, string>} filters */
function controls(filters) {
  /** @param {string} name */
  const chip = (name) =>
    filters[name] &&
    h(
      "a.button",
      { href: pageUrl("./", { ...filters, [name]: "" }), title: "Remove this filter" },
      `${name}: ${filters[name]} ✕`,
    );
  return h(
    "div.controls",
    { role: "search" },
    h("input", {
      type: "search",
      name: "q",
      "aria-label": "Search",
      placeholder: "Search names, versions and reasons  ( / )",
      autocomplete: "off",
    }),
    h(
      "span.choices",
      {},
      Object.entries(SHOW_OPTIONS).map(([show, label]) =>
        h(
          "a",
          {
            href: pageUrl("./", { ...filters, show }),
            "aria-current": (filters.show ?? "") === show && "true",
          },
          label,
        ),
      ),
    ),
    chip("state"),
    chip("source"),
  );
}

/** @param {Replies["Overview"]} fleet @param {Record<string, string>} filters @param {number} now */
function pools(fleet, filters, now) {
  if (fleet.sources.count === 0) return noSources();
  if (fleet.matches === 0 && Object.keys(filters).length === 0) {
    return emptyState(
      "No pools yet",
      "The collectors have found none. ",
      h("a", { href: "sources" }, "Check their coverage"),
      ".",
    );
  }
  if (fleet.matches === 0)
    return emptyState("Nothing matches", h("a", { href: "./" }, "Clear the search and filters"));
  /** @param {number} page @param {string} label */
  const pageLink = (page, label) =>
    page >= 1 &&
    page <= fleet.pages &&
    h("a.button", { href: pageUrl("./", { ...filters, page }) }, label);
  return h(
    "section",
    {},
    h(
      "div.card",
      {},
      table(
        "pools",
        ["State", "Pool", "Up to date", "Version", "Why"],
        fleet.pools.map((pool) => [
          badge(pool.state),
          poolName(pool.object),
          [progress(pool), timeLeft(pool, now) && h("small.line", {}, timeLeft(pool, now))],
          formatVersions(pool)
            .split(/(?<=,) | (?=→)/)
            .flatMap((part) => [h("span.nowrap", {}, part), " "]),
          causes(pool, now),
        ]),
      ),
    ),
    h(
      "nav.pager",
      { "aria-label": "More" },
      h(
        "small",
        {},
        `${pluralize(fleet.matches, "result")}, most urgent first`,
        fleet.pages > 1 && `; page ${fleet.page} of ${fleet.pages}`,
      ),
      pageLink(fleet.page - 1, "Previous"),
      pageLink(fleet.page + 1, "Next"),
    ),
  );
}

/** @param {Replies["Overview"]["sources"]} all @param {number} now */
function sources(all, now) {
  return (
    all.count > 0 &&
    h(
      "section",
      {},
      h(
        "h2",
        {},
        h("a", { href: "sources" }, pluralize(all.count, "source")),
        all.silent > 0 ? `, ${all.silent} silent` : ", all fresh",
      ),
      h(
        "ul.sources",
        {},
        all.first.map((source) =>
          h(
            "li.card",
            {},
            h("a", { href: pageUrl("./", { source: source.name }) }, source.name),
            freshness(source, now),
          ),
        ),
      ),
    )
  );
}

/** @type {View} */
export async function fleetPage(query) {
  const fleet = await fetchData("Overview", query);
  const now = Date.parse(fleet.time);
  const filters = Object.fromEntries([...query].filter(([name]) => name !== "page"));
  const { count: all, silent } = fleet.sources;
  return {
    title: "Fleet",
    content: [
      h(
        "div.heading",
        {},
        h("h1", {}, "Fleet"),
        all > 0 &&
          h(
            "a",
            { href: "sources" },
            silent > 0
              ? badge("UNKNOWN", `${silent} of ${pluralize(all, "source")} silent`)
              : badge("READY", `${pluralize(all, "source")} fresh`),
          ),
      ),
      totals(fleet, filters),
      controls(filters),
      pools(fleet, filters, now),
      sources(fleet.sources, now),
    ],
  };
}
