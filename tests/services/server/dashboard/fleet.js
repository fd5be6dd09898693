// A real service with real collectors, for the browser tests.

import { execFileSync, spawn } from "node:child_process";
import { X509Certificate, createHash } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { gunzipSync } from "node:zlib";

const binary =
  process.env.ROLLCALL ?? new URL("../../../../build/rollcall", import.meta.url).pathname;
const env = { PATH: process.env.PATH };

export const recording = (name) =>
  gunzipSync(
    readFileSync(new URL(`../../../data/recordings/${name}.jsonl.gz`, import.meta.url)),
  ).toString();

/** The recording up to the first line that has `text`. */
export const cutAt = (lines, text) => lines.slice(0, lines.indexOf("\n", lines.indexOf(text)) + 1);

const daysAgo = (days) => new Date(Date.now() - days * 86400e3).toISOString();

/** A cluster as gcloud prints it. `pools` gives each pool's version. */
export function gkeCluster(name, version, pools, resourceLabels = {}) {
  const selfLink = `https://container.test/v1/projects/shop/locations/europe-west1/clusters/${name}`;
  const window = { startTime: "2025-01-04T22:00:00Z", endTime: "2025-01-05T06:00:00Z" };
  return JSON.stringify({
    name,
    selfLink,
    resourceLabels,
    location: "europe-west1",
    status: "RUNNING",
    currentMasterVersion: version,
    maintenancePolicy: {
      window: {
        recurringWindow: { recurrence: "FREQ=WEEKLY;BYDAY=SA,SU", window },
        maintenanceExclusions: { "peak-season": { startTime: daysAgo(8), endTime: daysAgo(-6) } },
      },
    },
    nodePools: Object.entries(pools).map(([pool, version]) => ({
      name: pool,
      version,
      selfLink: `${selfLink}/nodePools/${pool}`,
      status: "RUNNING",
      management: { autoUpgrade: true },
    })),
  });
}

/** Wraps a cluster in a line of a recording, dated `days` ago. */
export const watchEvent = (days, cluster) =>
  `{"time":"${daysAgo(days)}","type":"MODIFIED","object":${cluster}}\n`;

/** A GKE cluster that is upgraded once on each of the last `days` days. Each rollout takes an hour,
 * but the last takes three. */
export function dailyUpgrades(name, days, labels = {}) {
  const version = (day) => `1.33.${days - day + 1}-gke.1000`;
  const state = (day, poolDay = day) =>
    gkeCluster(name, version(day), { web: version(poolDay) }, labels);
  let lines = watchEvent(days + 1, state(days + 1));
  for (let day = days; day >= 1; --day) {
    lines += watchEvent(
      day,
      state(day, day + 1).replace('"RUNNING","management"', '"RECONCILING","management"'),
    );
    lines += watchEvent(day - (day === 1 ? 3.001 : 1.001) / 24, state(day));
  }
  return lines;
}

/** The recording, followed by the deletion of its last object of that kind. */
export function thenDeleted(lines, kind) {
  const events = lines
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const { object } = events.findLast((event) => event.object?.kind === kind);
  const time = new Date(Date.parse(events.at(-1).time) + 60e3);
  return `${lines}${JSON.stringify({ time, type: "DELETED", object })}\n`;
}

export class Fleet {
  #folder = mkdtempSync(join(tmpdir(), "rollcall-"));
  #processes = new Map();
  #files = 0;
  #serverFlags = [];
  #clientFlags = [];
  server = "127.0.0.1:0";
  url = "http://127.0.0.1:0/";

  /** Gives the service a self-signed certificate. Call it before serve(). */
  useTls() {
    const [certificate, key] = ["tls.crt", "tls.key"].map((name) => join(this.#folder, name));
    const request =
      "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1 -subj /CN=rollcall -addext subjectAltName=IP:127.0.0.1";
    execFileSync("openssl", [...request.split(" "), "-out", certificate, "-keyout", key], {
      stdio: "pipe",
    });
    this.#serverFlags = ["--tls-cert", certificate, "--tls-key", key];
    this.#clientFlags = ["--tls-ca", certificate];
    const { publicKey } = new X509Certificate(readFileSync(certificate));
    this.publicKeyHash = createHash("sha256")
      .update(publicKey.export({ type: "spki", format: "der" }))
      .digest("base64");
  }

  #start(name, words) {
    const child = spawn(binary, words, { env, stdio: ["ignore", "pipe", "ignore"] });
    this.#processes.set(name, child);
    return child;
  }

  /** Starts the service. A restart reuses the same ports. */
  async serve() {
    const words = [
      "serve",
      "--db",
      join(this.#folder, "db"),
      "--listen",
      this.server,
      "--http",
      new URL(this.url).host,
      ...this.#serverFlags,
    ];
    const lines = createInterface(this.#start("service", words).stdout)[Symbol.asyncIterator]();
    this.server = (await lines.next()).value.split(" ").at(-1);
    this.url = (await lines.next()).value.split(" ").at(-1);
  }

  signal = (name, signal) => this.#processes.get(name).kill(signal);

  async stop(name) {
    const child = this.#processes.get(name);
    this.#processes.delete(name);
    if (child?.kill("SIGKILL")) await once(child, "exit");
  }

  async collect(source, text, ...flags) {
    await this.stop(source);
    const file = join(this.#folder, `${++this.#files}.json`);
    writeFileSync(file, text);
    this.#start(source, [
      "collect",
      "--server",
      this.server,
      "--source",
      source,
      "-f",
      file,
      ...this.#clientFlags,
      ...flags,
    ]);
  }

  /** Starts a client that runs until it ends by itself or is stopped. */
  startClient = (name, words) =>
    this.#start(name, [...words.split(" "), "--server", this.server, ...this.#clientFlags]);

  runClient = (words) =>
    execFileSync(binary, [...words.split(" "), "--server", this.server, ...this.#clientFlags], {
      env,
    }).toString();
  runOnDatabase = (words) =>
    execFileSync(binary, [...words.split(" "), "--db", join(this.#folder, "db")], {
      env,
      stdio: "pipe",
    }).toString();

  async close() {
    await Promise.all([...this.#processes.keys()].map((name) => this.stop(name)));
    rmSync(this.#folder, { recursive: true });
  }
}
