// The environments, their runs, and the record of decisions.
import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { runLink, setting } from "../core/route.js";
import { matcher, short } from "../core/text.js";
import { ago, card, choice, code, empty, faint, heading, pager, revisionName, search, table, when } from "../ui/parts.js";
import { badge } from "../ui/states.js";
import { decisionTable, rollBackButton } from "./rulings.js";

const MOST_RUNS = 200;
const MOST_DECISIONS = 100;

export const titleOf = (run) => [run.reverts && `Rollback of run ${run.reverts}`, run.message].filter(Boolean).join(": ");

export const pollEnvironments = (scope) => scope.poll(3000, async (signal) => (await get(path("environments"), {}, signal)).environments);

const searchText = (run) => [run.id, run.state, run.environment, titleOf(run), run.revision, run.commit, run.decisions[0]?.by].join(" ");

function runTable(runs) {
  return table(runs, (run) => run.id, [
    ["Run", (run) => h("a.name", { href: runLink(run.id), "data-row": true }, `run ${run.id}`), "whole"],
    ["State", (run) => badge(run.state), "whole"],
    ["Message", (run) => h("span.trouble-line", { title: run.reason }, titleOf(run), " ", faint(run.reason?.split("\n")[0])), "wide"],
    ["Environment", (run) => run.environment, "roomy"],
    ["Revision", (run) => code(short(run.revision)), "roomy whole"],
    ["By", (run) => run.decisions[0]?.by, "roomy whole"],
    ["Submitted", (run) => ago(run.created_at), "roomy whole faint"],
  ]);
}

// beneath holds a source back until the one above it has answered, so that no link slides away from under the pointer.
const beneath = (above, source) => (above.value === undefined && !above.error ? above : source);

export function runsPage(scope) {
  const list = (name, limit) => async (signal) => (await get(path(name), { environment: setting("environment"), limit }, signal))[name];
  const [runs, decisions] = [scope.poll(2000, list("runs", MOST_RUNS)), scope.poll(5000, list("decisions", MOST_DECISIONS))];
  const environments = pollEnvironments(scope);
  for (const source of [runs, decisions]) scope.resetOn(source, () => setting("environment"));
  const [pagedRuns, pagedDecisions] = [pager(20), pager(10)];

  const environment = (one) =>
    h("li", { key: one.name },
      h("strong.lead", one.name),
      h("p.grow", one.stable ? revisionName(one.stable.revision, one.stable.run) : faint("nothing deployed"),
        one.active && [faint(" · under way: "), h("a", { href: runLink(one.active) }, `run ${one.active}`)]),
      rollBackButton(one));

  function found(all) {
    const matches = matcher(setting("q"));
    const shown = all.filter((run) => matches(searchText(run)));
    if (all.length === 0) return empty(["There are no runs yet. ", code("tend deploy"), " starts one."]);
    return shown.length > 0 ? pagedRuns(shown, runTable) : empty("No run matches.");
  }

  function view() {
    const known = environments.value ?? [];
    const chosen = known.filter(({ name }) => [name, ""].includes(setting("environment")));
    return [
      heading({ title: "Runs", actions: choice("Environment", "environment", [["", "All environments"], ...known.map(({ name }) => [name, name])]) }),
      chosen.length > 0 && card("Environments", {}, h("ul.rows", chosen.map(environment))),
      card("Runs", { tools: search("Search the runs") }, when(beneath(environments, runs), found)),
      card("Decisions", {}, when(beneath(environments, decisions), (all) => pagedDecisions(all, decisionTable))),
    ];
  }
  return { title: "Runs", view };
}
