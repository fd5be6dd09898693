// A cache of one value, for responses that cost too much to fetch on every refresh.

import { token } from "./token.js";

/** @template Value */
export class LastValueCache {
  /** @type {{key: string, time: number, value: Value} | undefined} */
  #entry;

  /** @param {number} maxAge In milliseconds. */
  constructor(maxAge) {
    this.maxAge = maxAge;
  }

  /** @param {unknown} inputs What the value depends on. @param {() => Promise<Value>} load */
  async get(inputs, load) {
    // Another token may have other scopes.
    const key = JSON.stringify([token.get(), inputs]);
    if (this.#entry?.key === key && Date.now() - this.#entry.time < this.maxAge)
      return this.#entry.value;
    const value = await load();
    this.#entry = { key, time: Date.now(), value };
    return value;
  }

  clear() {
    this.#entry = undefined;
  }
}
