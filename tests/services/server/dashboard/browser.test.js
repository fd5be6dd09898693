// The dashboard in real Chromium. The tests share one fleet, and run in order. With SCREENSHOTS set
// to a folder, they also save each page there: wide and narrow, light and dark.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, before, test } from "node:test";
import { chromium } from "playwright-core";

import { Fleet, cutAt, gkeCluster, recording, watchEvent } from "./fleet.js";

const MARKUP = "<img src=x onerror=alert(1)><b>bold</b>";
const [OLD, NEW] = ["1.32.9-gke.1108000", "1.33.5-gke.1201000"];

const fleet = new Fleet();
let browser;
let page;
let errors = [];

const rows = () => page.locator("table.pools tbody tr");
const row = (text) => rows().filter({ hasText: text });
const waitForText = (text) => page.getByText(text).first().waitFor();
const hasRows = (count) =>
  page.waitForFunction(
    (count) => document.querySelectorAll("table.pools tbody tr").length === count,
    count,
  );

/** Checks that the page fits each viewport, and saves screenshots if SCREENSHOTS is set. */
async function screenshot(name) {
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

/** Discards the console errors that a test expects, such as those of rejected requests. */
function ignoreErrors(pattern) {
  errors = errors.filter((error) => !pattern.test(error));
}

before(async () => {
  await fleet.serve();
  const executablePath = process.env.PATH.split(":")
    .map((folder) => join(folder, "chromium"))
    .find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH");
  browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  page = await browser.newPage({ timezoneId: "UTC" });
  page.setDefaultTimeout(60000);
  page.on("console", (message) => errors.push(message.text()));
  page.on("pageerror", (error) => errors.push(error.stack));
  page.on("dialog", (dialog) => errors.push("a script ran") && dialog.dismiss());
  page.on(
    "request",
    (request) => request.url().startsWith(fleet.url) || errors.push(request.url()),
  );
});

afterEach(() => assert.deepEqual(errors.splice(0), []));

after(async () => {
  await browser?.close();
  await fleet.close();
});

test("an empty fleet says how to start, and fills without a reload", async () => {
  await page.goto(fleet.url);
  await waitForText("rollcall collect --source");
  await screenshot("empty");
  const drain = cutAt(recording("cluster-api/v1beta2-drain-blocked"), "disruption budget");
  await fleet.collect(
    "prod-us",
    drain.replaceAll("disruption budget", `disruption budget ${MARKUP}`),
    "--speed",
    "0.1",
    "--begin",
    "30m",
  );
  await fleet.collect("edge", recording("field/surge-with-failed-machine"), "--begin", "3h");
  await fleet.collect(
    "prod-eu",
    recording("cluster-api/v1beta2-rolling-upgrade"),
    "--speed",
    "0.02",
    "--begin",
    "28m",
  );
  await fleet.collect(
    "gke-shop",
    watchEvent(26, gkeCluster("checkout", OLD, { web: OLD, system: OLD })) +
      watchEvent(9, gkeCluster("checkout", NEW, { web: OLD, system: NEW })),
  );
  await row("prod-us").getByText("Stalled").waitFor();
  await row("prod-eu")
    .getByText(/min left/)
    .waitFor();
  await row("edge-md0").getByText("Ready").waitFor();
  await hasRows(5);
  assert.deepEqual(
    await rows()
      .locator(".badge")
      .evaluateAll((badges) => badges.map((badge) => badge.dataset.state)),
    ["STALLED", "HELD", "PROGRESSING", "READY", "READY"],
  );
  await screenshot("fleet");
});

test("search and filters work by keyboard, and are in the URL", async () => {
  await page.keyboard.press("/");
  await page.keyboard.type("GKE-shop");
  await hasRows(2);
  await page.locator(".totals").getByRole("link", { name: "Held" }).focus();
  await page.keyboard.press("Enter");
  await hasRows(1);
  assert.equal(new URL(page.url()).search, "?q=GKE-shop&state=HELD");

  await page.reload();
  await row("maintenance exclusion peak-season").waitFor();
  assert.equal(await page.getByRole("searchbox").inputValue(), "GKE-shop");
  await page.goBack();
  await hasRows(2);
  await page.getByRole("searchbox").fill("nothing has this");
  await page.getByText("Clear the search").click();
  await hasRows(5);
});

test("markup in a machine's message is shown as text", async () => {
  await row("prod-us").getByRole("link").click();
  await page.locator("blockquote").filter({ hasText: MARKUP }).waitFor();
  assert.equal(await page.locator("main img, main b").count(), 0);
  await page.locator(".callout").filter({ hasText: "draining" }).waitFor();
  await screenshot("stalled");
  await page.goto(`${fleet.url}pool?${new URLSearchParams({ kind: "md", name: MARKUP })}`);
  await page.getByRole("heading", { name: MARKUP }).waitFor();
  await waitForText("NOT_FOUND");
});

test("a deep link shows the ten minutes lost to one machine", async () => {
  fleet.runClient("wait md/edge-md0 --label nightly-upgrade");
  await page.goto(`${fleet.url}pool?kind=md&name=edge-md0`);
  await waitForText("10 min lost to edge-md0-new22-fffff, failed");
  assert.equal(await page.locator(".row .name code").count(), 9);
  const failed = page.getByRole("img", { name: /^failed: 10 min/ });
  const share = await failed.evaluate((bar) => bar.offsetWidth / bar.parentElement.offsetWidth);
  assert.ok(Math.abs(share - 600 / 959) < 0.01, `${share}`);
  await waitForText("nightly-upgrade");
  await screenshot("pool");

  const at = new Date(Date.now() - (180 - 8) * 60e3).toISOString();
  await page.goto(`${fleet.url}pool?kind=md&name=edge-md0&at=${at}`);
  await page
    .locator("table.machines tr")
    .filter({ hasText: "fffff" })
    .getByText("failed")
    .waitFor();
});

test("the lag page has versions, windows and exclusions, and follows a catch-up", async () => {
  await page.getByRole("link", { name: "Lag", exact: true }).click();
  await waitForText("1 minor version behind for 9 days");
  await page.getByRole("img", { name: /^peak-season/ }).waitFor();
  assert.ok((await page.getByRole("img", { name: /^maintenance window: 8 h/ }).count()) >= 10);
  for (const name of [`${OLD}: 17 days`, `${NEW}: 9 days`, `${OLD}: 26 days`])
    await page.getByRole("img", { name }).waitFor();
  await screenshot("lag");
  await fleet.collect("gke-shop", gkeCluster("checkout", NEW, { web: NEW, system: NEW }));
  await waitForText("No pool is known to lag");
  await page.getByRole("link", { name: "Sources" }).click();
  await waitForText("from a file");
  await screenshot("sources");
});

test("the theme can be chosen, and is remembered", async () => {
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  const light = await background();
  await page.getByText("Theme: auto").click();
  await page.getByText("Theme: light").click();
  await page.reload();
  await waitForText("from a file");
  assert.notEqual(await background(), light);
  await page.getByText("Theme: dark").click();
});

test("it reports that the service is unreachable, and recovers", async () => {
  await page.goto(fleet.url);
  await hasRows(5);
  await fleet.stop("service");
  await waitForText("What you see is from");
  await screenshot("disconnected");
  await fleet.serve();
  await page.getByRole("status").getByText("Live").waitFor();
  ignoreErrors(/net::ERR_/);
});

test("with 10,000 pools it renders one page of them, the most urgent first", async () => {
  const pools = Object.fromEntries([...Array(10).keys()].map((pool) => [`pool-${pool}`, NEW]));
  const clusters = [...Array(1000).keys()].map((n) =>
    gkeCluster(`shard-${n}`, NEW, n === 777 ? { ...pools, "pool-3": OLD } : pools),
  );
  await fleet.collect("big", clusters.join("\n"));
  await page.goto(`${fleet.url}?source=big`);
  await waitForText("10,000 results");
  assert.equal(await rows().count(), 50);
  await rows()
    .first()
    .filter({ hasText: /Held[^]*pool-3[^]*shard-777/ })
    .waitFor();
  await page.getByRole("link", { name: "Next" }).click();
  await waitForText("page 2 of 200");
  await page.getByRole("searchbox").fill("shard-123 pool-9");
  await hasRows(1);
});

test("once there are tokens it asks for one, and shows only its scopes", async () => {
  const token = fleet.runOnDatabase("token create team --role reader --scope edge");
  await page.getByLabel("token").fill("rollcall_wrong");
  await page.keyboard.press("Enter");
  await waitForText("The token is not known");
  await screenshot("sign-in");
  await page.getByLabel("token").fill(token.trim());
  await page.keyboard.press("Enter");
  await page.getByText("Clear the search").click();
  await hasRows(1);
  assert.doesNotMatch(await page.locator("main").innerText(), /prod-|gke-shop|big/);
  await page.goto(`${fleet.url}pool?kind=md&name=workers&source=prod-us`);
  await waitForText("access is limited to edge");
  fleet.runOnDatabase("token revoke team");
  await page.getByLabel("token").waitFor();
  ignoreErrors(/status of 40[13]/);
});
