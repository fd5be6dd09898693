// The past on a pool's page, and the Reports page, in real Chromium. The tests share one fleet, and
// run in order.

import assert from "node:assert/strict";
import { once } from "node:events";
import { test } from "node:test";

import { MARKUP, hasCount, ignoreErrors, openBrowser, screenshot } from "./browser.js";
import { Fleet, cutAt, dailyUpgrades, recording, thenDeleted } from "./fleet.js";

const DAYS = 13;
const WEB = "pool?kind=gkenodepool&source=gke-shop&name=web";
const TOKYO_OFFSET = 9 * 3600e3;

const fleet = new Fleet();
const page = await openBrowser(fleet, "Asia/Tokyo");

const open = (path) => page.goto(fleet.url + path);
const waitForText = (text) => page.getByText(text).first().waitFor();
const parameter = (name) => new URL(page.url()).searchParams.get(name);
const status = () => page.getByRole("status");
const region = (name) => page.getByRole("region", { name, exact: true });
const rolloutLinks = () => page.locator("table.rollouts td:first-child a");
const showsRollout = ({ id }) => page.locator("#rollout").getByText(`--rollout ${id}`).waitFor();
const isInView = (locator) =>
  locator.evaluate((element) => {
    const { top } = element.getBoundingClientRect();
    return top >= 0 && top < innerHeight;
  });
const inTokyo = (time) => new Date(time + TOKYO_OFFSET).toISOString().slice(0, 16);
const during = (rollout) => Date.parse(rollout.startTime) + 20 * 60e3;

/** Runs a command that the page shows. */
const runShown = (command, flags = "") =>
  fleet.runClient(command.replace(/^rollcall /, "") + flags);

/** The rollouts of `web`, the newest first. */
let rollouts;

test("a report on an empty fleet says that nothing happened", async () => {
  await page.goto(fleet.url);
  await page.getByRole("link", { name: "Reports" }).click();
  await waitForText("None began in this period");
  await waitForText("No wait ended in this period");
  await waitForText("No pool was behind");
});

test("a loss has its cause, as text, and the page gives the post-mortem's command", async () => {
  const drain = cutAt(recording("cluster-api/v1beta2-drain-blocked"), "disruption budget");
  await fleet.collect("prod-us", drain, "--speed", "0.1", "--begin", "30m");
  await fleet.collect(
    "edge",
    recording("field/surge-with-failed-machine")
      .replaceAll('"failureMessage":"', `$&${MARKUP} `)
      .replaceAll('"message":"', `$&${MARKUP} `),
    "--begin",
    "3h",
  );
  await open("pool?kind=md&name=workers&source=prod-us");
  await waitForText(/\d+ min lost to workers-\S+ \(draining\): pod \S+\/db-0, budget \S+\/db/);
  await page.getByRole("img", { name: /^draining: .*; pod \S+, budget/ }).waitFor();
  await screenshot(page, "loss");
  const command = await page.locator("#rollout > div > p code").innerText();
  assert.match(runShown(command), /budget \S+\/db/);

  await open("pool?kind=md&name=edge-md0");
  await page.locator(".losses").getByText(MARKUP).waitFor();
  assert.equal(await page.locator("main img, main b").count(), 0);
});

test("the machines that are stuck now come before those that are gone", async () => {
  const lines = recording("karpenter/never-registers").split("\n").slice(0, 84);
  await fleet.collect("batch", `${lines.join("\n")}\n`, "--speed", "0.1", "--begin", "15m");
  await open("pool?kind=nodepool&name=general&source=batch");
  await waitForText("Earlier in this rollout");
  const present = await page.locator("table.machines td:first-child").allInnerTexts();
  const stuck = await page.locator(".losses.callout code").allInnerTexts();
  const gone = await page.locator(".losses.earlier code").allInnerTexts();
  assert.ok(stuck.length > 0 && stuck.every((name) => present.includes(name)), `${stuck}`);
  assert.ok(gone.length > 0 && !gone.some((name) => present.includes(name)), `${gone}`);
  assert.equal(await page.locator(".row .alarm").count(), stuck.length);
  await screenshot(page, "stuck-now");
});

test("only the commands in a hint are styled as commands", async () => {
  await waitForText("Read the boot log");
  assert.equal(await page.locator("code").filter({ hasText: "boot log" }).count(), 0);
  for (const [hint, commands] of [
    [
      "kubectl get pdb -A  # in the workload cluster",
      ["kubectl get pdb -A  # in the workload cluster"],
    ],
    ["remove the annotation: kubectl edit md/a", ["kubectl edit md/a"]],
    ["look with 'kubectl get csr'; then 'oc adm upgrade'", ["kubectl get csr", "oc adm upgrade"]],
    ["suspect the NodeClass's image, or the Machine's addresses", []],
  ]) {
    const found = await page.evaluate(async (hint) => {
      const { advice } = await import("./page/components.js");
      return advice(hint).flatMap((part) => part?.textContent ?? []);
    }, hint);
    assert.deepEqual(found, commands);
  }
});

test("lanes with long names can be told apart", async () => {
  await fleet.collect("long", recording("cluster-api/v1beta2-long-name"), "--begin", "5h");
  await open("?source=long");
  await page.locator("table.pools a").first().click();
  await waitForText("finished after");
  await screenshot(page, "long-names");
  const names = page.locator(".row .name:has(code)");
  const texts = await names.allInnerTexts();
  assert.ok(texts.length > 1 && texts.every((text) => text.length <= 32), `${texts}`);
  assert.equal(new Set(texts).size, texts.length);
  assert.ok(
    await names.evaluateAll((all) => all.every((name) => name.scrollWidth <= name.clientWidth)),
  );
});

test("older rollouts are a page away, and a link opens exactly its rollout", async () => {
  await fleet.collect("gke-shop", dailyUpgrades("checkout", DAYS, { team: "payments" }));
  await open(WEB);
  await waitForText("finished after 3 h");
  ({ rollouts } = JSON.parse(
    fleet.runClient("rollouts gkenodepool/web --source gke-shop --since 30d -o json"),
  ));
  rollouts.sort((a, b) => Date.parse(b.startTime) - Date.parse(a.startTime));
  assert.equal(rollouts.length, DAYS);
  const oldest = rollouts.at(-1);

  await page.getByRole("link", { name: "Older" }).click();
  await hasCount(page, "table.rollouts tbody tr", DAYS - 10);
  await rolloutLinks().last().press("Enter");
  await showsRollout(oldest);
  assert.ok(await isInView(page.locator("#rollout")));
  assert.equal(await page.evaluate(() => document.activeElement.id), "rollout");

  for (const id of [oldest.id, `web@${oldest.startTime}`]) {
    await open(`${WEB}&rollout=${id}`);
    await showsRollout(oldest);
  }
  for (const id of ["0badc0de", "web@2020-01-01T00:00:00Z"]) {
    await open(`${WEB}&rollout=${id}`);
    await waitForText(`There is no rollout ${id}`);
    assert.equal(await page.getByRole("group", { name: "Timeline" }).count(), 0);
  }
});

test("a deleted pool's rollouts are reached from its cluster", async () => {
  const upgrade = recording("cluster-api/v1beta2-rolling-upgrade");
  await fleet.collect("lab", thenDeleted(upgrade, "MachineDeployment"), "--begin", "4h");
  await open("cluster?source=lab");
  await page
    .locator("table.rollouts tr")
    .filter({ hasText: "workers" })
    .getByRole("link")
    .first()
    .click();
  await waitForText("This pool has been deleted");
  await waitForText("Upgrade, finished after");
  await screenshot(page, "deleted");
  await page.getByRole("link", { name: "See it as of" }).click();
  await page.locator(".facts").getByText("Progressing").waitFor();
});

test("a time picks the rollout of that time, marks the moment, and stays for another", async () => {
  await open(WEB);
  await page.getByLabel("As of").fill(inTokyo(during(rollouts[11])));
  await page.getByLabel("As of").press("Enter");
  await showsRollout(rollouts[11]);
  const at = parameter("at");
  assert.ok(at.endsWith("Z") && Math.abs(Date.parse(at) - during(rollouts[11])) < 60e3, at);
  await page.locator(".facts").getByText("Progressing").waitFor();
  assert.match(await status().innerText(), /Past/);
  const left = await page.locator(".moment").evaluate((mark) => parseFloat(mark.style.left));
  assert.ok(left > 31 && left < 34, `${left}`);
  await screenshot(page, "past");

  await rolloutLinks().first().click();
  await showsRollout(rollouts[0]);
  assert.equal(parameter("at"), at);
  await waitForText("This rollout was not running at");
  await page.getByRole("link", { name: "Back to now" }).click();
  await status().getByText("Live").waitFor();
});

test("the timeline picks a time, by mouse and by keyboard", async () => {
  const start = Date.parse(rollouts[0].startTime);
  const minutesIn = () => Math.round((Date.parse(parameter("at")) - start) / 60e3);
  const axis = page.locator("#rollout .axis .track");
  await axis.click({ position: { x: (await axis.boundingBox()).width / 3, y: 5 } });
  await page.locator(".moment").waitFor();
  assert.equal(minutesIn(), 60);
  assert.ok(await isInView(page.locator(".past")));
  await page.getByRole("group", { name: "Timeline" }).press("ArrowRight");
  await page.keyboard.press("Enter");
  assert.equal(minutesIn(), 90);
});

test("a time in the URL may be local, and a mistake in it is explained", async () => {
  const local = inTokyo(during(rollouts[3]));
  for (const at of [local.replace("T", " "), `${local}:00+09:00`]) {
    await open(`${WEB}&at=${at}`);
    await showsRollout(rollouts[3]);
  }
  for (const [at, expected] of [
    ["yesterday", '"yesterday" is not a time'],
    ["2026-02-30", '"2026-02-30" is not a time'],
    ["2999-01-01", "is in the future"],
    ["2020-01-01", "No rollout had been observed by"],
  ]) {
    await open(`${WEB}&at=${at}`);
    await waitForText(expected);
    await page.getByRole("link", { name: "Back to now" }).waitFor();
  }
  await open(`?at=${local}`);
  await page.getByRole("link", { name: "See the clusters as of" }).click();
  await waitForText("The clusters as of");
  ignoreErrors(/status of 400/);
});

test("a wait says what it asked for and why it failed, also while it is open", async () => {
  const wait = "wait gkenodepool/web --source gke-shop";
  const row = (text) => page.locator("table.waits tr").filter({ hasText: text });
  fleet.runClient(`${wait} --timeout 0 --label smoke`);
  await once(
    fleet.startClient("short", `${wait} --version 1.35 --timeout 1s --label nightly`),
    "exit",
  );
  fleet.startClient("long-wait", `${wait} --version 1.36 --timeout 90m --label release`);
  await open(WEB);
  await row("release").getByText("Still open").waitFor();
  await row("release").locator("[data-heading=Told]").getByText("1.36").waitFor();
  assert.match(await row("release").innerText(), /--version 1\.36 --timeout 1h30m/);
  assert.match(
    await row("nightly").innerText(),
    /timed out after[^]*--version 1\.35[^]*Progressing[^]*1\.35/,
  );
  await screenshot(page, "waits");
  await fleet.stop("long-wait");
  await row("release").getByText("interrupted after").waitFor();

  await row("nightly").getByRole("link").click();
  await waitForText("The verdict and machines as of");
  assert.equal(await page.evaluate(() => scrollY), 0);
  assert.match(await status().innerText(), /Past/);
});

test("the Reports page has the figures of the command that it names", async () => {
  await open("reports");
  await region("Slowest pools").waitFor();
  const command = await page.locator("main > p code").innerText();
  const { summary } = JSON.parse(runShown(command, " -o json"));
  const { finished, running } = summary.outcomes;
  assert.match(
    await region("Rollouts").innerText(),
    RegExp(`${finished} finished[^]*${running} still running`),
  );
  const columns = await region("Rollouts")
    .getByRole("img")
    .evaluateAll((all) => all.map(({ title }) => Number(/(\d+) finished/.exec(title)?.[1] ?? 0)));
  assert.equal(
    columns.reduce((a, b) => a + b),
    finished,
  );
  assert.match(
    await region("Duration by provider").innerText(),
    /gke\s+upgrade\s+13\s+1 h\s+3 h\s+3 h/,
  );
  assert.equal(
    await region("Duration by stage").locator("tbody tr").count(),
    summary.stages.length,
  );
  assert.match(
    await region("Slowest pools").locator("tbody tr").first().innerText(),
    /^web[^]*3 h\s+13\s+1 h/,
  );
  assert.match(
    await region("Gates").innerText(),
    /1 passed\s+1 timed out\s+0 gave up\s+1 interrupted/,
  );
  assert.match(await region("Lag").innerText(), /web[^]*caught up/);
  await region("Causes that cost the most time").getByText(MARKUP).first().waitFor();
  assert.equal(await page.locator("main img, main b").count(), 0);
  await screenshot(page, "reports");

  await page.getByRole("group", { name: "Rollouts by outcome" }).press("ArrowRight");
  assert.match(await page.locator("#caption").innerText(), /^1 finished: began in the 24 h from/);
});

test("a cause and a slow pool link to their rollouts", async () => {
  await region("Causes that cost the most time")
    .getByRole("row")
    .filter({ hasText: "budget" })
    .getByRole("link")
    .click();
  await showsRollout({ id: parameter("rollout") });
  await page.locator(".losses").getByText("budget").waitFor();
  await page.goBack();
  await region("Slowest pools").getByRole("link", { name: "web", exact: true }).click();
  await showsRollout(rollouts[0]);
});

test("a report's period and filters are in the URL, and mistakes leave the controls", async () => {
  const began = (count) =>
    region("Rollouts")
      .getByRole("heading", { name: `Rollouts ${count} began` })
      .waitFor();
  const enter = async (label, text) => {
    await page.getByLabel(label, { exact: true }).fill(text);
    await page.keyboard.press("Enter");
  };
  await open("reports");
  await enter("Source", "gke-*");
  await began(DAYS);
  await page.getByRole("link", { name: "7 days" }).click();
  // Six, unless midnight has passed since they were dated.
  const firstDay = inTokyo(Date.now() - 6 * 86400e3).slice(0, 10);
  await began(
    rollouts.filter(({ startTime }) => inTokyo(Date.parse(startTime)) >= firstDay).length,
  );
  assert.equal(new URL(page.url()).search, "?days=7&source=gke-*");

  const [since, until] = [5, 2].map((n) => inTokyo(Date.parse(rollouts[n].startTime)).slice(0, 10));
  await page.getByLabel("From", { exact: true }).fill(since);
  await enter("Before", until);
  await began(3);
  await enter("Label selector", "team=search");
  await waitForText("None began");
  await enter("Label selector", "team=payments");
  await began(3);
  await page.reload();
  await began(3);
  assert.deepEqual(Object.fromEntries(new URL(page.url()).searchParams), {
    source: "gke-*",
    since,
    until,
    selector: "team=payments",
  });
  assert.equal(await page.getByLabel("Before", { exact: true }).inputValue(), until);

  await enter("Label selector", "team in (");
  await waitForText("This cannot be shown");
  await enter("Label selector", "");
  await began(3);
  await enter("Before", since);
  await waitForText("The period must begin before it ends");
  await open("reports?days=many");
  await waitForText('"many" is not a number of days');
  ignoreErrors(/status of 400/);
});

test("a report is not polled, and Refresh fetches it again", async () => {
  let requests = 0;
  page.on("request", (request) => (requests += request.url().includes("/data/")));
  await page.clock.install();
  await open("reports");
  await status().getByText("As of").waitFor();
  const loaded = requests;
  await page.clock.runFor("10:00");
  await page.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  assert.match(await status().innerText(), /As of/);
  assert.equal(requests, loaded);

  await page.route("**/data/GetReport?*", async (route) => {
    const json = await (await route.fetch()).json();
    await route.fulfill({ json: { ...json, omissions: [`a gap in ${MARKUP}`] } });
  });
  await page.getByRole("button", { name: "Refresh" }).click();
  await region("What this leaves out").getByText(`A gap in ${MARKUP}`).waitFor();
});
