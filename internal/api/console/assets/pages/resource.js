// One resource on one node: why it is as it is, and what has happened to it.
import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { History } from "../core/history.js";
import { nodeLink } from "../core/route.js";
import { number, place, span } from "../core/text.js";
import { keyOf } from "../graph/tree.js";
import { changes } from "../ui/changes.js";
import { historyCard } from "../ui/events.js";
import { card, code, facts, faint, heading, lines, nodeName, notice, pager, resourceName, sentence, when } from "../ui/parts.js";
import { pauseButton, pausesCard } from "../ui/pauses.js";
import { badge, mark } from "../ui/states.js";
import { fleetTrail, pollEntry } from "./node.js";

const part = (title, ...body) => h("section.part", { key: title }, h("h3", title), body);

function condition(why, node) {
  return [
    why.error && notice(why.outcome === "failed" ? "bad" : "warn", h("p.error", lines(why.error)), why.blocked_by && h("p", "It waits for ", resourceName(why.blocked_by, node))),
    why.flapping && notice("warn", "It is flapping: something else keeps changing it."),
    why.audit && notice("plain", "It is only audited: drift is reported, and is not repaired."),
    why.leaving && notice("plain", "It has left the program."),
    why.note && notice("plain", lines(why.note)),
  ];
}

function declaration({ source, through, exporter, retained }, node) {
  const frame = (one) => h("li", faint("in "), h("a", { href: nodeLink(node, { select: keyOf(one) }) }, resourceName(one)), " ", faint(place(one.source)));
  return h("ul.plain",
    h("li", code(place(source)), exporter && faint(` collected from ${exporter}`), retained && faint(" kept only by a hold")),
    (through ?? []).toReversed().map(frame));
}

function inputs(all) {
  const effects = ({ fields, decides }) => [fields?.length > 0 && `sets ${fields.join(", ")}`, decides && "decides whether it exists"].filter(Boolean).join("; ");
  const input = (one) => h("li", code(one.input), " ", faint(effects(one)));
  return part("Live inputs", all?.length > 0 ? h("ul.plain", all.map(input)) : h("p.faint", "None."));
}

function prerequisite(other, node) {
  const remarks = [other.refresh && "refreshes it", other.inferred && "inferred", other.paused && "paused"].filter(Boolean).join(", ");
  // A component has no outcome, and no page but its place in the graph.
  const name = other.outcome ? resourceName(other, node, { "data-row": true }) : h("a", { href: nodeLink(node, { select: keyOf(other) }) }, resourceName(other));
  return h("li", other.outcome && [mark(other.outcome), " "], name, " ", faint(remarks));
}

export function resourcePage(scope, node, id) {
  const entry = pollEntry(scope, node);
  const explanation = scope.poll(3000, (signal) => get(path("nodes", node, "why"), id, signal));
  const history = scope.add(new History(node, () => id, () => explanation.soon()));
  const paged = pager(20);

  const reasons = (why) => [
    part("Declared", why.declarations?.length > 0 ? why.declarations.map((one) => declaration(one, node)) : h("p.faint", "Nowhere in the program.")),
    inputs(why.inputs),
    part("Waits for", why.waits_for?.length > 0 ? paged(why.waits_for, (some) => h("ul.plain", some.map((other) => prerequisite(other, node)))) : h("p.faint", "Nothing."),
      why.more_waits && h("p.faint", `and ${number(why.more_waits)} more`)),
    (why.gaps ?? []).map((gap) => notice("warn", lines(sentence(gap)))),
  ];

  function view() {
    const why = explanation.value;
    return [
      heading({
        above: [fleetTrail(), [node, nodeLink(node)]],
        title: resourceName(id),
        beside: why && [badge(why.outcome), why.paused && badge("paused")],
        actions: why && [
          h("a.button", { href: nodeLink(node, { select: keyOf(id) }) }, "Show in the graph"),
          pauseButton(scope, "Pause the resource", { node, resource: id }, null, entry.value?.environment),
        ],
      }),
      why && [
        facts([
          ["Node", nodeName(node)],
          ["Repairs since the start", number(why.repairs ?? 0)],
          ["Failures in a row", why.failures && number(why.failures)],
          ["Next try", why.retry_in && `in ${span(why.retry_in)}`],
          ["Tags", why.tags?.map((tag) => h("span.label", tag))],
        ]),
        condition(why, node),
        pausesCard(scope, why.pauses),
      ],
      h("div.columns",
        h("div.stack",
          why?.outcome === "drifted" && why.changes?.length > 0 && card("What a repair would change", {}, h("div.part", changes(why.changes))),
          historyCard(node, history)),
        card("Why", {}, when(explanation, reasons))),
    ];
  }
  return { title: `${id.kind} ${id.name} on ${node}`, view };
}
