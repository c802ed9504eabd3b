// The keys that work on every page.
import { h } from "../core/dom.js";
import { go } from "../core/route.js";
import { session } from "../core/session.js";
import { closeDialog, showDialog } from "./dialog.js";
import { button } from "./parts.js";
import { nextTheme } from "./theme.js";

export function sections() {
  if (!session.deploys) {
    return [{ key: "f", title: "Overview", href: "#/" }, { key: "n", title: "Node", href: `#/nodes/${encodeURIComponent(session.node)}` }];
  }
  return [{ key: "f", title: "Fleet", href: "#/" }, { key: "r", title: "Runs", href: "#/runs" }, { key: "c", title: "Cluster", href: "#/cluster" }];
}

export function showHelp() {
  const list = (title, keys) =>
    h("section", h("h3", title), h("dl.keys", keys.map(([names, text]) => h("div", h("dt", names.split(" ").map((name) => h("kbd", name))), h("dd", text)))));
  showDialog("Keys", () => [
    h("div.help",
      list("Anywhere", [
        ["/", "Search"], ["j k", "Next or previous row"],
        ...sections().map(({ key, title }) => [`g ${key}`, title]),
        ["t", "Change the theme"], ["?", "This help"],
      ]),
      list("In the graph", [
        ["← ↑ ↓ →", "Select"], ["Enter", "Open, unfold or fold"], ["Shift ←", "Pan"], ["+ -", "Zoom"], ["0", "Fit"], ["Esc", "Select nothing"],
      ])),
    h("footer", button("Close", closeDialog)),
  ]);
}

function step(by) {
  const rows = [...document.querySelectorAll("[data-row]")];
  const from = rows.indexOf(document.activeElement);
  rows[from < 0 ? 0 : from + by]?.focus();
}

function focusSearch() {
  const input = document.querySelector("[data-search]");
  input?.focus();
  input?.select();
}

const ACTIONS = new Map([["/", focusSearch], ["?", showHelp], ["t", nextTheme], ["j", () => step(1)], ["k", () => step(-1)]]);

export function watchKeys() {
  let last = "";
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !session.caller || document.querySelector("dialog[open]")) return;
    if (event.target.matches("[data-search]") && ["Enter", "ArrowDown"].includes(event.key)) {
      event.preventDefault();
      event.target.closest(".card").querySelector("[data-row], [role=application]")?.focus();
    }
    if (event.target.matches("input, select, textarea")) return;
    const section = last === "g" && sections().find(({ key }) => key === event.key);
    const action = section ? () => go(section.href) : ACTIONS.get(event.key);
    last = event.key;
    if (action) {
      event.preventDefault();
      action();
    }
  });
}
