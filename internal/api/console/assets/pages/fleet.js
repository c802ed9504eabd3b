// The fleet at a glance.
import { get, path } from "../core/api.js";
import { h, remember } from "../core/dom.js";
import { go, here, nodeLink, setting } from "../core/route.js";
import { may, mayEverywhere, RIGHT, session } from "../core/session.js";
import { byName, matcher, number, plural, since } from "../core/text.js";
import { field } from "../ui/dialog.js";
import { ago, card, choice, empty, faint, heading, labels, nodeNames, notice, pager, revisionName, search, table, tabs, when } from "../ui/parts.js";
import { pauseButton, pausesCard, tagField } from "../ui/pauses.js";
import { badge, lookOf, mark, OUTCOMES, STANDINGS } from "../ui/states.js";
import { timeline } from "../ui/timeline.js";

const HOUR = 3_600_000;
const PERIODS = [["", "2 hours", 2], ["day", "24 hours", 24], ["week", "7 days", 167]];

const worstFirst = (a, b) => STANDINGS.indexOf(a.standing) - STANDINGS.indexOf(b.standing) || byName(a.name, b.name);

function searchText({ name, standing, role, environment, revision, trouble, labels }) {
  return [name, standing, role, environment, revision, trouble, ...Object.entries(labels ?? {}).map((label) => label.join("="))].join(" ");
}

function tiles(nodes) {
  const groups = Map.groupBy(nodes, (node) => node.standing);
  const shown = STANDINGS.filter((standing) => standing !== "unmanaged" || groups.has(standing));
  return h("nav.tiles", { "aria-label": "Nodes by standing" }, shown.map((standing) => {
    const count = groups.get(standing)?.length ?? 0;
    const isChosen = setting("standing") === standing;
    const props = { href: here({ standing: isChosen ? "" : standing }), "data-tone": lookOf(standing).tone, "aria-current": isChosen };
    return h("a.tile", { ...props, class: count === 0 && "none" }, mark(standing), h("strong", number(count)));
  }));
}

function resources({ summary, standing }) {
  // What a silent node said last is not known to hold.
  if (standing === "stale") return faint("unknown");
  const total = Object.values(summary).reduce((sum, count) => sum + count, 0);
  const unsettled = OUTCOMES.filter((outcome) => summary[outcome] > 0 && !["kept", "repaired", "undone"].includes(outcome));
  return h("span.counts", faint(number(total)), unsettled.map((outcome) => mark(outcome, `${number(summary[outcome])} ${outcome}`)));
}

function nodeTable(nodes) {
  const ofCluster = [
    ["Environment", (node) => node.environment, "roomy"],
    ["Labels", (node) => labels(Object.fromEntries(Object.entries(node.labels ?? {}).filter(([name]) => name !== "environment"))), "roomy"],
    ["Revision", (node) => revisionName(node.revision, node.run), "roomy whole"],
  ];
  return table(nodes, (node) => node.name, [
    ["Node", (node) => h("a.name", { href: nodeLink(node.name), "data-row": true }, node.name), "whole"],
    ["Standing", (node) => h("span.counts", badge(node.standing), node.since && faint(since(node.since))), "whole"],
    ["Resources", resources, "roomy"],
    ["Trouble", (node) => node.trouble && h("span.trouble-line", { title: node.trouble }, node.trouble), "wide"],
    ...(session.deploys ? ofCluster : []),
    ["Last repair", (node) => ago(node.last_repair), "roomy whole faint"],
  ]);
}

// conditions is an inventory query, which the server answers.
function conditions() {
  const onchange = (event) => go(here({ where: event.target.value.trim() }));
  const label = "Conditions on facts and labels";
  return h("input.conditions", { key: setting("where"), "aria-label": label, title: label, placeholder: "Facts, as in os.family=debian", spellcheck: "false", made: (input) => (input.value = setting("where")), onchange });
}

export function fleetPage(scope) {
  const fleet = scope.poll(2000, (signal) => get(path("fleet"), {}, signal));
  const matching = scope.poll(30_000, async (signal) => {
    const where = setting("where").split(/\s+/).filter(Boolean);
    if (where.length === 0) return {};
    const { nodes, unanswered } = await get(path("fleet"), { where }, signal);
    return { names: new Set(nodes.map((node) => node.name)), unanswered: unanswered?.map((node) => node.name) };
  }, { patience: 15_000 });
  const past = scope.poll(10_000, (signal) => {
    const [, , hours] = PERIODS.find(([name]) => name === setting("period")) ?? PERIODS[0];
    return get(path("fleet", "timeline"), { environment: setting("environment"), since: new Date(Date.now() - hours * HOUR).toISOString() }, signal);
  });
  const pauses = scope.poll(3000, (signal) => get(path("pauses"), {}, signal));
  scope.resetOn(matching, () => setting("where"));
  scope.resetOn(past, () => `${setting("period")} ${setting("environment")}`);

  const [drawTimeline, paged] = [timeline(), pager(50)];
  const inEnvironment = remember((nodes, environment) => nodes.filter((node) => !environment || node.environment === environment).sort(worstFirst));
  const found = remember((nodes, names, standing, text) => {
    const matches = matcher(text);
    return nodes.filter((node) => (!names || names.has(node.name)) && (!standing || node.standing === standing) && matches(searchText(node)));
  });

  function nodesCard(nodes) {
    const standings = [["", "Any standing"], ...STANDINGS.map((standing) => [standing, standing])];
    const tools = session.deploys && [search("Search the nodes"), conditions(), choice("Standing", "standing", standings)];
    return card("Nodes", { tools }, when(matching, ({ names, unanswered }) => {
      const shown = found(nodes, names, setting("standing"), setting("q"));
      return [
        unanswered && notice("warn", "These gave no facts, and may match too: ", nodeNames(unanswered)),
        shown.length > 0 ? paged(shown, nodeTable) : empty("No node matches."),
      ];
    }));
  }

  function actions(environments) {
    if (!session.deploys) return pauseButton(scope, "Pause the node", { node: session.node }, tagField());
    const options = (all) => [["", all], ...environments.map((name) => [name, name])];
    const where = h("select", { name: "environment" },
      options("Every environment").filter(([name]) => (name ? may(RIGHT.pause, name) : mayEverywhere(RIGHT.pause))).map(([value, text]) => h("option", { value, selected: value === setting("environment") }, text)));
    return [choice("Environment", "environment", options("All environments")), pauseButton(scope, "Pause the fleet", {}, [field("Where", where), tagField()])];
  }

  const title = session.deploys ? "Fleet" : "Overview";
  function view() {
    const nodes = fleet.value && inEnvironment(fleet.value.nodes, setting("environment"));
    const environments = [...new Set(fleet.value?.nodes.map((node) => node.environment))].filter(Boolean).sort(byName);
    return [
      heading({ title, beside: nodes && (session.deploys ? faint(plural(nodes.length, "node")) : nodes.map((node) => badge(node.standing))), actions: actions(environments) }),
      when(fleet, ({ no_quorum: noQuorum }) => [
        noQuorum && notice("bad", `${session.node} is out of contact with a quorum of voters, so no node's standing is known. The nodes go on enforcing.`),
        session.deploys && tiles(nodes),
        pauses.value?.partial && notice("warn", `There may be more pauses than are listed: ${pauses.value.partial}.`),
        pausesCard(scope, pauses.value?.pauses),
        card("Timeline", { tools: tabs("Period", "period", PERIODS) }, when(past, ({ samples }) => drawTimeline(samples))),
        nodesCard(nodes),
      ]),
    ];
  }
  return { title, view };
}
