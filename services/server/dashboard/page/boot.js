// Loads the rest of the page, and tries again if a file fails to load. A browser remembers a module
// that failed, so only a reload can fetch it again.

const MAX_RELOADS = 3;
const RETRY_MS = 1000;

/** @param {HTMLLinkElement} link */
function hasLoaded(link) {
  try {
    return Boolean(link.sheet?.cssRules.length);
  } catch {
    return false;
  }
}

// Reloading while the service is down would leave the browser's own error page, which does not retry.
function reloadOnceReachable() {
  setTimeout(async () => {
    const reply = await fetch(location.href, { method: "HEAD" }).catch(() => undefined);
    if (reply?.ok) location.reload();
    else reloadOnceReachable();
  }, RETRY_MS);
}

try {
  const styles = [...document.querySelectorAll("link")].filter((link) => link.rel === "stylesheet");
  if (!styles.every(hasLoaded)) throw new Error("a style sheet failed to load");
  await import("./main.js");
  history.replaceState(null, "");
} catch (error) {
  console.error(error);
  const reloads = history.state?.reloads ?? 0;
  const retry = reloads < MAX_RELOADS;
  document.getElementById("loading")?.classList.remove("delayed");
  document
    .querySelector("#loading h2")
    ?.replaceChildren(`Part of this page failed to load.${retry ? " Trying again…" : ""}`);
  history.replaceState({ reloads: reloads + 1 }, "");
  if (retry) reloadOnceReachable();
}

export {};
