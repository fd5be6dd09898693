// The Upgrade page, which shows how far each group of clusters is on its way to a version.

/** @import {Cluster, Support} from "./api.js" */
/** @import {View} from "./main.js" */

import { HttpError, fetchClusters } from "./api.js";
import {
  ALL_PROGRESS,
  clusterPlace,
  formatOrigin,
  newestFirst,
  progressBadge,
  supportEnd,
} from "./cluster_format.js";
import {
  age,
  badge,
  chooser,
  clusterUrl,
  emptyState,
  filterChip,
  keyOf,
  table,
  totalLink,
} from "./components.js";
import { h, pageUrl } from "./dom.js";
import { capitalize, formatSince, localizeTimes, pluralize } from "./format.js";
import { pastNotice, timeField } from "./past.js";
import { reachedChart } from "./reached_chart.js";
import { groupOf, waveBars, waveGrids } from "./waves.js";

// A missing parameter gets a default, so these say "none" in the URL.
const ANY_VERSION = "any";
const NO_LABEL = "-";

const MAX_STUCK_LISTED = 8;
const MAX_NAMES_LISTED = 5;
const SUPPORT_WARNING_MS = 90 * 86400e3;

/** @typedef {Record<string, string>} Filters */
/** @typedef {(cluster: Cluster) => string} UrlOf */

/** What the clusters run or ask for, as minor and as patch versions, the newest first.
 * @param {Cluster[]} clusters */
function versionsOf(clusters) {
  /** @type {Set<string>} */
  const found = new Set();
  for (const { desired, controlPlane, release, current } of clusters.flatMap(
    ({ verdict }) => verdict.versions ?? [],
  )) {
    for (const version of [desired, controlPlane, release, ...current]) {
      const [, minor, patch] = /^v?(\d+\.\d+)(\.\d+)?/.exec(version) ?? [];
      if (minor) found.add(minor).add(minor + (patch ?? ""));
    }
  }
  const all = [...found].sort(newestFirst);
  const minors = all.filter((version) => version.split(".").length === 2);
  return {
    choices: [...minors, ...all.filter((version) => !minors.includes(version))],
    // A distribution's own releases, such as OpenShift's 4.20, do not apply to the whole fleet.
    newest: minors.find((version) => version.startsWith("1.")),
  };
}

/** @param {Cluster[]} clusters */
const labelsOf = (clusters) =>
  [...new Set(clusters.flatMap(({ labels }) => Object.keys(labels)))].sort();

/** @param {Cluster[]} clusters @param {Filters} filters */
function controls(clusters, filters) {
  const { choices, newest } = versionsOf(clusters);
  const next = newest ? [`1.${Number(newest.slice(2)) + 1}`] : [];
  /** @param {string} name @param {string} label @param {Parameters<chooser>[3]} options */
  const field = (name, label, options) =>
    h("label", {}, label, chooser(name, label, filters[name], options));
  return h(
    "div.controls",
    { "data-key": "controls" },
    field("version", "Version", [[ANY_VERSION, "Any"], ...next, ...choices]),
    field("by", "Group by", [[NO_LABEL, "Nothing"], ...labelsOf(clusters)]),
    h("input", {
      type: "text",
      name: "selector",
      "aria-label": "Label selector",
      placeholder: "Label selector, such as env=prod",
      autocomplete: "off",
      autocapitalize: "none",
      spellcheck: "false",
    }),
    filterChip("upgrade", filters, "source"),
    filterChip("upgrade", filters, "progress"),
  );
}

/** @param {Cluster[]} clusters @param {Filters} filters */
const totals = (clusters, filters) =>
  h(
    "nav.totals",
    { "aria-label": "Clusters by progress", "data-key": "totals" },
    ALL_PROGRESS.map((progress) => {
      const selected = filters.progress === progress;
      return totalLink(
        clusters.filter((cluster) => cluster.progress === progress).length,
        progressBadge(progress),
        pageUrl("upgrade", { ...filters, progress: selected ? "" : progress }),
        selected,
      );
    }),
  );

/** @param {Cluster[]} clusters @param {Filters} filters @param {UrlOf} urlOf @param {number} now */
function stuck(clusters, filters, urlOf, now) {
  /** @param {Cluster} cluster */
  const since = ({ verdict }) => Date.parse(verdict.stateSince ?? "") || now;
  const all = ["STUCK", "UNKNOWN"].flatMap((progress) =>
    clusters.filter((cluster) => cluster.progress === progress).sort((a, b) => since(a) - since(b)),
  );
  if (all.length === 0) return undefined;
  const listed = filters.all ? all : all.slice(0, MAX_STUCK_LISTED);
  /** @param {Cluster} cluster */
  const row = (cluster) => {
    const { verdict, progress, cause } = cluster;
    const reason = verdict.reasons.find(({ message }) => message.split("\n")[0] === cause);
    const group = groupOf(cluster, filters.by);
    return [
      [
        badge(progress === "UNKNOWN" ? progress : verdict.state),
        progress === "STUCK" &&
          verdict.stateSince &&
          h("small.line", {}, `for ${formatSince(verdict.stateSince, now)}`),
      ],
      h(
        "div.named",
        {},
        h("a", { href: urlOf(cluster) }, verdict.object.name),
        " ",
        h("small", {}, group),
        h("small.line", {}, clusterPlace(cluster)),
      ),
      [
        h(
          "div.cause",
          {},
          localizeTimes(cause),
          " ",
          reason && h("small.nowrap", {}, age(reason, now)),
        ),
        h("small.cause", {}, reason?.message.split("\n")[1]),
      ],
    ];
  };
  return h(
    "section",
    { "data-key": "stuck" },
    h("h2", {}, "Stuck or unknown"),
    h(
      "div.card",
      {},
      table(
        "stuck",
        ["State", "Cluster", "Why"],
        listed.map(row),
        listed.map(({ verdict }) => keyOf(verdict.object)),
      ),
    ),
    listed.length < all.length &&
      h(
        "p.aside.more",
        {},
        `Showing ${listed.length} of ${all.length}, the longest stuck first. `,
        h("a", { href: pageUrl("upgrade", { ...filters, all: 1 }) }, "Show all"),
      ),
  );
}

/** Clusters with the same dates share a row.
 * @param {Cluster[]} clusters @param {Filters} filters @param {UrlOf} urlOf @param {number} now */
function endOfSupport(clusters, filters, urlOf, now) {
  /** @type {Map<string, {support: Support, end: number, members: Cluster[]}>} */
  const byDates = new Map();
  for (const cluster of clusters) {
    const { support } = cluster;
    const end = Date.parse(support?.endTime ?? "");
    if (!support || !(end - now < SUPPORT_WARNING_MS)) continue;
    const key = JSON.stringify(support);
    if (!byDates.get(key)?.members.push(cluster))
      byDates.set(key, { support, end, members: [cluster] });
  }
  const entries = [...byDates].sort(([, a], [, b]) => a.end - b.end);
  const rows = entries.map(([, { support, members }]) => {
    const listed = filters.all ? members : members.slice(0, MAX_NAMES_LISTED);
    return [
      h("strong", {}, support.version),
      supportEnd(support.endTime, now),
      supportEnd(support.extendedEndTime, now),
      formatOrigin(support),
      [
        ...listed.flatMap((cluster, index) => [
          index > 0 && ", ",
          h("a", { href: urlOf(cluster) }, cluster.verdict.object.name),
        ]),
        listed.length < members.length &&
          ` and ${(members.length - listed.length).toLocaleString("en")} more`,
      ],
    ];
  });
  const unknown = clusters.filter(({ support }) => !support?.endTime).length;
  return (
    (rows.length > 0 || unknown > 0) &&
    h(
      "section",
      { "data-key": "support" },
      h("h2", {}, "End of support ", h("small", {}, "past, or within 90 days")),
      rows.length > 0 &&
        h(
          "div.card",
          {},
          table(
            "support",
            ["Version", "Standard support", "Extended support", "According to", "Clusters"],
            rows,
            entries.map(([key]) => key),
          ),
        ),
      unknown > 0 &&
        h("p.aside.more", {}, `The date is unknown for ${pluralize(unknown, "cluster")}.`),
    )
  );
}

/** @param {Filters} filters */
const requestOf = ({ version, by, selector, source, at }) => ({
  version: version === ANY_VERSION ? "" : version,
  groupBy: by === NO_LABEL ? "" : by,
  selector,
  source,
  at,
});

/** The newest version in the fleet, and the label `wave` if it is in use. @param {Filters} given */
async function chooseDefaults(given) {
  const { clusters } = await fetchClusters(requestOf(given));
  const newest = versionsOf(clusters).newest;
  // The choice would stay in the URL, so it waits until a version is known.
  if (!newest && !given.version) return undefined;
  return {
    version: given.version ?? newest ?? "",
    by: given.by ?? (labelsOf(clusters).includes("wave") ? "wave" : NO_LABEL),
  };
}

/** @param {Filters} filters @param {Cluster[]} clusters @param {string} subtitle */
const header = (filters, clusters, subtitle = "") => [
  h(
    "div.heading",
    {},
    h(
      "div",
      {},
      h("h1", {}, requestOf(filters).version ? `Upgrade to ${filters.version}` : "Upgrade"),
      h("p.aside", {}, subtitle),
    ),
    timeField(filters.at),
  ),
  controls(clusters, filters),
  pastNotice("The clusters", filters.at),
];

/** @param {{message: string}[]} reasons */
const incompleteNotice = (reasons) =>
  reasons.length > 0 &&
  h(
    "p.callout",
    { "data-key": "incomplete" },
    `Some clusters may be missing: ${reasons[0].message.split("\n")[0]}`,
    reasons.length > 1 && `, and ${pluralize(reasons.length - 1, "more problem")}`,
    ". ",
    h("a", { href: "sources" }, "Check the sources"),
  );

/** @param {Filters} filters */
async function content(filters) {
  const request = requestOf(filters);
  const { clusters, groups, time, reasons } = await fetchClusters(request);
  if (clusters.length === 0 && reasons.length > 0)
    return [...header(filters, []), incompleteNotice(reasons)];
  if (clusters.length === 0) {
    return filters.selector || filters.source
      ? [
          ...header(filters, []),
          emptyState(
            "No cluster matches",
            h(
              "a",
              { href: pageUrl("upgrade", { ...filters, selector: "", source: "" }) },
              "Clear the filters",
            ),
          ),
        ]
      : [
          h("h1", {}, "Upgrade"),
          emptyState(
            "No clusters yet",
            "The collectors within your access scope have found none. ",
            h("a", { href: "sources" }, "Check the sources"),
            ".",
          ),
        ];
  }
  const now = Date.parse(time);
  /** @type {UrlOf} */
  const urlOf = ({ verdict }) =>
    clusterUrl(verdict.object, { version: request.version, at: filters.at });
  const chosen = clusters.filter(
    ({ progress }) => !filters.progress || progress === filters.progress,
  );
  const done = clusters.filter(({ progress }) => progress === "DONE").length.toLocaleString("en");
  const label = request.groupBy ?? "";
  const total = pluralize(clusters.length, "cluster");
  return [
    ...header(
      filters,
      clusters,
      request.version
        ? `${done} of ${total} done`
        : `${total}, by the oldest version that each runs. Done means rolled out, on any version.`,
    ),
    incompleteNotice(reasons),
    totals(clusters, filters),
    waveBars(groups, label, Boolean(request.version), now),
    stuck(chosen, filters, urlOf, now),
    ...waveGrids(
      groups,
      label,
      chosen,
      urlOf,
      filters.all ? "" : pageUrl("upgrade", { ...filters, all: 1 }),
    ),
    request.version && reachedChart(clusters, request.version, now),
    endOfSupport(chosen, filters, urlOf, now),
  ];
}

/** @type {View} */
export async function upgradePage(query) {
  const given = Object.fromEntries([...query].filter(([, value]) => value));
  try {
    const defaults = given.version && given.by ? undefined : await chooseDefaults(given);
    return { title: "Upgrade", defaults, content: await content({ ...given, ...defaults }) };
  } catch (error) {
    if (!(error instanceof HttpError) || error.status !== 400) throw error;
    // The controls stay, so that the mistake can be corrected.
    const problem = emptyState(
      "This cannot be shown",
      `${capitalize(localizeTimes(error.message))}. `,
      h("a", { href: "upgrade" }, "Start again"),
    );
    return { title: "Upgrade", content: [...header(given, []), problem] };
  }
}
