// The Reports page, which sums up the rollouts, waits and lag of a period.

/** @import {Replies} from "./api.js" */
/** @import {View} from "./main.js" */

import { HttpError, InputError, fetchData } from "./api.js";
import { LastValueCache } from "./cache.js";
import { summaryCommand } from "./commands.js";
import { emptyState } from "./components.js";
import { h, pageUrl } from "./dom.js";
import { capitalize, formatDateTime, localizeTimes } from "./format.js";
import { parseTime, toLocalTime, toTimestamp } from "./past.js";
import { omissionList, summarySections } from "./report_sections.js";
import { ROLLOUTS_PER_PAGE, rolloutList } from "./rollouts.js";

const DEFAULT_DAYS = "30";
const MAX_DAYS = 3650;

/** @typedef {Record<string, string>} Filters */

/** Saves a second report when the reader pages through the rollouts, or comes back from one.
 * @type {LastValueCache<Replies["GetReport"]>} */
export const reportCache = new LastValueCache(5 * 60e3);

/** @param {Date | string} time */
const toLocalDate = (time) => toLocalTime(time).slice(0, 10);

/** `days` counts today, so that the period begins at a midnight. @param {Filters} filters */
function periodOf({ since, until, days = DEFAULT_DAYS }) {
  const end = until && parseTime(until);
  if (!/^[1-9]\d*$/.test(days) || Number(days) > MAX_DAYS)
    throw new InputError(`"${days}" is not a number of days from 1 to ${MAX_DAYS}`);
  const last = new Date(end ? Date.parse(end) - 1 : Date.now());
  const start = since
    ? parseTime(since)
    : toTimestamp(new Date(last.getFullYear(), last.getMonth(), last.getDate() + 1 - Number(days)));
  if (end && Date.parse(end) <= Date.parse(start))
    throw new InputError("the period must begin before it ends");
  return { since: start, until: end };
}

/** @param {Filters} filters */
function presets({ source, selector, since, until, days = DEFAULT_DAYS }) {
  const now = new Date();
  /** @param {number} offset */
  const month = (offset) => toLocalDate(new Date(now.getFullYear(), now.getMonth() + offset));
  /** @type {[string, Filters][]} */
  const periods = [
    ["Today", { days: "1" }],
    ["7 days", { days: "7" }],
    ["30 days", { days: "30" }],
    ["90 days", { days: "90" }],
    ["Last month", { since: month(-1), until: month(0) }],
  ];
  const chosen = pageUrl("", since || until ? { since, until } : { days });
  return h(
    "nav.choices",
    { "aria-label": "Period" },
    periods.map(([label, period]) =>
      h(
        "a",
        {
          href: pageUrl("reports", { ...period, source, selector }),
          "aria-current": pageUrl("", period) === chosen && "true",
        },
        label,
      ),
    ),
  );
}

/** @param {Filters} filters @param {{since?: string, until?: string}} period @param {string[]} sources */
function controls(filters, { since, until }, sources) {
  /** @param {string} label @param {string} name @param {string | undefined} time */
  const date = (label, name, time) =>
    h(
      "label",
      {},
      label,
      h("input", {
        type: "date",
        name,
        value: time ? toLocalDate(time) : "",
        max: "9999-01-01",
        required: name === "since" && "",
      }),
    );
  const text = { type: "text", autocomplete: "off", autocapitalize: "none", spellcheck: "false" };
  return [
    h(
      "div.controls",
      { "data-key": "period" },
      presets(filters),
      h(
        "form.fields",
        { "data-clears": "days after" },
        date("From", "since", since),
        date("Before", "until", until),
        h("button", {}, "Show"),
      ),
    ),
    h(
      "div.controls",
      { "data-key": "filters" },
      h("input", {
        ...text,
        name: "source",
        list: "source-names",
        "aria-label": "Source",
        placeholder: "Source or glob, such as prod-*",
      }),
      h(
        "datalist",
        { id: "source-names" },
        sources.map((value) => h("option", { value })),
      ),
      h("input", {
        ...text,
        name: "selector",
        "aria-label": "Label selector",
        placeholder: "Label selector, such as env=prod",
      }),
    ),
  ];
}

/** @param {string} subtitle */
const heading = (subtitle) =>
  h(
    "div.heading",
    {},
    h("div", {}, h("h1", {}, "Reports"), h("p.aside", {}, subtitle)),
    h("button", { type: "button", id: "refresh" }, "Refresh"),
  );

/** @type {View} */
export async function reportsPage(query) {
  const filters = Object.fromEntries([...query].filter(([, value]) => value));
  const { source, selector } = filters;
  /** @type {{since: string, until?: string} | undefined} */
  let period;
  try {
    period = periodOf(filters);
    const request = { ...period, target: { source, selector } };
    const [{ summary, omissions, time }, { sources }, rollouts] = await Promise.all([
      reportCache.get(request, () => fetchData("GetReport", request)),
      fetchData("Overview", new URLSearchParams()),
      // Rollouts cannot be listed by label.
      selector
        ? undefined
        : fetchData("ListRollouts", {
            ...request,
            pageSize: ROLLOUTS_PER_PAGE,
            mostMachines: 1,
            pageToken: filters.after,
          }),
    ]);
    return {
      title: "Reports",
      time,
      content: [
        heading(`From ${formatDateTime(summary.since)} to ${formatDateTime(summary.until)}`),
        ...controls(filters, period, sources.names),
        ...summarySections(summary),
        omissionList(omissions),
        rollouts && rolloutList(rollouts, query, { title: "Rollouts that ran in this period" }),
        h(
          "p.aside",
          { "data-key": "command" },
          "The same as text, Markdown or HTML: ",
          h("code", {}, summaryCommand(request)),
        ),
      ],
    };
  } catch (error) {
    const isMistake =
      error instanceof InputError ||
      (error instanceof HttpError && [400, 403].includes(error.status));
    if (!isMistake) throw error;
    // The controls stay, so that the mistake can be corrected.
    const problem = emptyState(
      "This cannot be shown",
      `${capitalize(localizeTimes(error.message))}. `,
      h("a", { href: "reports" }, "Start again"),
    );
    return {
      title: "Reports",
      content: [heading(""), ...controls(filters, period ?? {}, []), problem],
    };
  }
}
