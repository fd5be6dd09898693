// Renders the view for the current URL, and refreshes it periodically.

/** @typedef {(query: URLSearchParams) => Promise<{title: string, content: import("./dom.js").Child[]}>} View */

import { HttpError, token } from "./api.js";
import { badge, emptyState } from "./components.js";
import { h, pageUrl, render } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { capitalize, formatTime } from "./format.js";
import { lagPage } from "./lag.js";
import { poolPage } from "./pool.js";
import { sourcesPage } from "./sources.js";

/** @type {Record<string, View>} */
const VIEWS = { "": fleetPage, pool: poolPage, lag: lagPage, sources: sourcesPage };
const REFRESH_MS = 2000;
const THEMES = ["auto", "light", "dark"];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const view = byId("view");
const searchBox = () =>
  /** @type {HTMLInputElement | null} */ (view.querySelector("input[name=q]"));

let latestRefreshId = 0; // Incremented on each refresh, so that stale responses are dropped.
let timer = 0;
let shown = { url: "", time: 0 };

/** @param {string} message */
function showSignIn(message) {
  const rejected = token.get() !== null;
  token.clear();
  const input = /** @type {HTMLInputElement} */ (
    h("input", {
      type: "password",
      id: "token",
      autocomplete: "off",
      required: "",
      pattern: "\\s*[!-~]+\\s*",
    })
  );
  const form = h(
    "form.card.padded.signin",
    {},
    h("h1", {}, "Sign in"),
    rejected && h("p.alarm", { role: "alert" }, capitalize(message)),
    h("label", { for: "token" }, "Reader token"),
    input,
    h("button.primary", {}, "Sign in"),
    h(
      "p.aside",
      {},
      "The token is kept in this tab until you close it. To create one: ",
      h("code", {}, "rollcall token create NAME --role reader --scope '*' --db FILE"),
    ),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    token.set(input.value.trim());
    view.replaceChildren();
    refresh();
  });
  view.replaceChildren(form);
  input.focus();
}

/** @param {boolean} live @param {string} message */
function showConnectionStatus(live, message = "") {
  render(byId("connection"), live ? badge("READY", "Live") : badge("STALLED", "Disconnected"));
  const outage = byId("outage");
  const stale =
    shown.url === location.href ? `What you see is from ${formatTime(shown.time, true)}. ` : "";
  render(outage, !live && `The service is not answering${message}. ${stale}Trying again…`);
  outage.hidden = live;
  view.classList.toggle("stale", !live);
  byId("sign-out").hidden = token.get() === null;
}

async function refresh() {
  clearTimeout(timer);
  const refreshId = ++latestRefreshId;
  const name = location.pathname.split("/").at(-1) ?? "";
  const query = new URLSearchParams(location.search);
  for (const link of document.querySelectorAll(".top nav a")) {
    link.setAttribute(
      "aria-current",
      /** @type {HTMLAnchorElement} */ (link).pathname === location.pathname ? "page" : "false",
    );
  }
  try {
    const { title, content } = await VIEWS[name](query);
    if (refreshId !== latestRefreshId) return;
    document.title = `${title} · Rollcall`;
    render(view, ...content);
    const box = searchBox();
    if (box && box !== document.activeElement) box.value = query.get("q") ?? "";
    shown = { url: location.href, time: Date.now() };
    showConnectionStatus(true);
  } catch (error) {
    if (refreshId !== latestRefreshId) return;
    const rejected = error instanceof HttpError && error.status < 500;
    const requestFailed =
      error instanceof HttpError ||
      error instanceof DOMException ||
      (error instanceof TypeError && /fetch|load/i.test(error.message));
    if (!requestFailed) throw error;
    if (rejected && error.status === 401) {
      showSignIn(error.message);
      showConnectionStatus(true);
      return;
    }
    if (rejected)
      render(
        view,
        emptyState(
          "This cannot be shown",
          `${capitalize(error.message)}. `,
          h("a", { href: "./" }, "Go to the fleet"),
        ),
      );
    else if (shown.url !== location.href)
      render(
        view,
        emptyState("Waiting for the service", "This page will load as soon as it answers."),
      );
    showConnectionStatus(rejected, error instanceof HttpError ? ` (${error.message})` : "");
  }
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
    view.replaceChildren();
    view.focus({ preventScroll: true });
    scrollTo(0, 0);
  }
  refresh();
});
view.addEventListener("input", (event) => {
  const box = searchBox();
  if (!box || event.target !== box) return;
  history.replaceState(
    null,
    "",
    pageUrl("./", {
      ...Object.fromEntries(new URLSearchParams(location.search)),
      q: box.value,
      page: "",
    }),
  );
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
byId("sign-out").addEventListener("click", () => {
  token.clear();
  location.reload();
});
addEventListener("popstate", () => {
  searchBox()?.blur();
  refresh();
});
// A hidden tab does not poll, so refresh when it becomes visible again.
document.addEventListener(
  "visibilitychange",
  () => document.hidden || view.querySelector("form") || refresh(),
);

applyTheme(localStorage.getItem("rollcall-theme") ?? "auto");
refresh();
