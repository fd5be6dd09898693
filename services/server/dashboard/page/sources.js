// The sources page, which shows each source's freshness and coverage.

/** @import {Source} from "./api.js" */
/** @import {View} from "./main.js" */

import { fetchData } from "./api.js";
import { freshness, labelList, noSources, pager, table } from "./components.js";
import { h, pageUrl } from "./dom.js";
import { formatDuration, formatEnum, pluralize } from "./format.js";

/** @param {Source} source */
function coverageSummary({ coverage, recorded }) {
  if (!coverage.discovered) return coverage.problem || "not listed yet";
  const watched = coverage.scopes.filter((entry) => entry.status === "WATCHING");
  const notWatched = coverage.scopes.filter(
    (entry) => !["WATCHING", "NOT_INSTALLED"].includes(entry.status),
  );
  return [
    `${pluralize(watched.length, "kind")} ${recorded ? "from a file" : "watched"}`,
    ...notWatched.map((entry) =>
      h(
        "small.line.alarm",
        {},
        `${entry.scope.kind}: ${entry.problem || formatEnum(entry.status)}`,
      ),
    ),
  ];
}

/** @param {Source} source */
function linkSummary({ name, links }) {
  const used = links.filter((link) => ["MANUAL", "AUTOMATIC"].includes(link.status));
  const own = used.find((link) => link.nodesSource === name);
  const unused = links.length - used.length;
  return [
    own ? `${own.cluster.kind.toLowerCase()}/${own.cluster.name}` : "",
    !own && used.length > 0 ? pluralize(used.length, "cluster") : "",
    unused > 0 ? h("small.line", {}, `${unused} suggested; see rollcall sources`) : "",
  ];
}

/** @type {View} */
export async function sourcesPage(query) {
  const list = await fetchData("ListSources", { pageToken: query.get("after") ?? "" });
  const now = Date.parse(list.time);
  /** @param {Source} source */
  const row = (source) => [
    [
      h("a", { href: pageUrl("./", { source: source.name }) }, source.name),
      h("div", {}, labelList(source.labels)),
    ],
    freshness(source, now),
    source.connected ? "connected" : "none",
    source.lastConfirmed
      ? `${formatDuration(now - Date.parse(source.lastConfirmed))} ago`
      : "never",
    source.clusters,
    source.distinctPools,
    source.machines,
    source.gaps,
    linkSummary(source),
    coverageSummary(source),
  ];
  const headings = [
    "Source",
    "Freshness",
    "Collector",
    "Last confirmed",
    "Clusters",
    "Pools",
    "Machines",
    "Gaps",
    "Linked to",
    "Coverage",
  ];
  return {
    title: "Sources",
    content: [
      h("div.heading", {}, h("h1", {}, "Sources")),
      list.sources.length > 0
        ? h(
            "div.card",
            {},
            table(
              "sourcelist",
              headings,
              list.sources.map(row),
              list.sources.map((source) => source.name),
            ),
          )
        : noSources(),
      pager("sources", query, list.nextPageToken),
    ],
  };
}
