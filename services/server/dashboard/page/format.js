// Formats values for display. Times are milliseconds since 1970, and are shown in the browser's zone.

/** @import {Rollout, TimeRange, Verdict} from "./api.js" */

/** Turns "TEMPLATE_CHANGE" into "template change". @param {string} name */
export const formatEnum = (name) => name.toLowerCase().replaceAll("_", " ");

/** @param {string} text */
export const capitalize = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** @param {number} number @param {string} noun */
export const pluralize = (number, noun) =>
  `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

/** @param {TimeRange} range */
export const durationOf = (range) => Date.parse(range.endTime) - Date.parse(range.startTime);

/** Parses a protobuf Duration, such as "1.5s". @param {string | undefined} duration */
export const millisecondsOf = (duration) => 1000 * parseFloat(duration ?? "0");

/** @param {number} milliseconds */
export function formatDuration(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  const hours = Math.floor(minutes / 60);
  if (seconds < 120) return `${seconds} s`;
  if (hours < 1) return `${minutes} min`;
  if (hours < 48) return minutes % 60 ? `${hours} h ${minutes % 60} min` : `${hours} h`;
  return `${Math.floor(hours / 24)} days`;
}

/** @param {number | string} time @param {boolean} seconds */
export function formatTime(time, seconds = false) {
  return new Date(time).toLocaleTimeString("en-GB", { timeStyle: seconds ? "medium" : "short" });
}

/** @param {number | string} time @param {boolean} withYear Even if it is this year. */
export function formatDate(time, withYear = false) {
  const date = new Date(time);
  const year = withYear || date.getFullYear() !== new Date().getFullYear() ? "numeric" : undefined;
  return date.toLocaleDateString("en-GB", { day: "numeric", month: "short", year });
}

const ZONE_FORMAT = new Intl.DateTimeFormat("en-GB", { timeZoneName: "short" });

/** The browser's time zone at that time, such as "CET" or "GMT+9". @param {number | string} time */
export const formatZone = (time) =>
  ZONE_FORMAT.formatToParts(new Date(time).getTime() || 0).find(
    (part) => part.type === "timeZoneName",
  )?.value;

/** @param {number | string} time @param {boolean} seconds */
export const formatDateTime = (time, seconds = false) =>
  `${formatDate(time)}, ${formatTime(time, seconds)} ${formatZone(time)}`;

/** Rewrites the UTC times in one of the service's sentences, so that a page has one zone.
 * @param {string} text */
export const localizeTimes = (text) =>
  text.replace(/\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ/g, (time) =>
    Number.isNaN(Date.parse(time)) ? time : formatDateTime(time),
  );

/** @param {string} time @param {number} now */
export const formatSince = (time, now) => formatDuration(now - Date.parse(time));

/** @param {Verdict} verdict @param {number} now */
export function timeLeft({ estimatedFinish }, now) {
  const maxLeft = estimatedFinish ? Date.parse(estimatedFinish.latest) - now : 0;
  if (!estimatedFinish || maxLeft <= 0) return "";
  const [step, size, unit] =
    maxLeft > 3 * 3600e3 ? [1, 3600e3, "h"] : maxLeft > 90e3 ? [1, 60e3, "min"] : [5, 1e3, "s"];
  const low = Math.floor((Date.parse(estimatedFinish.earliest) - now) / size / step) * step;
  const high = Math.ceil(maxLeft / size / step) * step;
  return low > 0 ? `${low} to ${high} ${unit} left` : `up to ${high} ${unit} left`;
}

/** @param {string} from @param {string} to */
export const formatTransition = (from, to) => (from && from !== to ? `${from} → ${to || "?"}` : to);

/** @param {Verdict} verdict */
export function formatVersions({ versions }) {
  const { desired = "", current = [] } = versions ?? {};
  /** @param {string} version */
  const bare = (version) => version.replace(/^v/, "");
  const others = current.filter((version) => bare(version) !== bare(desired)).join(", ");
  return desired ? formatTransition(others, desired) : others;
}

/** @param {Rollout} rollout */
export function formatChange(rollout) {
  const sizes = formatTransition(String(rollout.fromSize), String(rollout.toSize));
  const parts = [
    formatTransition(rollout.fromVersion, rollout.toVersion),
    sizes !== "0" && `size ${sizes}`,
  ];
  return parts.filter(Boolean).join(", ");
}
