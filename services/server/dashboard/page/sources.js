// The sources page: who reports, and what each cannot see.

/** @import {Source} from "./api.js" */
/** @import {View} from "./main.js" */

import { ask } from "./api.js";
import { address, h } from "./dom.js";
import { freshness, noSources, onward, table } from "./parts.js";
import { count, plain, roughly } from "./words.js";

/** @param {Source} source */
function sight({ coverage, recorded }) {
  if (!coverage.discovered) return coverage.problem || "not listed yet";
  const watched = coverage.scopes.filter((entry) => entry.status === "WATCHING");
  const troubled = coverage.scopes.filter(
    (entry) => !["WATCHING", "NOT_INSTALLED"].includes(entry.status),
  );
  return [
    `${count(watched.length, "kind")} ${recorded ? "from a file" : "watched"}`,
    ...troubled.map((entry) =>
      h("small.line.alarm", {}, `${entry.scope.kind}: ${entry.problem || plain(entry.status)}`),
    ),
  ];
}

/** @type {View} */
export async function sourcesPage(query) {
  const list = await ask("ListSources", { pageToken: query.get("after") ?? "" });
  const now = Date.parse(list.time);
  /** @param {Source} source */
  const row = (source) => [
    h("a", { href: address("./", { source: source.name }) }, source.name),
    freshness(source, now),
    source.connected ? "connected" : "none",
    source.lastConfirmed ? `${roughly(now - Date.parse(source.lastConfirmed))} ago` : "never",
    source.pools,
    source.machines,
    source.gaps,
    sight(source),
  ];
  const headings = [
    "Source",
    "Freshness",
    "Collector",
    "Last confirmed",
    "Pools",
    "Machines",
    "Gaps",
    "Sees",
  ];
  return {
    title: "Sources",
    content: [
      h("div.heading", {}, h("h1", {}, "Sources")),
      list.sources.length > 0
        ? h("div.card", {}, table("sourcelist", headings, list.sources.map(row)))
        : noSources(),
      onward("sources", query, list.nextPageToken),
    ],
  };
}
