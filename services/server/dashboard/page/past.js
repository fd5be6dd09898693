// Times in the URL, and the controls that take a page to the past.

import { InputError } from "./api.js";
import { currentUrlWith, h } from "./dom.js";
import { formatDateTime, formatZone } from "./format.js";

// A "+" that was typed into a URL arrives as a space.
const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[-+ ]\d\d:\d\d)?)?$/;

/** RFC 3339 in UTC. @param {number | Date} time */
export const toTimestamp = (time) => new Date(time).toISOString().replace(".000Z", "Z");

/** The value of a `datetime-local` field. @param {number | string | Date} time */
export function toLocalTime(time) {
  const date = new Date(time);
  return new Date(date.getTime() - date.getTimezoneOffset() * 60e3).toISOString().slice(0, 19);
}

/** Turns a date or a time into a timestamp. One that has no zone is in the browser's.
 * @param {string} text */
export function parseTime(text) {
  const [, date = "", time = "00:00", zone = ""] = TIME.exec(text.trim().toUpperCase()) ?? [];
  const parsed = Date.parse(`${date}T${time}${zone.replace(" ", "+")}`);
  // Date.parse() takes 30 February to be a day in March.
  if (!(parsed >= 0) || !new Date(date).toJSON()?.startsWith(date))
    throw new InputError(`"${text}" is not a time. Write one like 2026-11-30 or 2026-11-30 14:05`);
  return toTimestamp(parsed);
}

/** A field for the URL's `at`. @param {string | undefined} at */
export function timeField(at) {
  const time = at ?? Math.floor(Date.now() / 60e3) * 60e3;
  return h(
    "form.fields",
    // The rollout to show follows from the time.
    { "data-key": "time", "data-clears": "rollout after" },
    h(
      "label",
      {},
      "As of",
      h("input", {
        type: "datetime-local",
        name: "at",
        step: "1",
        required: "",
        min: "1970-01-02T00:00",
        max: "9999-01-01T00:00",
        value: toLocalTime(time),
      }),
      formatZone(time),
    ),
    h("button", {}, "Show"),
  );
}

/** Says that the page shows the past, if `at` is set.
 * @param {string} subject @param {string | undefined} at */
export const pastNotice = (subject, at) =>
  at &&
  h(
    "p.callout.info.past",
    { "data-key": "past" },
    `${subject} as of ${formatDateTime(at, true)}. `,
    h("a", { href: currentUrlWith({ at: "" }), "data-reveals": "view" }, "Back to now"),
  );

/** For a page that cannot show the time that its URL asks for. @param {string} at */
export const presentOnlyNotice = (at) =>
  h(
    "p.callout.info",
    { "data-key": "present" },
    "This page has no view of a past moment. ",
    h("a", { href: `upgrade?at=${at}` }, `See the clusters as of ${formatDateTime(at, true)}`),
    ", or choose a time on a pool's page.",
  );

/** Lets a timeline choose the moment to show: by a click on it, or by Enter on one of its bars.
 * @param {HTMLElement} view @param {(changes: Record<string, string>) => void} show */
export function enableTimePicking(view, show) {
  /** @param {Event} event @param {(track: DOMRect, target: Element) => number} position */
  function pick({ target }, position) {
    if (!(target instanceof Element)) return;
    const track = target.closest("[data-rollout] .track");
    const chart = target.closest("[data-rollout]");
    if (!track || !(chart instanceof HTMLElement)) return;
    const { rollout = "", start, length } = chart.dataset;
    const box = track.getBoundingClientRect();
    const share = Math.min(1, Math.max(0, (position(box, target) - box.left) / box.width));
    show({ rollout, at: toTimestamp(Number(start) + share * Number(length)) });
  }
  view.addEventListener("click", (event) => {
    // A tap on a bar reads it, so a finger picks only on the axis.
    const isTap = event instanceof PointerEvent && event.pointerType === "touch";
    if (!isTap || (event.target instanceof Element && event.target.closest(".axis")))
      pick(event, () => event.clientX);
  });
  view.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    pick(event, (track, bar) => {
      const { left, width } = /** @type {HTMLElement} */ (bar).style;
      return track.left + (track.width * (parseFloat(left) + parseFloat(width) / 2)) / 100;
    });
  });
}
