// The Upgrade page, a cluster's page and signing in, in real Chromium and over TLS. The tests share
// one fleet, and run in order.

import assert from "node:assert/strict";
import { test } from "node:test";

import { MARKUP, hasCount, ignoreErrors, openBrowser, screenshot } from "./browser.js";
import { Fleet, cutAt, gkeCluster, recording, watchEvent } from "./fleet.js";

const [ANCIENT, OLD, NEW] = ["1.30.9-gke.1008000", "1.33.5-gke.1201000", "1.34.1-gke.1404000"];

const fleet = new Fleet();
fleet.useTls();
const page = await openBrowser(fleet, "Europe/Berlin");

const waitForText = (text) => page.getByText(text).first().waitFor();
const hasTiles = (count) => hasCount(page, ".tile", count);
const bar = (group) => page.locator(`.waves > li[data-key="${group}"]`);
const tile = (name) => page.locator(".tile").filter({ has: page.getByText(name, { exact: true }) });
const fact = (name) => page.locator(`.facts > [data-key^="${name}"] dd`);
const level = (name, version, labels) => gkeCluster(name, version, { web: version }, labels);
const wave = (name) => ["--source-label", `wave=${name}`];

test("without clusters it says so, and then picks the newest version and the waves", async () => {
  assert.match(fleet.url, /^https:/);
  await page.goto(`${fleet.url}upgrade`);
  await waitForText("No clusters yet");
  await fleet.collect(
    "gke-canary",
    watchEvent(9, level("lab", OLD)) + watchEvent(5, level("lab", NEW)),
    ...wave("canary"),
  );
  await waitForText("Upgrade to 1.34");
  assert.equal(new URL(page.url()).search, "?version=1.34&by=wave");
});

test("each wave has its progress and its soak, and each cluster its state", async () => {
  const upgrade = recording("cluster-api/v1beta2-rolling-upgrade");
  const drain = cutAt(recording("cluster-api/v1beta2-drain-blocked"), "disruption budget");
  // Copies with the same provider IDs would be one cluster, seen through two sources.
  const named = (name, lines) =>
    lines.replaceAll('"prod"', `"${name}"`).replace(/"uid":"|sim:\/\//g, `$&${name}-`);
  await fleet.collect("dc1", named("edge-01", upgrade), "--begin", "26h", ...wave("canary"));
  await fleet.collect(
    "dc2",
    named("edge-02", upgrade),
    "--speed",
    "0.02",
    "--begin",
    "28m",
    ...wave("staging"),
  );
  await fleet.collect(
    "dc3",
    named("edge-03", drain).replaceAll("disruption budget", `disruption budget ${MARKUP}`),
    "--speed",
    "0.1",
    "--begin",
    "30m",
    ...wave("staging"),
  );
  await fleet.collect(
    "gke-shop",
    [
      level("search", NEW, { wave: "staging", team: MARKUP }),
      level("checkout", OLD, { team: "payments" }),
      level("legacy", ANCIENT, { team: "payments" }),
    ].join("\n"),
    ...wave("prod"),
  );
  for (const [name, text] of [
    ["lab", "Done · 1.34"],
    ["edge-01", "Done · 1.34"],
    ["edge-02", "Rolling · 1.33"],
    ["edge-03", "Stuck · 1.33"],
    ["search", "Done · 1.34"],
    ["legacy", "Not started · 1.30"],
  ])
    await tile(name).getByText(text).waitFor();

  assert.deepEqual(await page.locator(".waves > li > div > strong").allInnerTexts(), [
    "canary",
    "staging",
    "prod",
  ]);
  assert.match(
    await bar("canary").innerText(),
    /2 of 2 done[^]*Ready for 25 h 5\d min\s+since .* CES?T/,
  );
  assert.match(await bar("staging").innerText(), /1 done\s+1 rolling\s+1 stuck\s+No soak yet: 2/);
  assert.deepEqual(
    await page.getByRole("region", { name: "staging" }).locator("b").allInnerTexts(),
    ["edge-03", "edge-02", "search"],
  );
  assert.match(
    await page.locator("table.stuck tbody").innerText(),
    /Stalled\s+for \d+ \w+\s+edge-03 staging[^]*workers-gm7hp-n9t2v[^]*disruption budget <img/,
  );
  assert.match(
    await page.locator("table.support tr").filter({ hasText: "legacy" }).innerText(),
    /1\.30\s+ended \d+ days ago[^]*upstream/,
  );
  await screenshot(page, "upgrade");
});

test("the chart steps up when each cluster reached the version", async () => {
  await waitForText("3 of 7 clusters reached 1.34");
  const path = await page.locator(".reached .steps").getAttribute("d");
  const steps = [...path.matchAll(/H([\d.]+)V(\d+)/g)].map(([, x, y]) => [Math.round(x), 7 - y]);
  // Five days ago, 26 hours ago and now, on an axis of five days and a quarter.
  assert.deepEqual(steps, [
    [5, 1],
    [79, 2],
    [100, 3],
  ]);
});

test("the choosers and filters work by keyboard, and are in the URL", async () => {
  await page.getByLabel("Group by").focus();
  await page.keyboard.type("team");
  await bar(MARKUP).getByText(MARKUP).waitFor();
  assert.equal(await page.locator("main img").count(), 0);
  await bar("").getByText("No team label").waitFor();
  await page.keyboard.press("Tab");
  await page.keyboard.type("wave!=canary\n");
  await hasTiles(5);
  await page.locator(".totals").getByRole("link", { name: "Not started" }).press("Enter");
  await hasTiles(2);
  assert.equal(
    new URL(page.url()).search,
    "?version=1.34&by=team&selector=wave%21%3Dcanary&progress=NOT_STARTED",
  );

  await page.reload();
  await hasTiles(2);
  assert.equal(await page.getByLabel("Group by").inputValue(), "team");
  assert.equal(await page.getByLabel("Label selector").inputValue(), "wave!=canary");
  await page.goBack();
  await hasTiles(5);
  await page.getByLabel("Version").selectOption("any");
  await bar("payments").getByText("1 on 1.30").waitFor();
  await screenshot(page, "versions");
});

test("a selector that is wrong or matches nothing can be corrected", async () => {
  const selector = page.getByLabel("Label selector");
  for (const [text, expected] of [
    ["wave in (", "This cannot be shown"],
    ["wave=typo", "No cluster matches"],
    ["wave=canary", "2 clusters, by the oldest version"],
  ]) {
    await selector.fill(text);
    await selector.press("Enter");
    await waitForText(expected);
  }
  ignoreErrors(/status of 400/);
});

test("a cluster's page has its reasons and its pools, which link back to it", async () => {
  await page.goto(`${fleet.url}upgrade`);
  await tile("edge-03").press("Enter");
  await page.locator("blockquote").filter({ hasText: MARKUP }).waitFor();
  assert.equal(await page.locator("main img, main b").count(), 0);
  assert.match(await fact("Upgrade to 1.34").innerText(), /Stuck/);
  assert.equal(await fact("Labels").getByText("wave=staging").count(), 1);
  await page.getByRole("img", { name: /^stalled/ }).waitFor();
  await screenshot(page, "cluster");
  await page.locator("table.pools").getByRole("link", { name: "workers" }).click();
  await page.getByRole("link", { name: "Its cluster" }).click();
  await page.getByRole("heading", { name: "edge-03" }).waitFor();
});

test("a cluster's page has its soak and its waits, and can be found by a part of its address", async () => {
  fleet.runClient(
    "wait fleetcluster/edge-01 --version 1.34 --for=rolled-out --ready-for 24h --timeout 30s --label canary-gate",
  );
  await page.goto(`${fleet.url}cluster?source=dc1&version=1.34`);
  await waitForText("canary-gate");
  assert.match(await fact("Ready for").innerText(), /^25 h 5\d min/);
  await screenshot(page, "cluster-done");
  await page.goto(`${fleet.url}cluster?source=gke-shop`);
  await waitForText("3 clusters match");
  await page.goto(`${fleet.url}cluster?name=nowhere`);
  await waitForText("No such cluster");
});

test("both pages show the past", async () => {
  const at = new Date(Date.now() - 7 * 86400e3).toISOString();
  await page.goto(`${fleet.url}upgrade?version=1.34&by=wave&at=${at}`);
  await waitForText("The clusters as of");
  await tile("lab").getByText("Not started · 1.33").click();
  await fact("Version").getByText(OLD).waitFor();
  await page.getByRole("link", { name: "Back to now" }).click();
  await fact("Upgrade to 1.34").getByText("Done").waitFor();
});

test("any source can be chosen on the fleet page", async () => {
  for (const n of [1, 2, 3, 4]) await fleet.collect(`zone-${n}`, level(`outpost-${n}`, OLD));
  await page.goto(fleet.url);
  await waitForText("9 sources fresh");
  await page.getByLabel("Source", { exact: true }).selectOption("zone-4");
  await hasCount(page, "table.pools tbody tr", 1);
  await waitForText("outpost-4");
  await page.goto(`${fleet.url}sources`);
  await page.getByRole("row").filter({ hasText: "dc1" }).getByText("wave=canary").waitFor();
  await screenshot(page, "source-labels");
});

test("with more clusters than one response holds, it counts all and shows the worst first", async () => {
  const clusters = [...Array(1100).keys()].map((n) =>
    gkeCluster(`shard-${n}`, NEW, { web: n === 999 ? OLD : NEW }),
  );
  await fleet.collect("big", clusters.join("\n"), ...wave("shards"));
  await page.goto(`${fleet.url}upgrade?source=big`);
  await waitForText("1,099 of 1,100 clusters done");
  await hasTiles(24);
  assert.match(await page.locator(".tile").first().innerText(), /shard-999\s+Stuck/);
  await screenshot(page, "upgrade-large");
  await page.getByRole("link", { name: "Show all" }).click();
  await hasTiles(1100);
});

test("it refuses a collector's token, and all tabs share a sign-in and a sign-out", async () => {
  await page.goto(`${fleet.url}upgrade`);
  const signIn = async (grant) => {
    await page.getByLabel("token").fill(fleet.runOnDatabase(`token create ${grant}`).trim());
    await page.keyboard.press("Enter");
  };
  await signIn("dc1 --role collector --source dc1");
  await waitForText("This needs the reader role");
  await signIn("shop --role reader --scope gke-shop");
  await hasTiles(3);
  assert.doesNotMatch(await page.locator("main").innerText(), /edge-|canary|shard/);

  const tab = await page.context().newPage();
  await tab.goto(`${fleet.url}cluster?name=checkout`);
  await tab.getByRole("heading", { name: "1 pool" }).waitFor();
  assert.equal(await tab.evaluate(() => localStorage.length + document.cookie.length), 0);
  await tab.getByRole("button", { name: "Sign out" }).click();
  await tab.getByLabel("token").waitFor();
  await page.getByLabel("token").waitFor();
  ignoreErrors(/status of 40[13]/);
});
