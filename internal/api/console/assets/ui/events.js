// A history's events: what happened, why, and who did it.
import { h } from "../core/dom.js";
import { may, RIGHT } from "../core/session.js";
import { plural } from "../core/text.js";
import { changes } from "./changes.js";
import { icon } from "./icons.js";
import { at, button, card, code, empty, faint, lines, nodeName, resourceName, revisionName, when } from "./parts.js";
import { mark } from "./states.js";

function process({ command, executable, user, uid, login, pid }) {
  const who = user || (uid !== undefined && `uid ${uid}`);
  return [
    command || executable ? h("code", { title: executable }, command || executable) : "a process that had ended",
    who && [" as ", h("strong", who)],
    login && login !== user && [", logged in as ", h("strong", login)],
    faint(` · pid ${pid}`),
  ];
}

function writer(who) {
  if (who.known) return h("p.writer", icon("person"), h("span", "Written by ", process(who)));
  const several = who.among?.length > 0 && ["Several wrote it:", who.among.map((one) => h("span.line", " ", process(one)))];
  return h("p.writer", icon("question"), several ? h("span", several) : faint("The writer is unknown"));
}

// Such an event carries the revision that runs after it.
const isOfRevision = (event) => event.type === "reload" && !event.subject && event.revision;

function headline(event, node) {
  if (event.type === "resource" && event.resource) return [mark(event.outcome), " ", resourceName(event.resource, node)];
  const ofRevision = isOfRevision(event);
  const action = ofRevision && event.action === "rolled back" ? "rolled back to" : event.action || event.type;
  const what = event.error ? mark("failed", action) : h("span.mark", { "data-tone": "plain" }, icon(event.type === "decision" ? "person" : "info"), action);
  return [what, " ", h("span.subject", ofRevision ? revisionName(event.revision, event.run) : event.subject)];
}

function entry(event, node, named) {
  const remarks = [
    named && nodeName(node),
    event.by && `by ${event.by}`,
    event.cause && event.type !== "decision" && `cause: ${event.cause}`,
    event.count > 1 && plural(event.count, "time"),
    event.abridged && "cut short",
    // Beside a decision, the run that the node happened to have would pass for the one decided on.
    event.type !== "decision" && !isOfRevision(event) && revisionName(event.revision, event.run),
  ].filter(Boolean);
  return h("li.event", { key: `${node} ${event.seq}` },
    h("div.event-head", h("p", headline(event, node)), at(event.time)),
    remarks.length > 0 && h("p.remarks", remarks.map((remark, i) => [i > 0 && " · ", remark])),
    event.reason && h("p.reason", lines(event.reason)),
    event.writer && (event.writer.known || event.cause !== "start") && writer(event.writer),
    event.error && h("p.error", lines(event.error)),
    changes(event.changes));
}

// eventList takes [event, the node that was asked]: what an event says of its own node is that node's word.
export function eventList(pairs, { named = false } = {}) {
  if (pairs.length === 0) return empty("No events.");
  return h("ol.events", pairs.map(([event, node]) => entry(event, node, named)));
}

const withheld = () => !may(RIGHT.seeEffects) && h("p.aside", "Diffs and file contents are only shown to approvers and admins.");

export function historyCard(node, history, tools) {
  return card("History", { tools, look: "history" },
    withheld(),
    h("div.feed", { tabindex: 0, role: "group", "aria-label": "Events, the newest first" }, when(history, ({ events, more }) => [
      eventList(events.map((event) => [event, node])),
      more && h("footer.more", button("Show older", () => history.older())),
    ])));
}
