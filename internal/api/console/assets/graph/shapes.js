// How the parts of a graph look.
import { h } from "../core/dom.js";
import { number, tail } from "../core/text.js";
import { glyph } from "../ui/icons.js";
import { lookOf, TROUBLES } from "../ui/states.js";

// The widths of a letter of a name, and of a caption.
const LETTER = 6.7;
const SMALL_LETTER = 5.8;

// A box's summary is its worst state, how many of its resources are in that, and whether one was just repaired.
export function box({ item, x, y, width, height, isFrame }, { state, count, isFresh: wasRepaired }, props) {
  const isSettled = ["kept", "repaired", "undone"].includes(state);
  const isFresh = isSettled && wasRepaired;
  const { tone, shape } = lookOf(isFresh ? "repaired" : isSettled ? "kept" : state);
  const rest = { ...props, key: item.key, transform: `translate(${x} ${y})`, "data-tone": tone, "data-state": state };
  const title = h("title", `${item.kind} ${item.name}`);
  if (isFrame) {
    const kind = tail(item.kind, 14);
    return h("g.frame", { ...rest, "data-odd": item.depth % 2 === 1 }, title,
      h("rect.body", { width, height, rx: 10 }),
      glyph("down", 8, 8),
      h("text", { x: 28, y: 20 }, h("tspan.caption", kind), " ", h("tspan.name", tail(item.name, Math.floor((width - 40) / LETTER) - kind.length))));
  }
  const ofGroup = () => (isSettled ? `×${number(item.size)}` : `${number(count)} of ${number(item.size)} ${state}`);
  const standing = item.children ? ofGroup() : isFresh ? "just repaired" : state;
  const room = width - (item.children ? 54 : 42);
  return h("g.box", { ...rest, class: [props.class, (isFresh || TROUBLES.includes(state)) && "marked"].filter(Boolean).join(" ") }, title,
    item.children && h("rect.stack", { x: 4, y: 4, width: width - 8, height, rx: 7 }),
    h("rect.body", { width, height, rx: 7 }),
    glyph(shape, 10, 13),
    h("text.caption", { x: 34, y: 17 }, tail(item.kind, Math.max(4, Math.floor(room / SMALL_LETTER) - standing.length)), " ", h("tspan.state", standing)),
    h("text.name", { x: 34, y: 32 }, tail(item.name, Math.floor(room / LETTER))),
    item.children && h("g.opener", glyph("right", width - 20, 13)));
}

export function wire({ edge, d }, selected) {
  const looks = [edge.refresh && "refresh", edge.inferred && "inferred", edge.ends.has(selected) && "lit"];
  return h("path.wire", { key: edge.key, d, class: looks.filter(Boolean).join(" "), "marker-end": edge.refresh ? "url(#arrows)" : "url(#arrow)" });
}

export function markers() {
  const marker = (id, d) =>
    h("marker", { id, viewBox: "0 0 12 8", refX: 11.5, refY: 4, markerWidth: 12, markerHeight: 8, markerUnits: "userSpaceOnUse", orient: "auto" }, h("path", { d }));
  return h("defs", marker("arrow", "M6 .5L12 4L6 7.5z"), marker("arrows", "M6 .5L12 4L6 7.5zM1 .5L7 4L1 7.5z"));
}

export function legend() {
  const sample = (look, marker, text) =>
    h("span", h("svg", { width: 30, height: 10, "aria-hidden": true }, h("path.wire", { class: look, d: "M0 5H29", "marker-end": `url(#${marker})` })), text);
  return h("p.legend", sample("", "arrow", "before"), sample("refresh", "arrows", "refreshes"), sample("inferred", "arrow", "inferred"));
}
