// Shows the view that the address names, and keeps it current.

/** @typedef {(query: URLSearchParams) => Promise<{title: string, content: import("./dom.js").Child[]}>} View */

import { Refusal, token } from "./api.js";
import { address, h, show } from "./dom.js";
import { fleetPage } from "./fleet.js";
import { lagPage } from "./lag.js";
import { badge, empty } from "./parts.js";
import { poolPage } from "./pool.js";
import { sourcesPage } from "./sources.js";
import { clock, sentence } from "./words.js";

/** @type {Record<string, View>} */
const VIEWS = { "": fleetPage, pool: poolPage, lag: lagPage, sources: sourcesPage };
const REFRESH_MS = 2000;
const THEMES = ["auto", "light", "dark"];

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const view = byId("view");
const searchBox = () =>
  /** @type {HTMLInputElement | null} */ (view.querySelector("input[name=q]"));

let turn = 0; // Rises with each refresh, so that a late reply is dropped.
let timer = 0;
let shown = { address: "", time: 0 };

/** @param {string} message */
function askForToken(message) {
  const refused = token.get() !== null;
  token.forget();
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
    refused && h("p.alarm", { role: "alert" }, sentence(message)),
    h("label", { for: "token" }, "A reader's token"),
    input,
    h("button.primary", {}, "Sign in"),
    h(
      "p.aside",
      {},
      "It is kept in this tab until you close it. To make one: ",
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
function reportLink(live, message = "") {
  show(byId("link"), live ? badge("READY", "Live") : badge("STALLED", "Disconnected"));
  const outage = byId("outage");
  const stale =
    shown.address === location.href ? `What you see is from ${clock(shown.time, true)}. ` : "";
  show(outage, !live && `The service is not answering${message}. ${stale}Trying again…`);
  outage.hidden = live;
  view.classList.toggle("stale", !live);
  byId("leave").hidden = token.get() === null;
}

async function refresh() {
  clearTimeout(timer);
  const mine = ++turn;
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
    if (mine !== turn) return;
    document.title = `${title} · Rollcall`;
    show(view, ...content);
    const box = searchBox();
    if (box && box !== document.activeElement) box.value = query.get("q") ?? "";
    shown = { address: location.href, time: Date.now() };
    reportLink(true);
  } catch (error) {
    if (mine !== turn) return;
    const refused = error instanceof Refusal && error.status < 500;
    const unanswered =
      error instanceof Refusal ||
      error instanceof DOMException ||
      (error instanceof TypeError && /fetch|load/i.test(error.message));
    if (!unanswered) throw error;
    if (refused && error.status === 401) {
      askForToken(error.message);
      reportLink(true);
      return;
    }
    if (refused)
      show(
        view,
        empty(
          "This cannot be shown",
          `${sentence(error.message)}. `,
          h("a", { href: "./" }, "Go to the fleet"),
        ),
      );
    else if (shown.address !== location.href)
      show(view, empty("Waiting for the service", "This page will load as soon as it answers."));
    reportLink(refused, error instanceof Refusal ? ` (${error.message})` : "");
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
  const elsewhere = link.pathname !== location.pathname;
  history.pushState(null, "", link.href);
  if (elsewhere) {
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
    address("./", {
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
byId("leave").addEventListener("click", () => {
  token.forget();
  location.reload();
});
addEventListener("popstate", () => {
  searchBox()?.blur();
  refresh();
});
// A tab that nobody sees asks for nothing.
document.addEventListener(
  "visibilitychange",
  () => document.hidden || view.querySelector("form") || refresh(),
);

applyTheme(localStorage.getItem("rollcall-theme") ?? "auto");
refresh();
