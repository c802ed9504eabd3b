// A run's plan, with the nodes whose plans are equal taken together.
import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { may, RIGHT } from "../core/session.js";
import { number, plural } from "../core/text.js";
import { keyOf } from "../graph/tree.js";
import { changes } from "../ui/changes.js";
import { card, empty, faint, lines, nodeNames, notice, pager, resourceName, when } from "../ui/parts.js";
import { mark } from "../ui/states.js";

const SIGNS = new Map([["add", ["+", "good"]], ["change", ["~", "warn"]], ["remove", ["−", "bad"]], ["undo", ["↶", "busy"]], ["forget", ["·", "plain"]]]);

function action(name, text = name) {
  const [sign, tone] = SIGNS.get(name) ?? ["?", "plain"];
  return h("span.mark", { "data-tone": tone }, h("span.sign", { "aria-hidden": true }, sign), text);
}

// steps joins what changes in the program with what would change on the host, with what is certain first.
function steps({ edits, effects }) {
  const joined = new Map((edits ?? []).map((edit) => [keyOf(edit), { id: edit, edit }]));
  for (const effect of effects ?? []) joined.set(keyOf(effect), { id: effect, ...joined.get(keyOf(effect)), effect });
  const isUnknown = ({ edit, effect }) => (edit?.action ?? effect.outcome) === "unknown" && !effect?.changes?.length;
  return [...joined.values()].sort((a, b) => isUnknown(a) - isUnknown(b));
}

function remark(edit) {
  if (!edit) return "is as before in the program";
  if (edit.action === "forget") return "leaves the program, and stays on the host";
  return edit.action === "unknown" ? "depends on what only the node may read" : edit.fields?.join(", ");
}

function step({ id, edit, effect }) {
  return h("li", { key: keyOf(id) },
    edit ? action(edit.action) : mark(effect.outcome),
    h("div.grow",
      h("p", resourceName(id), " ", faint(remark(edit)), " ",
        (edit?.irreversible || effect?.irreversible) && h("span.badge", { "data-tone": "warn" }, "irreversible")),
      effect?.error && h("p.error", lines(effect.error)),
      changes(effect?.changes)));
}

function group(plan, paged) {
  const all = steps(plan);
  const omitted = (plan.omitted ?? 0) + (plan.omitted_effects ?? 0);
  const counts = [...Map.groupBy(plan.edits ?? [], (edit) => edit.action)].map(([name, some]) => action(name, `${number(some.length)} ${name}`));
  return h("section.plan-group", { key: plan.nodes[0] },
    h("header", h("h3", plural(plan.nodes.length, "node")), h("div.grow", nodeNames(plan.nodes)), h("span.counts", counts)),
    plan.error && notice("bad", lines(plan.error)),
    all.length > 0 ? paged(all, (some) => h("ul.rows", some.map(step))) : !plan.error && empty("No changes."),
    omitted > 0 && notice("warn", `${plural(omitted, "more entry", "more entries")} did not fit in the plan.`));
}

// planCard takes the run's source, and gives a function that draws the card.
export function planCard(scope, run) {
  const isPlanned = () => ![undefined, "queued", "planning"].includes(run.value?.state);
  // A plan can be large, and no longer changes once its run has ended.
  const plan = scope.poll(5000, async (signal, last) => {
    if (!isPlanned()) return null;
    return last && run.value.ended_at ? last : get(path("runs", run.value.id, "plan"), {}, signal);
  });
  scope.resetOn(plan, isPlanned);
  const pagers = new Map();
  const pagerOf = ({ nodes: [first] }) => pagers.get(first) ?? pagers.set(first, pager(25)).get(first);
  const pagedGroups = pager(10);

  const body = (value) => {
    if (!value) return empty("The nodes have not planned yet.");
    return [
      !may(RIGHT.seeEffects, run.value.environment) && h("p.aside", "What would change on the hosts is only shown to approvers and admins."),
      value.groups?.length > 0 ? pagedGroups(value.groups, (some) => some.map((one) => group(one, pagerOf(one)))) : empty("No node gave a plan."),
      value.silent?.length > 0 && notice("stale", "These gave no plan: ", nodeNames(value.silent)),
    ];
  };
  return () => card("Plan", {}, when(plan, body));
}
