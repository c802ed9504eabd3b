import { h } from "../core/dom.js";

const RING = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 1 0 0-12.5";

// Strokes on a grid of 16.
const SHAPES = {
  check: `${RING}M5.25 8.25l1.9 1.9l3.6-4`,
  cross: "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2",
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.01",
  pause: `${RING}M6.4 5.75v4.5M9.6 5.75v4.5`,
  clock: `${RING}M8 4.75V8l2.25 1.5`,
  blocked: `${RING}M3.7 12.3l8.6-8.6`,
  question: `${RING}M6.2 6.4a1.8 1.8 0 1 1 2.7 1.5c-.6.4-.9.6-.9 1.2M8 11.3v.01`,
  info: `${RING}M8 7.5V11M8 5.1v.01`,
  silent: "M1.75 6.25a9 9 0 0 1 12.5 0M4.25 9.25a5.5 5.5 0 0 1 7.5 0M8 12.5v.01M2.5 2l11 12",
  turning: "M13.5 8a5.5 5.5 0 1 1-1.8-4.07M12.25 1.5v2.9h-2.9",
  undo: "M5.5 3L2.5 6l3 3M2.5 6h7.25a3.5 3.5 0 0 1 0 7H6.5",
  mended: "M9 1.75L3.25 9H7.5L7 14.25L12.75 7H8.5z",
  person: "M8 2.25a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 1 0 0-5.5M2.75 13.75c.5-2.5 2.5-3.75 5.25-3.75s4.75 1.25 5.25 3.75",
  search: "M7 2.25a4.75 4.75 0 1 0 0 9.5a4.75 4.75 0 1 0 0-9.5M10.5 10.5l3.25 3.25",
  theme: `${RING}M8 1.75v12.5M8 5l3-2.3M8 8.5l5.3-3.7M8 12l6.2-4.2`,
  leave: "M6.5 2.5h-4v11h4M10.5 5l3 3l-3 3M13.5 8h-7.5",
  plus: "M8 3.5v9M3.5 8h9",
  minus: "M3.5 8h9",
  fit: "M2.5 6V2.5H6M10 2.5h3.5V6M13.5 10v3.5H10M6 13.5H2.5V10",
  right: "M6 4l4 4l-4 4",
  down: "M4 6l4 4l4-4",
};

// glyph is for inside another drawing.
export const glyph = (name, x, y) => h("path.glyph", { d: SHAPES[name], transform: `translate(${x} ${y})` });

export const icon = (name) => h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": true }, glyph(name, 0, 0));
