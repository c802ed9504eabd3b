// One run: where it stands, what it would do, and what it is doing.
import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { here, runLink } from "../core/route.js";
import { plural, short, span } from "../core/text.js";
import { ago, at, card, code, empty, facts, faint, heading, lines, nodeNames, notice, resourceName, sentence, when } from "../ui/parts.js";
import { badge, lookOf, mark } from "../ui/states.js";
import { logsCard } from "./logs.js";
import { planCard } from "./plan.js";
import { decisionList, rollBackButton, rulingButtons } from "./rulings.js";
import { pollEnvironments, titleOf } from "./runs.js";

function particulars(run) {
  return facts([
    ["Environment", run.environment],
    ["Revision", [run.previous && [faint(code(short(run.previous)), " → ")], h("code", { title: run.revision }, short(run.revision))]],
    ["Commit", run.commit && h("code", { title: run.commit }, short(run.commit))],
    ["Takes back", run.reverts && h("a", { href: runLink(run.reverts) }, `run ${run.reverts}`)],
    ["Submitted", [ago(run.created_at), ` by ${run.decisions[0]?.by}`]],
    ["Took", run.ended_at && span((new Date(run.ended_at) - new Date(run.created_at)) / 1000)],
    ["Only a plan", run.plan_only && "yes"],
  ]);
}

function policy({ policy: name, level, outcome, nodes, violations }) {
  return h("li", { key: name },
    mark(outcome),
    h("div.grow",
      h("p", h("strong", name), " ", faint(level)),
      (violations ?? []).map(({ resource, message }) => h("p.reason", resource && [resourceName(resource), ": "], lines(message))),
      nodes?.length > 0 && h("div.remarks", "on ", nodeNames(nodes))));
}

function wave({ state, nodes, started_at: startedAt }, i) {
  const name = `Wave ${i + 1}`;
  return h("li",
    mark(state),
    h("div.grow",
      h("p", startedAt ? h("a.name", { href: here({ wave: i + 1, node: "" }), title: "Show its logs" }, name) : h("strong", name), " ", faint(plural(nodes.length, "node"))),
      h("div.remarks", nodeNames(nodes))),
    startedAt && faint(at(startedAt)));
}

export function runPage(scope, id) {
  const source = scope.poll(1000, (signal) => get(path("runs", id), {}, signal));
  const environments = pollEnvironments(scope);
  const [drawPlan, drawLogs] = [planCard(scope, source), logsCard(scope, source)];

  function actions(run) {
    const environment = environments.value?.find(({ stable }) => stable?.run === id);
    return [rulingButtons(scope, run), environment && rollBackButton(environment)];
  }

  const body = (run) => [
    titleOf(run) && h("p.message", lines(titleOf(run))),
    particulars(run),
    run.reason && notice(["bad", "warn"].find((tone) => tone === lookOf(run.state).tone) ?? "plain", lines(sentence(run.reason))),
    h("div.columns",
      h("div.stack", drawPlan(), drawLogs()),
      h("div.stack",
        card("Policies", {}, run.policies?.length > 0 ? h("ul.rows", run.policies.map(policy)) : empty("No policy has judged this run.")),
        run.waves?.length > 0 && card("Waves", {}, h("ol.rows", run.waves.map(wave))),
        card("Decisions", {}, decisionList(run.decisions.toReversed())))),
  ];

  function view() {
    const run = source.value;
    return [
      heading({ above: [["Runs", "#/runs"]], title: `Run ${id}`, beside: h("span", { role: "status" }, run && badge(run.state)), actions: run && actions(run) }),
      when(source, body),
    ];
  }
  return { title: `Run ${id}`, view };
}
