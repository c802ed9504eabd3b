// The cluster's own health, as the voter that serves the console sees it.
import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { nodeLink, setting } from "../core/route.js";
import { byName, matcher, number, plural, span } from "../core/text.js";
import { ago, card, code, empty, facts, faint, heading, labels, lines, notice, pager, search, sentence, table, when } from "../ui/parts.js";
import { badge } from "../ui/states.js";

const ROLES = ["voter", "learner", "client"];

const order = (a, b) => a.alive - b.alive || ROLES.indexOf(a.role) - ROLES.indexOf(b.role) || byName(a.name, b.name);

function quorum({ connected, voters, voters_alive: alive }) {
  if (!connected) return badge("failed", "no quorum");
  return alive < voters ? badge("drifted", "degraded") : badge("alive", "healthy");
}

function notices({ connected, error, stale_for: staleFor, rotation, warnings }) {
  return [
    !connected && notice("bad", h("p", `This voter is out of contact with a quorum. What it knows of the cluster is ${span(staleFor ?? 0)} old.`), error && h("p.error", lines(error))),
    rotation && notice("plain", `The CA is being replaced: ${rotation}.`),
    (warnings ?? []).map((warning) => notice("warn", lines(sentence(warning)))),
  ];
}

function particulars({ node, footing, members }) {
  const spare = footing.voters_alive - (Math.floor(footing.voters / 2) + 1);
  return facts([
    ["Seen from", node],
    ["Voters alive", footing.connected && `${footing.voters_alive} of ${footing.voters}`],
    ["Can lose", footing.connected && (spare > 0 ? plural(spare, "more voter") : "no voter")],
    ["Members alive", footing.connected && `${number(members.filter(({ alive }) => alive).length)} of ${number(members.length)}`],
    ["Last snapshot", footing.snapshot ? [ago(footing.snapshot.taken_at), " ", faint(footing.snapshot.reason)] : "none yet"],
  ]);
}

export function clusterPage(scope) {
  const health = scope.poll(2000, (signal) => get(path("cluster"), {}, signal));
  const paged = pager(50);

  function membersCard({ members, stale }) {
    const matches = matcher(setting("q"));
    const shown = members.filter(({ name, role, address }) => matches(`${name} ${role} ${address ?? ""}`)).sort(order);
    const contact = ({ alive, role }) => (stale && role !== "voter" ? badge("unknown") : badge(alive ? "alive" : "silent"));
    return card("Members", { tools: search("Search the members") }, shown.length === 0 ? empty("No member matches.") : paged(shown, (some) =>
      table(some, ({ name }) => name, [
        ["Node", ({ name }) => h("a.name", { href: nodeLink(name), "data-row": true }, name), "whole"],
        ["Contact", contact, "whole"],
        ["Role", ({ role }) => role],
        ["Address", ({ address }) => address && code(address), "roomy whole"],
        ["Labels", (member) => labels(member.labels), "roomy wide"],
      ])));
  }

  const view = () => [
    heading({ title: "Cluster", beside: health.value?.footing && quorum(health.value.footing) }),
    when(health, (value) => [value.footing && [particulars(value), notices(value.footing)], membersCard(value)]),
  ];
  return { title: "Cluster", view };
}
