// The fleet page: what needs attention, first.

/** @import {Replies, State, Verdict} from "./api.js" */
/** @import {View} from "./main.js" */

import { ask } from "./api.js";
import { address, h } from "./dom.js";
import {
  SIGNS,
  age,
  badge,
  empty,
  freshness,
  noSources,
  poolName,
  progress,
  table,
} from "./parts.js";
import { count, roughly, timeLeft, versions } from "./words.js";

const SHOWN = { "": "All pools", lagging: "Lagging pools", clusters: "Clusters" };

/** @param {Verdict} verdict @param {number} now */
function why(verdict, now) {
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
        h("small.whole", {}, age(blocker, now)),
      ),
    slow && h("span.tag", {}, "slow machine"),
    lag &&
      h(
        "span.tag",
        {},
        `lagging for ${lag.atLeast ? "at least " : ""}${roughly(now - Date.parse(lag.since))}`,
      ),
    lag?.blocksControlPlane && h("span.tag", {}, "skew at its limit"),
  ];
}

/** @param {Replies["Overview"]} fleet @param {Record<string, string>} filters */
function totals(fleet, filters) {
  return h(
    "nav.totals",
    { "aria-label": "Pools by state" },
    /** @type {State[]} */ (Object.keys(SIGNS)).map((state) => {
      const chosen = filters.state === state;
      const total = fleet.totals[state] ?? 0;
      return h(
        total > 0 ? "a.total" : "a.total.none",
        {
          href: address("./", { ...filters, state: chosen ? "" : state }),
          "data-state": state,
          "aria-current": chosen && "true",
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
      { href: address("./", { ...filters, [name]: "" }), title: "Remove this filter" },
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
      Object.entries(SHOWN).map(([show, label]) =>
        h(
          "a",
          {
            href: address("./", { ...filters, show }),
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
    return empty(
      "No pools yet",
      "The collectors have found none. ",
      h("a", { href: "sources" }, "See what they can read"),
      ".",
    );
  }
  if (fleet.matches === 0)
    return empty("Nothing matches", h("a", { href: "./" }, "Clear the search and filters"));
  /** @param {number} page @param {string} label */
  const turn = (page, label) =>
    page >= 1 &&
    page <= fleet.pages &&
    h("a.button", { href: address("./", { ...filters, page }) }, label);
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
          versions(pool)
            .split(/(?<=,) | (?=→)/)
            .flatMap((part) => [h("span.whole", {}, part), " "]),
          why(pool, now),
        ]),
      ),
    ),
    h(
      "nav.pager",
      { "aria-label": "More" },
      h(
        "small",
        {},
        `${count(fleet.matches, "result")}, most pressing first`,
        fleet.pages > 1 && `; page ${fleet.page} of ${fleet.pages}`,
      ),
      turn(fleet.page - 1, "Previous"),
      turn(fleet.page + 1, "Next"),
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
        h("a", { href: "sources" }, count(all.count, "source")),
        all.silent > 0 ? `, ${all.silent} silent` : ", all fresh",
      ),
      h(
        "ul.sources",
        {},
        all.first.map((source) =>
          h(
            "li.card",
            {},
            h("a", { href: address("./", { source: source.name }) }, source.name),
            freshness(source, now),
          ),
        ),
      ),
    )
  );
}

/** @type {View} */
export async function fleetPage(query) {
  const fleet = await ask("Overview", query);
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
              ? badge("UNKNOWN", `${silent} of ${count(all, "source")} silent`)
              : badge("READY", `${count(all, "source")} fresh`),
          ),
      ),
      totals(fleet, filters),
      controls(filters),
      pools(fleet, filters, now),
      sources(fleet.sources, now),
    ],
  };
}
