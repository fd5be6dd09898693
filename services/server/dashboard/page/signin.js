// The form that asks for a reader's token.

import { HttpError, fetchData } from "./api.js";
import { h } from "./dom.js";
import { capitalize, localizeTimes } from "./format.js";
import { token } from "./token.js";

/** @param {string} refusal Why the last token was refused, if one was. @param {() => void} signedIn */
export function signInForm(refusal, signedIn) {
  const input = /** @type {HTMLInputElement} */ (
    h("input", {
      type: "password",
      id: "token",
      autocomplete: "off",
      required: "",
      pattern: "\\s*[!-~]+\\s*",
    })
  );
  const alert = h("p.alarm", { role: "alert" });
  /** @param {string} message */
  const refuse = (message) => {
    alert.textContent = capitalize(localizeTimes(message));
    alert.hidden = !message;
  };
  refuse(refusal);
  const form = h(
    "form.card.padded.signin",
    {},
    h("h1", {}, "Sign in"),
    alert,
    h("label", { for: "token" }, "Reader token"),
    input,
    h("button.primary", {}, "Sign in"),
    h(
      "p.aside",
      {},
      "The token is kept until you close the dashboard's last tab. To create one: ",
      h("code", {}, "rollcall token create NAME --role reader --scope '*' --db FILE"),
    ),
  );
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const value = input.value.trim();
    try {
      // Every reader may make this call, whatever its scopes.
      await fetchData("ListSources", { pageSize: 1 }, value);
    } catch (error) {
      refuse(error instanceof HttpError ? error.message : "the service is not answering");
      input.select();
      return;
    }
    token.signIn(value);
    signedIn();
  });
  return form;
}
