// The dashboard's pages for pools and sources, in real Chromium. The tests share one fleet, and run
// in order.

import assert from "node:assert/strict";
import { test } from "node:test";

import { MARKUP, hasCount, ignoreErrors, openBrowser, screenshot } from "./browser.js";
import { Fleet, cutAt, gkeCluster, recording, watchEvent } from "./fleet.js";

const [OLDER, OLD, NEW] = ["1.31.9-gke.1008000", "1.32.9-gke.1108000", "1.33.5-gke.1201000"];

const fleet = new Fleet();
const page = await openBrowser(fleet, "Asia/Tokyo");

const rows = () => page.locator("table.pools tbody tr");
const row = (text) => rows().filter({ hasText: text });
const waitForText = (text) => page.getByText(text).first().waitFor();
const hasRows = (count) => hasCount(page, "table.pools tbody tr", count);

test("an empty fleet says how to start, and fills without a reload", async () => {
  await page.goto(fleet.url);
  await waitForText("rollcall collect --source");
  await screenshot(page, "empty");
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
  await screenshot(page, "fleet");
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

test("search finds targets, states and machines, and no text that the rows lack", async () => {
  for (const [q, expected] of [
    ["md/workers", ["prod-us", "prod-eu"]],
    ["machinedeployments/edge", ["edge"]],
    ["stalled", ["prod-us"]],
    ["workers-288kd-xg965", ["prod-us"]],
    ["workers-288kd-xg965 prod-eu", []],
    ["machine_deleting prod-us", ["prod-us"]],
    ["worker edge", []],
  ]) {
    await page.goto(`${fleet.url}?${new URLSearchParams({ q })}`);
    await page.getByRole("heading", { name: "Fleet" }).waitFor();
    const places = await rows().locator(".named .line").allInnerTexts();
    assert.deepEqual(
      places.map((place) => place.split(" ")[0]),
      expected,
      q,
    );
  }
});

test("a search, a state and a source apply together", async () => {
  await page.goto(`${fleet.url}?q=workers&state=STALLED`);
  await hasRows(1);
  await page.locator("ul.sources").getByRole("link", { name: "prod-eu" }).click();
  await waitForText("Nothing matches");
  await page.getByLabel("Source", { exact: true }).selectOption("prod-us");
  await row("prod-us").waitFor();
  assert.equal(new URL(page.url()).search, "?q=workers&state=STALLED&source=prod-us");
  await page.goBack();
  await waitForText("Nothing matches");
  assert.equal(await page.getByLabel("Source", { exact: true }).inputValue(), "prod-eu");
  await page.getByText("Clear the search").click();
  await hasRows(5);
});

test("markup in a machine's message is shown as text", async () => {
  await row("prod-us").getByRole("link").click();
  await page.locator("blockquote").filter({ hasText: MARKUP }).waitFor();
  assert.equal(await page.locator("main img, main b").count(), 0);
  await page.locator(".callout").filter({ hasText: "draining" }).waitFor();
  await screenshot(page, "stalled");
  await page.goto(`${fleet.url}pool?${new URLSearchParams({ kind: "md", name: MARKUP })}`);
  await page.getByRole("heading", { name: MARKUP }).waitFor();
  await waitForText("NOT_FOUND");
});

test("a deep link shows the ten minutes lost to one machine", async () => {
  fleet.runClient("wait md/edge-md0 --label nightly-upgrade");
  await page.goto(`${fleet.url}pool?kind=md&name=edge-md0`);
  await waitForText("10 min lost to edge-md0-new22-fffff (failed)");
  assert.equal(await page.locator(".row .name code").count(), 9);
  const failed = page.getByRole("img", { name: /^failed: 10 min/ });
  const share = await failed.evaluate((bar) => bar.offsetWidth / bar.parentElement.offsetWidth);
  assert.ok(Math.abs(share - 600 / 959) < 0.01, `${share}`);
  await waitForText("nightly-upgrade");
  await screenshot(page, "pool");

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
  await screenshot(page, "lag");
  await fleet.collect("gke-shop", gkeCluster("checkout", NEW, { web: NEW, system: NEW }));
  await waitForText("No pool is known to lag");
  await page.getByRole("link", { name: "Sources" }).click();
  await waitForText("from a file");
  await screenshot(page, "sources");
});

test("a lag that has grown gives both its ages, and every time is in one named zone", async () => {
  await fleet.collect(
    "gke-old",
    watchEvent(60, gkeCluster("archive", OLD, { cold: OLDER })) +
      watchEvent(3, gkeCluster("archive", NEW, { cold: OLDER })),
  );
  await page.getByRole("link", { name: "Lag", exact: true }).click();
  await waitForText("2 minor versions behind for 3 days");
  const text = await page.locator("section p").first().innerText();
  const time = String.raw`\d+ \w+( \d{4})?, \d\d:\d\d GMT\+9`;
  assert.match(
    text,
    RegExp(`3 days, since ${time}\\. It has lagged for at least 60 days, since ${time}`),
  );
  assert.match(text, RegExp(`peak-season.* until ${time}`));
  assert.doesNotMatch(text, /\dZ/);
  await screenshot(page, "lag-grown");
});

test("a chart's tooltips can be read by keyboard and by touch", async () => {
  const caption = page.locator("#caption");
  await page.getByRole("group", { name: "Versions of cold" }).focus();
  await page.keyboard.press("ArrowRight");
  assert.match(await caption.innerText(), RegExp(`^${OLD}: .* GMT\\+9$`));
  await page.keyboard.press("ArrowDown");
  assert.match(await caption.innerText(), RegExp(`^${OLDER}: `));
  await page.getByRole("img", { name: /^peak-season/ }).click();
  assert.match(await caption.innerText(), /^peak-season.*: 14 days, from /);
});

test("the focus stays on a pool that changes places", async () => {
  await page.goto(`${fleet.url}?source=gke-*`);
  await hasRows(3);
  const link = page.getByRole("link", { name: "cold", exact: true });
  await link.focus();
  assert.match(await rows().first().innerText(), /cold/);
  await fleet.collect("gke-shop", gkeCluster("checkout", NEW, { web: OLD, system: NEW }));
  await fleet.collect("gke-old", gkeCluster("archive", NEW, { cold: NEW }));
  await rows().first().filter({ hasText: "web" }).waitFor();
  assert.ok(await link.evaluate((link) => link === document.activeElement));
});

test("the sources page counts pools as the fleet does", async () => {
  await page.getByRole("link", { name: "Sources", exact: true }).click();
  const source = page.getByRole("row").filter({ hasText: "gke-shop" });
  assert.equal(await source.locator("[data-heading=Pools]").innerText(), "2");
  assert.equal(await source.locator("[data-heading=Clusters]").innerText(), "1");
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

test("while the service is down the last fleet stays, under a banner, and then it recovers", async () => {
  await page.goto(fleet.url);
  await hasRows(6);
  await fleet.stop("service");
  await waitForText("What you see is from");
  await screenshot(page, "disconnected");
  await page.getByRole("searchbox").pressSequentially("edge");
  await waitForText("before you changed the view");
  assert.equal(await rows().count(), 6);
  await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
  assert.equal((await page.getByRole("alert").boundingBox()).y, 0);
  await fleet.serve();
  await page.getByRole("status").getByText("Live").waitFor();
  await hasRows(1);
  ignoreErrors(/net::ERR_/);
});

test("a frozen service is reported before the request times out", async () => {
  const failed = [];
  page.on("requestfailed", (request) => failed.push(request.url()));
  fleet.signal("service", "SIGSTOP");
  try {
    await page.getByRole("searchbox").fill("prod");
    await page.getByRole("status").getByText("Disconnected").waitFor();
  } finally {
    fleet.signal("service", "SIGCONT");
  }
  assert.deepEqual(failed, []);
  await page.getByRole("status").getByText("Live").waitFor();
});

test("if a file fails to load, the page says so and tries again", async () => {
  for (const file of ["timeline.js", "charts.css"]) {
    const url = `${fleet.url}page/${file}`;
    await page.route(url, (route) => route.abort());
    await page.goto(fleet.url);
    await waitForText("Part of this page failed to load");
    await page.unroute(url);
    await hasRows(6);
  }
  ignoreErrors(/Failed to (load|fetch)|style sheet failed/);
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
  assert.equal(await page.evaluate(() => scrollY), 0);
  await page.getByRole("searchbox").fill("shard-123 pool-9");
  await hasRows(1);
});

test("once there are tokens it asks for one, and shows only its scopes", async () => {
  const token = fleet.runOnDatabase("token create team --role reader --scope edge");
  await page.getByLabel("token").fill("rollcall_wrong");
  await page.keyboard.press("Enter");
  await waitForText("The token is not known");
  await screenshot(page, "sign-in");
  await page.getByLabel("token").fill(token.trim());
  await page.keyboard.press("Enter");
  await page.getByText("Clear the search").click();
  await hasRows(1);
  assert.doesNotMatch(await page.locator("main").innerText(), /prod-|gke-|big/);
  await page.goto(`${fleet.url}pool?kind=md&name=workers&source=prod-us`);
  await waitForText("access is limited to edge");
  fleet.runOnDatabase("token revoke team");
  await page.getByLabel("token").waitFor();
  ignoreErrors(/status of 40[13]/);
});
