// The pauses in force, and the dialogs that begin and end one.
import { get, path, request } from "../core/api.js";
import { h } from "../core/dom.js";
import { may, RIGHT } from "../core/session.js";
import { clock, until } from "../core/text.js";
import { ask, field } from "./dialog.js";
import { ago, button, card, code, faint, lines, nodeName, resourceName } from "./parts.js";
import { mark } from "./states.js";

const LENGTHS = [["15m", "15 minutes"], ["1h", "1 hour"], ["4h", "4 hours"], ["24h", "24 hours"], ["168h", "7 days"], ["never", "Until it is resumed"]];

export const pollPauses = (scope) => scope.poll(3000, async (signal) => (await get(path("pauses"), {}, signal)).pauses ?? []);

function covered({ environment, node, tag, resource }) {
  const what = [resource && resourceName(resource, node), resource && tag && ", ", tag && ["all tagged ", code(tag)]];
  const where = node ? nodeName(node) : environment ? ["every node of ", h("strong", environment)] : h("strong", "every node");
  return [resource || tag ? what : "everything", " on ", where];
}

// pauseButton offers to pause a target. Its fields may narrow that, by the names of the API.
export function pauseButton(scope, title, target, fields) {
  const length = h("select", { name: "for" }, LENGTHS.map(([value, text]) => h("option", { value, selected: value === "1h" }, text)));
  return may(RIGHT.pause) && button(`${title}…`, () => ask({
    title,
    text: "While the pause lasts, drift is reported and is not repaired.",
    fields: [fields, field("For", length)],
    verb: "Pause",
    done: "Paused.",
    async act(values) {
      await request("POST", path("pauses"), { body: { ...target, ...values } });
      scope.refresh();
    },
  }));
}

export const tagField = () => field("Only resources with this tag (optional)", h("input", { name: "tag", autocomplete: "off" }));

function resumeButton(scope, pause) {
  return may(RIGHT.pause) && button("Resume…", () => ask({
    title: "Resume",
    text: ["This ends the pause of ", covered(pause), ". What has drifted is repaired at once."],
    verb: "Resume",
    done: "Resumed.",
    async act({ reason }) {
      await request("DELETE", path("pauses", pause.id), { query: { node: pause.local ? pause.node : "", reason } });
      scope.refresh();
    },
  }));
}

export function pausesCard(scope, pauses) {
  return pauses?.length > 0 && card("Pauses in force", {}, h("ul.rows", pauses.map((pause) =>
    h("li", { key: `${pause.node} ${pause.id}` },
      mark("paused"),
      h("div.grow",
        h("p", covered(pause)),
        h("p.reason", lines(pause.reason ?? ""))),
      h("p.remarks", `by ${pause.by}, `, ago(pause.at), " · ",
        pause.until ? h("time", { title: clock(pause.until) }, `${until(pause.until)} left`) : faint("until it is resumed")),
      resumeButton(scope, pause)))));
}
