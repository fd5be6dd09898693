// The fleet page, which lists the most urgent pools first.

/** @import {Replies, State} from "./api.js" */
/** @import {View} from "./main.js" */

import { fetchData } from "./api.js";
import {
  STATE_ICONS,
  badge,
  chooser,
  emptyState,
  filterChip,
  freshness,
  noSources,
  totalLink,
} from "./components.js";
import { h, pageUrl } from "./dom.js";
import { pluralize } from "./format.js";
import { poolTable } from "./pool_table.js";

const SHOW_OPTIONS = { "": "All pools", lagging: "Lagging pools", clusters: "Clusters" };

/** @param {Replies["Overview"]} fleet @param {Record<string, string>} filters */
function totals(fleet, filters) {
  return h(
    "nav.totals",
    { "aria-label": "Pools by state" },
    /** @type {State[]} */ (Object.keys(STATE_ICONS)).map((state) => {
      const selected = filters.state === state;
      return totalLink(
        fleet.totals[state] ?? 0,
        badge(state),
        pageUrl("./", { ...filters, state: selected ? "" : state }),
        selected,
      );
    }),
  );
}

/** @param {Record<string, string>} filters @param {string[]} sourceNames */
function controls(filters, sourceNames) {
  return h(
    "div.controls",
    { role: "search" },
    h("input", {
      type: "search",
      name: "q",
      "aria-label": "Search",
      placeholder: "Search pools and machines  ( / )",
      autocomplete: "off",
    }),
    chooser("source", "Source", filters.source, [["", "All sources"], ...sourceNames]),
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
    filterChip("./", filters, "state"),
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
    h("a.button", { href: pageUrl("./", { ...filters, page }), "data-reveals": "view" }, label);
  return h(
    "section",
    {},
    poolTable(fleet.pools, now),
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

/** @param {Replies["Overview"]["sources"]} all @param {Record<string, string>} filters @param {number} now */
function sources(all, filters, now) {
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
            { "data-key": source.name },
            h("a", { href: pageUrl("./", { ...filters, source: source.name }) }, source.name),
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
      controls(filters, fleet.sources.names),
      pools(fleet, filters, now),
      sources(fleet.sources, filters, now),
    ],
  };
}
