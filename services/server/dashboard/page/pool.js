// The page of one pool or cluster.

/** @import {Ref, Replies, Rollout, Verdict, Wait} from "./api.js" */
/** @import {View} from "./main.js" */

import { ask } from "./api.js";
import { address, h } from "./dom.js";
import {
  badge,
  explanation,
  freshness,
  poolAddress,
  progress,
  table,
  whereabouts,
} from "./parts.js";
import { lanes, losers, loss } from "./timeline.js";
import {
  change,
  count,
  lengthOf,
  moment,
  plain,
  roughly,
  sentence,
  timeLeft,
  versions,
} from "./words.js";

const MOST_MACHINES_LISTED = 100;
const RECHECK_MS = 15000;

/** @type {{key: string, time: number, rollouts: Rollout[], waits: Wait[]} | undefined} */
let past;

/** The past costs more to read than the verdict, and hardly changes unless that does.
 * @param {Ref} target @param {Verdict} verdict */
async function pastOf(target, verdict) {
  const key = JSON.stringify([target, verdict]);
  const running = past?.rollouts.some((rollout) => !rollout.endTime);
  if (past?.key === key && !running && Date.now() - past.time < RECHECK_MS) return past;
  const [{ rollouts }, { waits }] = await Promise.all([
    ask("ListRollouts", { target, pageSize: 10, mostMachines: 200 }),
    ask("ListWaits", { target, pageSize: 5 }),
  ]);
  return (past = { key, time: Date.now(), rollouts, waits });
}

/** @param {Verdict} verdict @param {Replies["GetVerdict"]} reply @param {Replies["ListSources"] | undefined} sources */
function summary(verdict, reply, sources) {
  const now = Date.parse(reply.time);
  const source = sources?.sources[0];
  /** @param {string} name @param {import("./dom.js").Child} value */
  const fact = (name, value) =>
    Boolean(value) && h("div", {}, h("dt", {}, name), h("dd", {}, value));
  const reasons = [...verdict.reasons, ...reply.reasons];
  return h(
    "section.card.padded",
    {},
    h(
      "dl.facts",
      {},
      fact("Verdict", badge(verdict.state)),
      fact("Up to date and ready", progress(verdict)),
      fact("Estimate", timeLeft(verdict, now)),
      fact("Version", versions(verdict)),
      fact("Control plane", verdict.versions.controlPlane),
      fact("Role", verdict.role),
      fact("Size", verdict.size),
      fact("Source", source && freshness(source, now)),
    ),
    reasons.length > 0 &&
      h(
        "ul.reasons",
        {},
        reasons.map((reason) => explanation(reason, now)),
      ),
  );
}

/** @param {Rollout} rollout */
const took = (rollout) =>
  `${rollout.startUnobserved ? "about " : ""}${roughly(lengthOf(rollout.timeline))}`;

/** @param {Rollout} rollout */
const idOf = (rollout) => `${rollout.object.name}@${rollout.startTime}`;

/** @param {Ref} target @param {Rollout[]} all @param {string | null} chosen */
function rollouts(target, all, chosen) {
  const shown = all.find((rollout) => idOf(rollout) === chosen) ?? all[0];
  if (!shown)
    return [
      h(
        "section",
        {},
        h("h2", {}, "Rollouts"),
        h(
          "p.card.padded.aside",
          {},
          "None has been seen. The next will show here as it happens, machine by machine.",
        ),
      ),
    ];
  /** @param {Rollout} rollout */
  const kind = (rollout) =>
    sentence(plain(rollout.kind)) +
    (rollout.object.name === target.name ? "" : ` of ${rollout.object.name}`);
  /** @param {Rollout} rollout */
  const row = (rollout) => [
    h(
      "a",
      {
        href: poolAddress(target, { rollout: idOf(rollout) }),
        "aria-current": rollout === shown && "true",
      },
      moment(rollout.startTime),
    ),
    kind(rollout),
    change(rollout),
    took(rollout),
    rollout.endTime ? plain(rollout.outcome) : "running",
    losers(rollout.timeline)
      .slice(0, 1)
      .map((lane) => h("strong.alarm", {}, loss(lane))),
  ];
  return [
    h(
      "section",
      {},
      h(
        "h2",
        {},
        `${kind(shown)}, `,
        shown.endTime
          ? `${plain(shown.outcome)} after ${took(shown)}`
          : `running for ${took(shown)}`,
        " ",
        h("small", {}, [moment(shown.startTime), change(shown)].filter(Boolean).join(" · ")),
      ),
      h("div.card.padded", {}, lanes(shown.timeline)),
    ),
    all.length > 1 &&
      h(
        "section",
        {},
        h("h2", {}, "Latest rollouts"),
        h(
          "div.card",
          {},
          table(
            "rollouts",
            ["Started", "Kind", "Change", "Took", "Outcome", "Worst machine"],
            all.map(row),
          ),
        ),
      ),
  ];
}

/** @param {Verdict} verdict @param {number} now */
function machines(verdict, now) {
  /** @param {Verdict["machines"][0]} machine */
  const rank = (machine) => Number(machine.stage === "READY") * 2 + Number(machine.upToDate);
  const listed = [...verdict.machines]
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MOST_MACHINES_LISTED);
  return (
    listed.length > 0 &&
    h(
      "section",
      {},
      h(
        "h2",
        {},
        count(verdict.machines.length, "machine"),
        listed.length < verdict.machines.length &&
          h("small", {}, ` the ${listed.length} least finished`),
      ),
      h(
        "div.card",
        {},
        table(
          "machines",
          ["Machine", "Stage", "For", "Up to date", "Version", "Zone", "Node"],
          listed.map((machine) => [
            h("code", {}, machine.name),
            [h("span.bar.swatch", { "data-kind": plain(machine.stage) }), plain(machine.stage)],
            machine.since && roughly(now - Date.parse(machine.since)),
            machine.upToDate ? "yes" : "no",
            machine.version,
            machine.zone,
            machine.node,
          ]),
        ),
      ),
    )
  );
}

/** @param {Ref} target @param {Wait[]} all */
function waits(target, all) {
  /** @param {Wait} wait */
  const ending = ({ interruption, response }) =>
    interruption
      ? "cut short"
      : plain(response.outcome.replace("OUTCOME_", "")).replace("ready", "passed");
  return (
    all.length > 0 &&
    h(
      "section",
      {},
      h("h2", {}, "Latest waits"),
      h(
        "div.card",
        {},
        table(
          "waits",
          ["Ended", "Outcome", "Told", "After", "Asked by"],
          all.map((wait) => [
            h(
              "a",
              {
                href: poolAddress(target, { at: wait.endTime }),
                title: "The pool as it stood then",
              },
              moment(wait.endTime, true),
            ),
            ending(wait),
            badge(wait.response.state),
            roughly(lengthOf(wait)),
            [wait.caller, wait.request.label].filter(Boolean).join(", ") || wait.peer,
          ]),
        ),
      ),
    )
  );
}

/** @type {View} */
export async function poolPage(query) {
  /** @param {string} name */
  const part = (name) => query.get(name) ?? "";
  const asked = {
    source: part("source"),
    group: part("group"),
    kind: part("kind"),
    location: part("location"),
    cluster: part("cluster"),
    namespace: part("namespace"),
    name: part("name"),
  };
  const at = query.get("at") ?? undefined;
  const reply = await ask("GetVerdict", { targets: [asked], at });
  const [verdict] = reply.verdicts;
  const { object } = verdict;
  const [history, sources] = await Promise.all([
    pastOf(asked, verdict),
    at || !object.source ? undefined : ask("ListSources", { source: object.source }),
  ]);
  return {
    title: asked.name,
    content: [
      h(
        "div.heading",
        {},
        h(
          "div",
          {},
          h("h1", {}, asked.name),
          h(
            "p.aside",
            {},
            `${object.kind} · `,
            h("a", { href: address("./", { source: object.source }) }, whereabouts(object)),
          ),
        ),
      ),
      h(
        "div",
        {},
        at &&
          h(
            "p.callout.calm",
            {},
            `The verdict and machines as they stood at ${moment(at, true)}. `,
            h("a", { href: poolAddress(asked) }, "Back to now"),
          ),
      ),
      summary(verdict, reply, sources),
      ...rollouts(asked, history.rollouts, query.get("rollout")),
      machines(verdict, Date.parse(reply.time)),
      waits(asked, history.waits),
    ],
  };
}
