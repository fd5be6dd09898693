// Renders the view for the current URL, and refreshes it periodically.

/**
 * A view may return `defaults`, which are the parameters that it chose because the URL lacked them.
 * @typedef {(query: URLSearchParams) => Promise<{title: string, content: import("./dom.js").Child[],
 *   defaults?: Record<string, string>}>} View
 */

import { HttpError } from "./api.js";
import { enableChartFocus } from "./chart_focus.js";
import { clusterPage } from "./cluster.js";
import { badge, emptyState } from "./components.js";
import { h, pageUrl, render } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { capitalize, formatTime, formatZone, localizeTimes } from "./format.js";
import { lagPage } from "./lag.js";
import { poolPage } from "./pool.js";
import { signInForm } from "./signin.js";
import { sourcesPage } from "./sources.js";
import { shareToken, token } from "./token.js";
import { upgradePage } from "./upgrade.js";

/** @type {Record<string, View>} */
const VIEWS = {
  "": fleetPage,
  pool: poolPage,
  upgrade: upgradePage,
  cluster: clusterPage,
  lag: lagPage,
  sources: sourcesPage,
};
const REFRESH_MS = 2000;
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

/** What the URL is about, whatever its filters. */
function currentSubject() {
  const query = new URLSearchParams(location.search);
  const isOneObject = /\/(pool|cluster)$/.test(location.pathname);
  for (const name of ["rollout", "version"]) query.delete(name);
  return `${location.pathname}?${isOneObject ? query : ""}`;
}

/** The current URL with these parameters changed. @param {Record<string, string>} changes */
const urlWith = (changes) =>
  pageUrl(location.pathname, {
    ...Object.fromEntries(new URLSearchParams(location.search)),
    ...changes,
  });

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

/** @param {string} problem Empty if the service is answering. */
function showConnectionStatus(problem = "") {
  render(byId("connection"), problem ? badge("STALLED", "Disconnected") : badge("READY", "Live"));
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
  for (const control of view.querySelectorAll("input[name], select[name]")) {
    const field = /** @type {HTMLInputElement | HTMLSelectElement} */ (control);
    const unset = field instanceof HTMLSelectElement ? field.options[0].value : "";
    if (field !== document.activeElement) field.value = query.get(field.name) || unset;
  }
}

/** Returns false if polling should stop. @param {unknown} error */
function showFailure(error) {
  const requestFailed =
    error instanceof HttpError ||
    error instanceof DOMException ||
    (error instanceof TypeError && /fetch|load/i.test(error.message));
  if (!requestFailed) throw error;
  if (error instanceof HttpError && error.status < 500) {
    const isFleetPage = location.href === new URL(".", location.href).href;
    if (error.status === 401) showSignIn(error.message);
    else {
      shown = { subject: "", url: "", time: 0 };
      render(
        view,
        emptyState(
          "This cannot be shown",
          `${capitalize(localizeTimes(error.message))}. `,
          !isFleetPage && h("a", { href: "./" }, "Go to the fleet"),
        ),
      );
    }
    showConnectionStatus();
    return error.status !== 401;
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

async function refresh() {
  clearTimeout(timer);
  const refreshId = ++latestRefreshId;
  const name = location.pathname.split("/").at(-1) ?? "";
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
  // A request that a later one replaces counts too, or typing would put off the warning.
  slowTimer ||= window.setTimeout(
    () => showConnectionStatus("The service is not answering"),
    SLOW_MS,
  );
  const [result] = await Promise.allSettled([VIEWS[name](new URLSearchParams(location.search))]);
  if (refreshId !== latestRefreshId) return;
  clearTimeout(slowTimer);
  slowTimer = 0;
  if (result.status === "fulfilled") {
    const { title, content, defaults } = result.value;
    if (defaults) history.replaceState(null, "", urlWith(defaults));
    document.title = `${title} · Rollcall`;
    render(view, ...content);
    fillControls();
    shown = { subject: currentSubject(), url: location.href, time: Date.now() };
    showConnectionStatus();
  } else if (!showFailure(result.reason)) return;
  timer = window.setTimeout(() => document.hidden || refresh(), REFRESH_MS);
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
  const pageChanged = link.pathname !== location.pathname;
  history.pushState(null, "", link.href);
  if (pageChanged) {
    replaceView();
    view.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  refresh();
});
view.addEventListener("input", (event) => {
  const box = searchBox();
  if (!box || event.target !== box) return;
  history.replaceState(null, "", urlWith({ q: box.value, page: "" }));
  refresh();
});
view.addEventListener("change", ({ target }) => {
  const isControl = target instanceof HTMLSelectElement || target instanceof HTMLInputElement;
  if (!isControl || !target.name || target === searchBox()) return;
  history.pushState(null, "", urlWith({ [target.name]: target.value.trim(), page: "" }));
  refresh();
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
document.addEventListener(
  "visibilitychange",
  () => document.hidden || view.querySelector("form") || refresh(),
);

applyTheme(localStorage.getItem("rollcall-theme") ?? "auto");
enableChartFocus(view, byId("caption"));
shareToken(signedIn);
replaceView();
refresh();
