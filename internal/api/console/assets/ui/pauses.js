// The pauses in force, and the dialogs that begin and end one.
import { path, request } from "../core/api.js";
import { h } from "../core/dom.js";
import { may, mayEverywhere, RIGHT } from "../core/session.js";
import { clock, until } from "../core/text.js";
import { ask, field } from "./dialog.js";
import { ago, button, card, code, faint, lines, nodeName, nodeNames, resourceName, sentence } from "./parts.js";
import { mark } from "./states.js";

const LENGTHS = [["15m", "15 minutes"], ["1h", "1 hour"], ["4h", "4 hours"], ["24h", "24 hours"], ["168h", "7 days"], ["never", "Until it is resumed"]];

function covered({ environment, node, tag, resource }) {
  const what = [resource && resourceName(resource, node), resource && tag && ", ", tag && ["all tagged ", code(tag)]];
  const where = node ? nodeName(node) : environment ? ["every node of ", h("strong", environment)] : h("strong", "every node");
  return [resource || tag ? what : "everything", " on ", where];
}

// A pause that is not in force everywhere yet must not look as if it were.
function caveats({ warning, awaited, finishing }) {
  return [
    warning && sentence(warning),
    awaited?.length > 0 && ["These nodes have not taken the pause yet: ", nodeNames(awaited)],
    finishing?.length > 0 && `These changes had begun before the pause, and are still under way: ${finishing.join(", ")}.`,
  ].filter(Boolean);
}

// pauseButton offers to pause a target. Its fields may narrow that, by the names of the API.
export function pauseButton(scope, title, target, fields, environment) {
  const length = h("select", { name: "for" }, LENGTHS.map(([value, text]) => h("option", { value, selected: value === "1h" }, text)));
  return may(RIGHT.pause, environment) && button(`${title}…`, () => ask({
    title,
    text: "While the pause lasts, drift is reported and is not repaired.",
    fields: [fields, field("For", length)],
    verb: "Pause",
    done: "Paused.",
    async act(values) {
      const receipt = await request("POST", path("pauses"), { body: { ...target, ...values } });
      scope.refresh();
      return caveats(receipt);
    },
  }));
}

export const tagField = () => field("Only resources with this tag (optional)", h("input", { name: "tag", autocomplete: "off" }));

function resumeButton(scope, pause) {
  const mayEnd = pause.environment || pause.node ? may(RIGHT.pause, pause.environment) : mayEverywhere(RIGHT.pause);
  return mayEnd && button("Resume…", () => ask({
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
        h("p.reason", lines(pause.reason ?? "")),
        pause.awaited?.length > 0 && h("div.remarks", "not taken yet by ", nodeNames(pause.awaited))),
      h("p.remarks", `by ${pause.by}, `, ago(pause.at), " · ",
        pause.until ? h("time", { title: clock(pause.until) }, `${until(pause.until)} left`) : faint("until it is resumed")),
      resumeButton(scope, pause)))));
}
