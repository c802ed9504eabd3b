// What people decide about runs: the buttons, each only for those who may, and the record.
import { path, request } from "../core/api.js";
import { h } from "../core/dom.js";
import { go, runLink } from "../core/route.js";
import { may, RIGHT } from "../core/session.js";
import { short } from "../core/text.js";
import { ask } from "../ui/dialog.js";
import { at, button, code, empty, lines, table } from "../ui/parts.js";

const DISCARDABLE = ["queued", "planning", "policy_check", "awaiting_override", "awaiting_approval", "rolling_out"];

export function rulingButtons(scope, run) {
  const offer = (verb, look, text, done) => may(RIGHT[verb.toLowerCase()], run.environment) && button(`${verb}…`, () => ask({
    title: `${verb} run ${run.id}`,
    text,
    verb,
    danger: verb !== "Approve",
    done: `Run ${run.id} is ${done}.`,
    async act({ reason }) {
      await request("POST", path("runs", run.id, verb.toLowerCase()), { body: { reason } });
      scope.refresh();
    },
  }), look);
  const broken = (run.policies ?? []).filter(({ level, outcome }) => level === "soft-mandatory" && ["failed", "undecided"].includes(outcome));
  const undoes = run.state === "rolling_out" ? "The nodes that have taken the revision roll it back." : "No node is given the revision.";
  return [
    DISCARDABLE.includes(run.state) && offer("Discard", null, undoes, "discarded"),
    run.state.startsWith("awaiting_") && broken.length > 0 &&
      offer("Override", run.state === "awaiting_override" && "primary", `This lets the run break ${broken.length > 1 ? "the policies" : "the policy"} ${broken.map(({ policy }) => policy).join(", ")}. It is not an approval.`, "overridden"),
    run.state === "awaiting_approval" &&
      offer("Approve", "primary", ["This rolls ", code(short(run.revision)), " out to ", h("strong", run.environment), "."], "approved"),
  ];
}

export function rollBackButton({ name, stable }) {
  return stable && may(RIGHT.approve, name) && button("Roll back…", () => ask({
    title: `Roll ${name} back`,
    text: ["This takes all its nodes back to the revision before ", code(short(stable.revision)), " at once, with no canary and no further approval."],
    verb: "Roll back",
    danger: true,
    done: "The rollback has begun.",
    async act({ reason }) {
      const run = await request("POST", path("environments", name, "rollback"), { query: { message: reason, from: stable.run } });
      go(runLink(run.id));
    },
  }));
}

function deed({ action, subject }) {
  const [, run] = /^run (\d+)$/.exec(subject) ?? [];
  return [h("strong", action), " ", run ? h("a", { href: runLink(run) }, subject) : subject];
}

export function decisionList(decisions) {
  return h("ol.events", decisions.map((decision) =>
    h("li.event",
      h("div.event-head", h("p", deed(decision)), at(decision.at)),
      h("p.remarks", `by ${decision.by}`),
      decision.reason && h("p.reason", lines(decision.reason)))));
}

export function decisionTable(decisions) {
  if (decisions.length === 0) return empty("Nothing has been decided yet.");
  return table(decisions, (decision) => decision.at, [
    ["When", (decision) => at(decision.at), "whole faint"],
    ["What", deed],
    ["By", (decision) => decision.by],
    ["Reason", (decision) => decision.reason && lines(decision.reason), "roomy wide"],
  ]);
}
