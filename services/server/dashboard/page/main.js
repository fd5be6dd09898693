// Renders the view for the current URL, and refreshes it periodically.

/**
 * A view may return `defaults`, which are the parameters that it chose because the URL lacked them,
 * and `time`, if its data is not from now.
 * @typedef {(query: URLSearchParams) => Promise<{title: string, content: import("./dom.js").Child[],
 *   defaults?: Record<string, string>, time?: string}>} View
 */

import { HttpError, InputError } from "./api.js";
import { enableChartFocus } from "./chart_focus.js";
import { clusterPage } from "./cluster.js";
import { badge, emptyState } from "./components.js";
import { currentUrlWith, h, render } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { capitalize, formatTime, formatZone, localizeTimes } from "./format.js";
import { lagPage } from "./lag.js";
import { enableTimePicking, parseTime, presentOnlyNotice } from "./past.js";
import { poolPage } from "./pool.js";
import { reportCache, reportsPage } from "./reports.js";
import { signInForm } from "./signin.js";
import { sourcesPage } from "./sources.js";
import { shareToken, token } from "./token.js";
import { upgradePage } from "./upgrade.js";

/**
 * `hasPast` is set if the view takes `at`. A view with a `cache` costs too much to poll, so it is
 * loaded only when the reader asks.
 * @type {Record<string, {render: View, hasPast?: boolean, cache?: {clear(): void}}>}
 */
const PAGES = {
  "": { render: fleetPage },
  pool: { render: poolPage, hasPast: true },
  upgrade: { render: upgradePage, hasPast: true },
  cluster: { render: clusterPage, hasPast: true },
  lag: { render: lagPage },
  reports: { render: reportsPage, cache: reportCache },
  sources: { render: sourcesPage },
};
const REFRESH_MS = 2000;
// For a view that is not polled.
const RETRY_MS = 15000;
// A request that takes this long is still awaited, but the page no longer claims to be live.
const SLOW_MS = 3000;
const THEMES = ["auto", "light", "dark"];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const view = byId("view");
const searchBox = () =>
  /** @type {HTMLInputElement | null} */ (view.querySelector("input[name=q]"));

let latestRefreshId = 0; // Incremented on each refresh, so that stale responses are dropped.
let timer = 0;
let slowTimer = 0;
let shown = { subject: "", url: "", time: 0 };
let toReveal = "";

const currentPage = () => PAGES[location.pathname.split("/").at(-1) ?? ""];
const hasTime = () => Boolean(new URLSearchParams(location.search).get("at"));

/** What the URL is about, whatever its filters. */
function currentSubject() {
  const query = new URLSearchParams(location.search);
  const isOneObject = /\/(pool|cluster)$/.test(location.pathname);
  for (const name of ["rollout", "version", "at", "after"]) query.delete(name);
  return `${location.pathname}?${isOneObject ? query : ""}`;
}

/** Shows something other than a view's data. @param {...HTMLElement} content */
function replaceView(...content) {
  shown = { subject: "", url: "", time: 0 };
  view.replaceChildren(...content);
}

function signedIn() {
  replaceView();
  refresh();
}

/** @param {string} message */
function showSignIn(message) {
  const refusal = token.get() === null ? "" : message;
  token.clear();
  replaceView(signInForm(refusal, signedIn));
  byId("token").focus();
}

/** Only a view that follows the present is called live. */
function connectedBadge() {
  const { hasPast, cache } = currentPage();
  if (cache && shown.time > 0) return badge("NOT_STARTED", `As of ${formatTime(shown.time)}`);
  return hasPast && hasTime() ? badge("NOT_STARTED", "Past") : badge("READY", "Live");
}

/** @param {string} problem Empty if the service is answering. */
function showConnectionStatus(problem = "") {
  render(byId("connection"), problem ? badge("STALLED", "Disconnected") : connectedBadge());
  const outage = byId("outage");
  const stale =
    shown.time > 0 &&
    `What you see is from ${formatTime(shown.time, true)} ${formatZone(shown.time)}` +
      `${shown.url === location.href ? "" : ", before you changed the view"}. `;
  render(outage, problem && [`${problem}. `, stale, "Trying again…"]);
  outage.hidden = !problem;
  view.classList.toggle("stale", Boolean(problem));
  byId("sign-out").hidden = token.get() === null;
}

/** Sets each control from the URL's parameter of the same name, unless it is being used. */
function fillControls() {
  const query = new URLSearchParams(location.search);
  // A form keeps what has been typed into it until the URL changes.
  if (shown.url !== location.href) for (const form of view.querySelectorAll("form")) form.reset();
  for (const control of view.querySelectorAll(":is(input, select)[name]:not(form *)")) {
    const field = /** @type {HTMLInputElement | HTMLSelectElement} */ (control);
    const unset = field instanceof HTMLSelectElement ? field.options[0].value : "";
    if (field !== document.activeElement) field.value = query.get(field.name) || unset;
  }
}

/** Returns false if polling should stop. @param {unknown} error */
function showFailure(error) {
  const requestFailed =
    error instanceof HttpError ||
    error instanceof InputError ||
    error instanceof DOMException ||
    (error instanceof TypeError && /fetch|load/i.test(error.message));
  if (!requestFailed) throw error;
  if (error instanceof InputError || (error instanceof HttpError && error.status < 500)) {
    const needsToken = error instanceof HttpError && error.status === 401;
    const isFleetPage = location.href === new URL(".", location.href).href;
    if (needsToken) showSignIn(error.message);
    else {
      shown = { subject: "", url: "", time: 0 };
      render(
        view,
        emptyState(
          "This cannot be shown",
          `${capitalize(localizeTimes(error.message))}. `,
          hasTime()
            ? h("a", { href: currentUrlWith({ at: "" }) }, "Back to now")
            : !isFleetPage && h("a", { href: "./" }, "Go to the fleet"),
        ),
      );
    }
    showConnectionStatus();
    return !needsToken;
  }
  if (shown.time === 0)
    render(
      view,
      emptyState("Waiting for the service", "This page will load as soon as it answers."),
    );
  showConnectionStatus(
    `The service is not answering${error instanceof HttpError ? ` (${error.message})` : ""}`,
  );
  return true;
}

/** Gives the view an `at` that the service can read. @param {(typeof PAGES)[string]} page */
async function load(page) {
  const query = new URLSearchParams(location.search);
  const given = query.get("at");
  const at = given && parseTime(given);
  if (at && page.hasPast) query.set("at", at);
  else query.delete("at");
  const result = await page.render(query);
  if (at && !page.hasPast) result.content.splice(1, 0, presentOnlyNotice(at));
  return result;
}

/** Brings what the last link changed into view, and takes the keyboard there. */
function reveal() {
  const element = toReveal && document.getElementById(toReveal);
  toReveal = "";
  if (!element) return;
  element.focus({ preventScroll: true });
  if (element === view) scrollTo(0, 0);
  else element.scrollIntoView();
}

function stopSlowTimer() {
  clearTimeout(slowTimer);
  slowTimer = 0;
}

async function refresh() {
  clearTimeout(timer);
  const refreshId = ++latestRefreshId;
  const page = currentPage();
  for (const link of document.querySelectorAll(".top nav a")) {
    link.setAttribute(
      "aria-current",
      /** @type {HTMLAnchorElement} */ (link).pathname === location.pathname ? "page" : "false",
    );
  }
  if (shown.time > 0 && shown.subject !== currentSubject()) {
    replaceView();
    view.focus({ preventScroll: true });
  }
  const isPolled = !page.cache;
  view.ariaBusy = String(!isPolled);
  if (isPolled) {
    // A request that a later one replaces counts too, or typing would put off the warning.
    slowTimer ||= window.setTimeout(
      () => showConnectionStatus("The service is not answering"),
      SLOW_MS,
    );
  } else {
    stopSlowTimer();
    render(byId("connection"), badge("PROGRESSING", "Loading"));
  }
  const [result] = await Promise.allSettled([load(page)]);
  if (refreshId !== latestRefreshId) return;
  stopSlowTimer();
  view.ariaBusy = "false";
  if (result.status === "fulfilled") {
    const { title, content, defaults, time } = result.value;
    if (defaults) history.replaceState(null, "", currentUrlWith(defaults));
    document.title = `${title} · Rollcall`;
    render(view, ...content);
    fillControls();
    shown = {
      subject: currentSubject(),
      url: location.href,
      time: time ? Date.parse(time) : Date.now(),
    };
    showConnectionStatus();
    reveal();
  } else if (!showFailure(result.reason)) return;
  if (isPolled || !byId("outage").hidden)
    timer = window.setTimeout(() => document.hidden || refresh(), isPolled ? REFRESH_MS : RETRY_MS);
}

/** @param {string} url @param {string} reveals The ID of the element to scroll to, once it is shown. */
function navigate(url, reveals = "") {
  const previousPath = location.pathname;
  history.pushState(null, "", url);
  toReveal = reveals;
  if (location.pathname !== previousPath) {
    replaceView();
    view.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  refresh();
}

/** @param {string} theme */
function applyTheme(theme) {
  document.documentElement.dataset.theme = theme;
  byId("theme").textContent = `Theme: ${theme}`;
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (!link || link.hash || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)
    return;
  event.preventDefault();
  navigate(link.href, link.dataset.reveals);
});
view.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element) || target.id !== "refresh") return;
  currentPage().cache?.clear();
  refresh();
});
view.addEventListener("submit", (event) => {
  const form = event.target;
  if (!(form instanceof HTMLFormElement) || !form.matches(".fields")) return;
  event.preventDefault();
  const changes = Object.fromEntries(
    (form.dataset.clears ?? "").split(" ").map((name) => [name, ""]),
  );
  // A moment goes into the URL in UTC, so that a link means the same in every zone.
  for (const { name, type, value } of form.querySelectorAll("input"))
    changes[name] = type === "datetime-local" ? parseTime(value) : value;
  navigate(currentUrlWith(changes));
});
view.addEventListener("input", (event) => {
  const box = searchBox();
  if (!box || event.target !== box) return;
  history.replaceState(null, "", currentUrlWith({ q: box.value, page: "" }));
  refresh();
});
view.addEventListener("change", ({ target }) => {
  const isControl = target instanceof HTMLSelectElement || target instanceof HTMLInputElement;
  if (!isControl || !target.name || target.form || target === searchBox()) return;
  navigate(currentUrlWith({ [target.name]: target.value.trim(), page: "", after: "" }));
});
document.addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target instanceof HTMLInputElement || !searchBox()) return;
  event.preventDefault();
  searchBox()?.focus();
});
byId("theme").addEventListener("click", () => {
  const next =
    THEMES[(THEMES.indexOf(document.documentElement.dataset.theme ?? "") + 1) % THEMES.length];
  localStorage.setItem("rollcall-theme", next);
  applyTheme(next);
});
byId("sign-out").addEventListener("click", token.signOut);
addEventListener("popstate", () => {
  if (document.activeElement?.matches("input, select")) view.focus({ preventScroll: true });
  refresh();
});
// A hidden tab does not poll, so refresh when it becomes visible again.
document.addEventListener("visibilitychange", () => {
  const isCurrent = currentPage().cache && byId("outage").hidden;
  if (!document.hidden && !isCurrent && !view.querySelector(".signin")) refresh();
});

applyTheme(localStorage.getItem("rollcall-theme") ?? "auto");
enableChartFocus(view, byId("caption"));
enableTimePicking(view, (changes) => navigate(currentUrlWith(changes)));
shareToken(signedIn);
replaceView();
refresh();
