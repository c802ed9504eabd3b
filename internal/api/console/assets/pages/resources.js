// A node's resources, as a graph or as a list, with one search for both.
import { h, remember } from "../core/dom.js";
import { setting } from "../core/route.js";
import { byName, matcher, number } from "../core/text.js";
import { keyOf } from "../graph/tree.js";
import { GraphView } from "../graph/view.js";
import { card, choice, empty, faint, pager, resourceName, search, table, tabs, when } from "../ui/parts.js";
import { mark, OUTCOMES, TROUBLES } from "../ui/states.js";

export const worstFirst = (a, b) => OUTCOMES.indexOf(a.state) - OUTCOMES.indexOf(b.state) || byName(a.kind, b.kind) || byName(a.name, b.name);

function remark({ error, note, paused, leaving, standby }) {
  const text = [leaving && "left the program", paused && "paused", standby && "on standby", note, error?.split("\n")[0]].filter(Boolean).join("; ");
  return text && h("span.trouble-line", { title: text }, text);
}

function select(resources, text, only) {
  const matches = matcher(text);
  const isWanted = (state) => !only || state === only || (only === "troubles" && TROUBLES.includes(state));
  return [...resources.values()].filter(({ kind, name, state }) => isWanted(state) && matches(`${kind} ${name}`));
}

function states(resources) {
  const groups = Map.groupBy(resources.values(), ({ state }) => state);
  const present = OUTCOMES.filter((state) => groups.has(state)).map((state) => [state, `${number(groups.get(state).length)} ${state}`]);
  return [["", `All ${number(resources.size)}`], ["troubles", "Troubles"], ...present];
}

// resourcesCard takes a source of {graph, resources}, and gives a function that draws the card,
// given the keys of the resources to point out.
export function resourcesCard(node, source) {
  const [graphView, paged, selectFor, statesFor] = [new GraphView(node), pager(100), remember(select), remember(states)];
  const sorted = remember((found) => found.toSorted(worstFirst));
  // The set keeps its identity for as long as the same resources match, and the graph its layout.
  const keysOf = remember((found) => JSON.stringify(found.map(keyOf)));
  const setOf = remember((keys) => new Set(JSON.parse(keys)));

  const list = (some) => table(some, keyOf, [
    ["Outcome", ({ state }) => mark(state), "whole"],
    ["Resource", (resource) => resourceName(resource, node, { "data-row": true })],
    ["Remarks", remark, "roomy wide"],
  ]);

  function body({ graph, resources }, fresh) {
    const [text, only] = [setting("q").trim(), setting("only")];
    const found = selectFor(resources, text, only);
    const isNarrowed = Boolean(text || only);
    const count = h("p.aside", { role: "status" }, isNarrowed && faint(`${number(found.length)} of ${number(resources.size)} match`));
    if (found.length === 0) return [count, empty(isNarrowed ? "No resource matches." : "This node manages nothing yet.")];
    if (setting("view") === "list") return [count, h("div.feed", paged(sorted(found), list))];
    return [count, graphView.draw(graph, resources, isNarrowed ? setOf(keysOf(found)) : null, fresh)];
  }

  return (fresh) => {
    const tools = [
      search("Search the resources"),
      source.value && choice("Outcome", "only", statesFor(source.value.resources)),
      tabs("View", "view", [["", "Graph"], ["list", "List"]]),
    ];
    return card("Resources", { tools }, when(source, (value) => body(value, fresh)));
  };
}
