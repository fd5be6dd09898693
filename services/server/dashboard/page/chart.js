// A chart with rows of bars on a shared time axis.

/** @import {TimeRange} from "./api.js" */
/** @import {Child} from "./dom.js" */

import { h } from "./dom.js";
import {
  durationOf,
  formatDate,
  formatDateTime,
  formatDuration,
  formatTime,
  formatZone,
} from "./format.js";

const DAY = 86400e3;
const TICK_STEPS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200,
]
  .map((seconds) => seconds * 1000)
  .concat([1, 2, 7, 14, 28, 91, 364].map((days) => days * DAY));
const MAX_TICKS = 8;

export class Chart {
  /** @param {TimeRange} range */
  constructor(range) {
    this.start = Date.parse(range.startTime);
    this.length = Math.max(1, durationOf(range));
  }

  /** How far along the axis a time is. @param {number} time */
  percent(time) {
    return Math.min(100, Math.max(0, (100 * (time - this.start)) / this.length));
  }

  /** Positions `element` on the time axis. @param {HTMLElement} element @param {number} time */
  at(element, time) {
    element.style.left = `${this.percent(time).toFixed(2)}%`;
    return element;
  }

  /**
   * A bar shows `label` if it fits. `detail` is always available as a tooltip, on focus, and to
   * screen readers.
   * @param {string} kind @param {TimeRange} span @param {string} label @param {string} detail
   * @param {string} cause
   */
  bar(kind, span, label, detail = label, cause = "") {
    const [start, end] = [Date.parse(span.startTime), Date.parse(span.endTime)];
    const title = `${detail}: ${formatDuration(end - start)}, from ${formatDateTime(start, true)}${cause && `; ${cause}`}`;
    const bar = h(
      "span.bar",
      { "data-kind": kind, title, role: "img", "aria-label": title, tabindex: "-1" },
      h("span", {}, label),
    );
    bar.style.width = `${(this.percent(end) - this.percent(start)).toFixed(2)}%`;
    return this.at(bar, start);
  }

  /** @param {Child} name @param {Child} bars @param {Child} note */
  row(name, bars, note = "") {
    return h(
      "div.row",
      {},
      h("div.name", {}, name),
      h("div.track", {}, bars),
      h("div.note", {}, note),
    );
  }

  /** Ticks fall on round local times. */
  axis() {
    const step = TICK_STEPS.find((size) => this.length / size <= MAX_TICKS) ?? this.length;
    const shift = -new Date(this.start).getTimezoneOffset() * 60e3;
    const ticks = [];
    for (
      let time = Math.ceil((this.start + shift) / step) * step - shift;
      time <= this.start + this.length;
      time += step
    ) {
      const isMidnight = (time + shift) % DAY === 0;
      ticks.push(
        this.at(
          h("span.tick", {}, isMidnight ? formatDate(time) : formatTime(time, step < 60e3)),
          time,
        ),
      );
    }
    return h(
      "div.row.axis",
      { "aria-hidden": "true" },
      h("div.name", {}),
      h("div.track", {}, ticks),
      h("div.note", {}, h("small", {}, formatZone(this.start))),
    );
  }
}

/** @param {string} label @param {...Child} rows */
export const chartFrame = (label, ...rows) =>
  h("div.chart", { tabindex: "0", role: "group", "aria-label": label }, ...rows);

/** @param {[kind: string, label: string][]} entries */
export function legend(entries) {
  return h(
    "ul.legend",
    {},
    entries.map(([kind, label]) => h("li", {}, h("span.bar", { "data-kind": kind }), label)),
  );
}
