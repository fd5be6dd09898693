// Real Chromium for one file of tests. With SCREENSHOTS set to a folder, screenshot() also saves
// each page there: wide and narrow, light and dark.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach } from "node:test";
import { chromium } from "playwright-core";

export const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";

let errors = [];

/** Discards the console errors that a test expects, such as those of rejected requests. */
export function ignoreErrors(pattern) {
  errors = errors.filter((error) => !pattern.test(error));
}

/** Starts `fleet` and opens a page. From then on, a console error or a request to any other server
 * fails the test. */
export async function openBrowser(fleet, timezoneId) {
  let browser;
  afterEach(() => assert.deepEqual(errors.splice(0), []));
  after(async () => {
    await browser?.close();
    await fleet.close();
  });
  await fleet.serve();
  const executablePath = process.env.PATH.split(":")
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH");
  const args = ["--disable-gpu", "--disable-quic"];
  // Trusts the service's own key, and no other.
  if (fleet.publicKeyHash)
    args.push(`--ignore-certificate-errors-spki-list=${fleet.publicKeyHash}`);
  browser = await chromium.launch({ executablePath, args });
  const context = await browser.newContext({ timezoneId });
  context.setDefaultTimeout(60000);
  context.on("console", (message) => errors.push(message.text()));
  context.on("weberror", (event) => errors.push(event.error().stack));
  context.on("dialog", (dialog) => errors.push("a script ran") && dialog.dismiss());
  context.on(
    "request",
    (request) => request.url().startsWith(fleet.url) || errors.push(request.url()),
  );
  return context.newPage();
}

/** Waits until exactly `count` elements match. */
export const hasCount = (page, selector, count) =>
  page.waitForFunction(
    ([selector, count]) => document.querySelectorAll(selector).length === count,
    [selector, count],
  );

/** Checks that the page fits each viewport, and saves screenshots if SCREENSHOTS is set. */
export async function screenshot(page, name) {
  for (const [width, colorScheme] of [
    [390, "dark"],
    [390, "light"],
    [1280, "dark"],
    [1280, "light"],
  ]) {
    await page.setViewportSize({ width, height: 720 });
    await page.emulateMedia({ colorScheme });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width, name);
    if (process.env.SCREENSHOTS)
      await page.screenshot({
        path: join(process.env.SCREENSHOTS, `${name}-${width}-${colorScheme}.png`),
        fullPage: true,
      });
  }
}
