// One node: what is wrong with it, its resources, and its history.
import { get, path } from "../core/api.js";
import { h, remember } from "../core/dom.js";
import { History } from "../core/history.js";
import { setting } from "../core/route.js";
import { session } from "../core/session.js";
import { place, plural, since } from "../core/text.js";
import { keyOf } from "../graph/tree.js";
import { historyCard } from "../ui/events.js";
import { ago, card, choice, code, facts, faint, heading, labels, lines, notice, pager, resourceName, revisionName, sentence } from "../ui/parts.js";
import { pauseButton, pausesCard, tagField } from "../ui/pauses.js";
import { badge, mark, stateOf, TROUBLES } from "../ui/states.js";
import { resourcesCard, worstFirst } from "./resources.js";

const HISTORY_FILTERS = [
  ["", "All events", {}],
  ["repaired", "Repairs", { outcome: "repaired" }],
  ["drifted", "Drift that was left", { outcome: "drifted" }],
  ["failed", "Failures", { outcome: "failed" }],
  ["reload", "Reloads", { type: "reload" }],
  ["decision", "Decisions", { type: "decision" }],
];
const MOST_DIAGNOSTICS = 5;

export const fleetTrail = () => [session.deploys ? "Fleet" : "Overview", "#/"];

// pollEntry follows a node's line in the fleet's status, which is there even while the node is silent.
export const pollEntry = (scope, node) =>
  scope.poll(2000, async (signal) => (await get(path("fleet"), { where: `name=${node}` }, signal)).nodes.find(({ name }) => name === node) ?? null);

function diagnostics(all) {
  const texts = [...new Set(all.map((one) => `${place(one)}: ${one.message}`))];
  return [texts.slice(0, MOST_DIAGNOSTICS).map((text) => h("p", code(text))), texts.length > MOST_DIAGNOSTICS && h("p", `and ${texts.length - MOST_DIAGNOSTICS} more`)];
}

function notices(status) {
  const unnamed = status.holds.filter((hold) => !hold.resource);
  const warnings = [status.deployment?.note, ...(status.warnings ?? []), ...(status.cluster?.warnings ?? [])].filter(Boolean);
  return [
    status.diagnostics && notice("bad", h("p", "The last edit was rejected. The program before it is still enforced."), diagnostics(status.diagnostics)),
    unnamed.length > 0 && notice("warn", h("p", "Some statements are held, and keep what they last declared."), diagnostics(unnamed)),
    status.held_back > 0 && notice("warn", `${plural(status.held_back, "resource")} would be undone or purged. To go ahead, run `, code("tend confirm"), " on the node."),
    warnings.map((warning) => notice("warn", lines(sentence(warning)))),
    status.audit && notice("plain", "This node only audits: it reports drift, and changes nothing."),
  ];
}

function particulars(entry, status) {
  const daemon = status?.daemon;
  return facts([
    ["Role", session.deploys && entry?.role],
    ["Environment", session.deploys && entry?.environment],
    [status?.deployment?.trial ? "Revision, on trial" : "Revision", revisionName(entry?.revision, entry?.run)],
    ["Program", !status?.deployment && daemon?.program && code(daemon.program)],
    ["Loaded", ago(daemon?.loaded_at)],
    ["Up for", daemon && since(daemon.started_at)],
    ["Last repair", ago(entry?.last_repair)],
    ["Labels", Object.keys(entry?.labels ?? {}).length > 0 && labels(entry.labels)],
  ]);
}

// The brief status leaves out what is simply kept, and the graph what has left the program.
function merge(graph, status) {
  const resources = new Map();
  for (const { role, kind, name } of graph?.nodes ?? []) {
    if (role === "resource") resources.set(keyOf({ kind, name }), { kind, name, state: "kept" });
  }
  for (const resource of status.resources) resources.set(keyOf(resource), { ...resource, state: stateOf(resource) });
  return resources;
}

// A resource stays repaired until it is checked again, so the history tells which to point out.
const FRESH_FOR = 300_000;

function justRepaired(history) {
  const isFresh = ({ resource, outcome, cause, time }) => resource && outcome === "repaired" && cause === "drift" && Date.now() - Date.parse(time) < FRESH_FOR;
  return (history.value?.events ?? []).filter(isFresh).map(({ resource }) => keyOf(resource));
}

// read asks for the graph again only when it may have changed. Live inputs change it without a reload, so that is a guess,
// and an old one is replaced in any case.
const GRAPH_LASTS = 30_000;

async function read(node, signal, last) {
  const status = await get(path("nodes", node, "status"), { brief: true }, signal);
  const total = Object.values(status.summary).reduce((sum, count) => sum + count, 0);
  const mark = `${status.daemon?.started_at} ${status.daemon?.generation} ${total}`;
  const isKnown = (resource) => resource.leaving || last.resources.has(keyOf(resource));
  let { graph, graphAt } = last ?? {};
  if (last?.mark !== mark || Date.now() - graphAt > GRAPH_LASTS || !status.resources.every(isKnown)) {
    const fresh = await get(path("nodes", node, "graph"), {}, signal);
    // An equal graph keeps its identity, and so its layout.
    [graph, graphAt] = [JSON.stringify(fresh) === JSON.stringify(graph) ? graph : fresh, Date.now()];
  }
  return { status, mark, graph, graphAt, resources: merge(graph, status) };
}

export function nodePage(scope, node) {
  const entry = pollEntry(scope, node);
  const state = scope.poll(3000, (signal, last) => read(node, signal, last));
  const filter = () => (HISTORY_FILTERS.find(([name]) => name === setting("events")) ?? HISTORY_FILTERS[0])[2];
  const history = scope.add(new History(node, filter, () => state.soon()));
  scope.resetOn(history, filter);

  const [drawResources, paged] = [resourcesCard(node, state), pager(4)];
  const troublesOf = remember((resources) => [...resources.values()].filter(({ state }) => TROUBLES.includes(state)).sort(worstFirst));

  const trouble = (resource) =>
    h("li", { key: keyOf(resource) },
      mark(resource.state),
      h("div.grow", h("p", resourceName(resource, node, { "data-row": true })), resource.error && h("p.error.clipped", lines(resource.error))),
      faint(resource.paused ? "paused" : resource.failures > 1 && `${resource.failures} times in a row`));

  function view() {
    const { status, resources } = state.value ?? {};
    const troubles = resources ? troublesOf(resources) : [];
    return [
      heading({
        above: [fleetTrail()],
        title: node,
        beside: entry.value && [badge(entry.value.standing), entry.value.since && faint(`for ${since(entry.value.since)}`)],
        actions: entry.value && pauseButton(scope, "Pause the node", { node }, tagField(), entry.value.environment),
      }),
      particulars(entry.value, status),
      status && notices(status),
      pausesCard(scope, status?.pauses),
      troubles.length > 0 && card("Troubles", {}, paged(troubles, (some) => h("ul.rows", some.map(trouble)))),
      h("div.columns.even-height", drawResources(justRepaired(history)), historyCard(node, history, choice("Events to show", "events", HISTORY_FILTERS))),
    ];
  }
  return { title: node, view };
}
