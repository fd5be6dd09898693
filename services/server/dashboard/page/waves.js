// The groups on the Upgrade page: a bar and a soak for each, and a tile for each cluster.

/** @import {Cluster, Group, Progress} from "./api.js" */

import {
  ALL_PROGRESS,
  PROGRESS,
  clusterPlace,
  formatProgress,
  formatSoakStart,
  newestFirst,
} from "./cluster_format.js";
import { keyOf, sign } from "./components.js";
import { h } from "./dom.js";
import { formatEnum, formatSince, localizeTimes, pluralize } from "./format.js";

const MAX_TILES = 24;
/** @type {Progress[]} */
const WORST_FIRST = ["STUCK", "UNKNOWN", "ROLLING", "NOT_STARTED", "DONE"];

/** @typedef {{count: number, text: string, attributes: Record<string, string>}} Part */

/** @param {Group} group @returns {Part[]} */
const progressParts = (group) =>
  ALL_PROGRESS.map((progress) => ({
    count: group[PROGRESS[progress].count],
    text: formatEnum(progress),
    attributes: { "data-state": PROGRESS[progress].state },
  }));

/** @param {Group} group @param {string[]} versions The fleet's, newest first. @returns {Part[]} */
function versionParts(group, versions) {
  const parts = versions.map((version, age) => ({
    count: group.versions[version] ?? 0,
    text: `on ${version}`,
    attributes: { "data-age": String(Math.min(age, 3)) },
  }));
  const count = parts.reduce((rest, part) => rest - part.count, group.total);
  return [...parts, { count, text: "of unknown version", attributes: { "data-state": "UNKNOWN" } }];
}

/** @param {Part[]} all */
function stackedBar(all) {
  const parts = all.filter((part) => part.count > 0);
  /** @param {Part} part */
  const segment = ({ count, attributes }) => {
    const element = h("span.segment", attributes);
    element.style.flexGrow = String(count);
    return element;
  };
  return h(
    "div",
    {},
    h("div.stack", { "aria-hidden": "true" }, parts.map(segment)),
    h(
      "ul.legend",
      {},
      parts.map(({ count, text, attributes }) =>
        h("li", {}, h("span.segment", attributes), `${count.toLocaleString("en")} ${text}`),
      ),
    ),
  );
}

/** @param {Cluster} cluster @param {string} href */
function tile(cluster, href) {
  const {
    verdict: { object },
    progress,
    cause,
    oldestVersion,
  } = cluster;
  const { state } = PROGRESS[progress];
  const title = [object.name, clusterPlace(cluster), localizeTimes(cause)]
    .filter(Boolean)
    .join("\n");
  return h(
    "li",
    { "data-key": keyOf(object) },
    h(
      "a.tile",
      { href, title, "data-state": state },
      sign(state),
      h("b", {}, object.name),
      " ",
      h("small", {}, [formatProgress(progress), oldestVersion].filter(Boolean).join(" · ")),
    ),
  );
}

/** @param {Group} group @param {number} now */
function soak({ soak, total, done }, now) {
  if (soak)
    return h(
      "p.soak",
      {},
      h("strong", {}, `Ready for ${formatSince(soak.since, now)}`),
      " ",
      h("small.line", {}, formatSoakStart(soak)),
    );
  return h(
    "p.soak.aside",
    {},
    done < total && `No soak yet: ${pluralize(total - done, "cluster")} to go`,
  );
}

/** @param {Group} group @param {string} label */
const nameOf = (group, label) => group.value || (label ? `No ${label} label` : "All clusters");

/** The cluster's value for `label`, which names its group. @param {Cluster} cluster @param {string} label */
export const groupOf = ({ labels }, label) => (Object.hasOwn(labels, label) ? labels[label] : "");

/** Without a version to reach, the bars show which versions the clusters run.
 * @param {Group[]} groups @param {string} label @param {boolean} hasVersion @param {number} now */
export function waveBars(groups, label, hasVersion, now) {
  const versions = [...new Set(groups.flatMap((group) => Object.keys(group.versions)))]
    .filter(Boolean)
    .sort(newestFirst);
  return h(
    "ul.card.waves",
    { "data-key": "waves", "aria-label": "Groups" },
    groups.map((group) =>
      h(
        "li",
        { "data-key": group.value },
        h(
          "div",
          {},
          h("strong", {}, nameOf(group, label)),
          " ",
          h(
            "small.line",
            {},
            hasVersion
              ? `${group.done.toLocaleString("en")} of ${group.total.toLocaleString("en")} done`
              : pluralize(group.total, "cluster"),
          ),
        ),
        stackedBar(hasVersion ? progressParts(group) : versionParts(group, versions)),
        soak(group, now),
      ),
    ),
  );
}

/**
 * @param {Group[]} groups @param {string} label @param {Cluster[]} clusters
 * @param {(cluster: Cluster) => string} urlOf
 * @param {string} allTilesUrl Empty to show every tile.
 */
export function waveGrids(groups, label, clusters, urlOf, allTilesUrl) {
  /** @type {Map<string, Cluster[]>} */
  const members = new Map(groups.map((group) => [group.value, []]));
  for (const progress of WORST_FIRST) {
    for (const cluster of clusters.filter((cluster) => cluster.progress === progress))
      members.get(groupOf(cluster, label))?.push(cluster);
  }
  return groups.map((group) => {
    const all = members.get(group.value) ?? [];
    const shown = allTilesUrl ? all.slice(0, MAX_TILES) : all;
    const name = nameOf(group, label);
    return (
      all.length > 0 &&
      h(
        "section",
        { "data-key": `group ${group.value}`, "aria-label": name },
        h("h2", {}, name),
        h(
          "ul.tiles",
          {},
          shown.map((cluster) => tile(cluster, urlOf(cluster))),
        ),
        shown.length < all.length &&
          h(
            "p.aside.more",
            {},
            `Showing ${shown.length} of ${all.length.toLocaleString("en")}, the worst first. `,
            h("a", { href: allTilesUrl }, "Show all"),
          ),
      )
    );
  });
}
