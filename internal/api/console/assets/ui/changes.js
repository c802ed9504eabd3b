// What differed about a resource: its fields, and their diffs.
import { h } from "../core/dom.js";
import { plural } from "../core/text.js";
import { code, faint } from "./parts.js";

const SHOWN_LINES = 14;
const LINE_TAGS = new Map([["+", "ins"], ["-", "del"], ["@", "span.hunk"], ["\\", "span.hunk"]]);

// Long diffs are only drawn whole on request. The changes are new objects after each poll, so the text is the key.
const unfolded = new Set();

function diff(text) {
  const all = text.replace(/\n$/, "").split("\n");
  const shown = unfolded.has(text) || all.length <= SHOWN_LINES + 2 ? all : all.slice(0, SHOWN_LINES);
  return h("div.diff",
    h("pre", shown.map((line) => h(LINE_TAGS.get(line[0]) ?? "span", line))),
    shown !== all && h("button", { type: "button", onclick: () => unfolded.add(text) }, `Show ${plural(all.length - SHOWN_LINES, "more line")}`));
}

function values({ from, to }) {
  if (!from && !to) return null;
  return [from && [code(from), faint(" → ")], to ? code(to) : faint("none")];
}

export function changes(all) {
  return (all ?? []).map((change) =>
    h("div.change", change.diff ? [h("p.unseen", change.field), diff(change.diff)] : h("p", faint(change.field, " "), values(change))));
}
