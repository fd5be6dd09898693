// The table of a pool's machines.

/** @import {Verdict} from "./api.js" */

import { table } from "./components.js";
import { h } from "./dom.js";
import { formatDuration, formatEnum, pluralize } from "./format.js";
import { formatCause } from "./losses.js";

const MAX_MACHINES_LISTED = 100;

/** @param {Verdict} verdict @param {number} now */
export function machineTable(verdict, now) {
  /** @param {Verdict["machines"][0]} machine */
  const rank = (machine) => Number(machine.stage === "READY") * 2 + Number(machine.upToDate);
  const listed = [...verdict.machines]
    .sort((a, b) => rank(a) - rank(b))
    .slice(0, MAX_MACHINES_LISTED);
  return (
    listed.length > 0 &&
    h(
      "section",
      { "data-key": "machines" },
      h(
        "h2",
        {},
        pluralize(verdict.machines.length, "machine"),
        listed.length < verdict.machines.length &&
          h("small", {}, ` showing ${listed.length}, unfinished first`),
      ),
      h(
        "div.card",
        {},
        table(
          "machines",
          ["Machine", "Stage", "For", "Up to date", "Version", "Zone", "Node", "Held up by"],
          listed.map((machine) => [
            h("code", {}, machine.name),
            [
              h("span.bar.swatch", { "data-kind": formatEnum(machine.stage) }),
              formatEnum(machine.stage),
            ],
            machine.since && formatDuration(now - Date.parse(machine.since)),
            machine.upToDate ? "yes" : "no",
            machine.version,
            machine.zone,
            machine.node,
            machine.cause && h("span.cause", {}, formatCause(machine.cause)),
          ]),
        ),
      ),
    )
  );
}
