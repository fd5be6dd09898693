// The reader's token. It is kept only in the session storage of open tabs, which pass it to each
// other, and is never put in a cookie or a URL.

const KEY = "rollcall-token";
const otherTabs = new BroadcastChannel(`${KEY} ${new URL(".", location.href).pathname}`);

export const token = {
  get: () => sessionStorage.getItem(KEY),
  clear: () => sessionStorage.removeItem(KEY),
  /** @param {string} value */
  signIn(value) {
    sessionStorage.setItem(KEY, value);
    otherTabs.postMessage({ type: "token", value });
  },
  signOut() {
    otherTabs.postMessage({ type: "sign-out" });
    forget();
  },
};

// The reload drops whatever the page has cached.
function forget() {
  token.clear();
  location.reload();
}

/** Asks the other tabs for their token, and answers them from now on.
 * @param {() => void} received Called when this tab gets its token from another. */
export function shareToken(received) {
  otherTabs.addEventListener("message", ({ data }) => {
    const value = token.get();
    if (data.type === "ask" && value) otherTabs.postMessage({ type: "token", value });
    if (data.type === "sign-out" && value) forget();
    if (data.type === "token" && !value) {
      sessionStorage.setItem(KEY, data.value);
      received();
    }
  });
  if (!token.get()) otherTabs.postMessage({ type: "ask" });
}
