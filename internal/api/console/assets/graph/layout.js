// Gives every item that is in sight its place. An open group is laid out on its own, and is then one big box among its siblings.
import { arrange } from "./layers.js";

export const BOX = { width: 196, height: 42 };
export const FRAME = { head: 32, padding: 12 };
const GAP = 12;
// SHAPE is the width that suits a height of 1.
const SHAPE = 1.5;

const bulk = ({ width, height }) => Math.max(width / SHAPE, height);

function layered(boxes, edges, isDown) {
  const turn = (a, b) => (isDown ? [b, a] : [a, b]);
  const arranged = arrange(boxes.map((box) => {
    const [length, breadth] = turn(box.width, box.height);
    return { ...box, length, breadth };
  }), edges);
  const [width, height] = turn(arranged.length, arranged.breadth);
  return {
    width,
    height,
    boxes: arranged.boxes.map((box) => {
      const [x, y] = turn(box.along, box.across);
      return { ...box, x, y };
    }),
    wires: arranged.wires.map(({ edge, points }) => ({ edge, isDown, points: points.map((point) => turn(...point)) })),
  };
}

// shelve adds the boxes that have no edges, in rows below the rest.
function shelve(drawing, boxes) {
  const area = [drawing, ...boxes].reduce((sum, box) => sum + (box.width + GAP) * (box.height + GAP), 0);
  const room = Math.max(drawing.width, Math.sqrt(area * SHAPE));
  let [x, y] = [0, drawing.height > 0 ? drawing.height + 2 * GAP : 0];
  for (const box of boxes) {
    if (x > 0 && x + box.width / 2 > room) [x, y] = [0, drawing.height + GAP];
    drawing.boxes.push({ ...box, x, y });
    drawing.width = Math.max(drawing.width, x + box.width);
    drawing.height = Math.max(drawing.height, y + box.height);
    x += box.width + GAP;
  }
  return drawing;
}

function inside(group, isOpen) {
  const boxes = group.children.map((item) => {
    if (!item.children?.length || !isOpen(item)) return { item, ...BOX };
    const inner = inside(item, isOpen);
    return { item, inner, width: inner.width + 2 * FRAME.padding, height: inner.height + FRAME.head + FRAME.padding };
  });
  const edges = [...group.edges.values()];
  const linked = new Set(edges.flatMap(({ from, to }) => [from, to]));
  const joined = boxes.filter((box) => linked.has(box.item)).sort((a, b) => a.item.order - b.item.order);
  const loose = boxes.filter((box) => !linked.has(box.item));
  const [rightwards, downwards] = [false, true].map((isDown) => shelve(layered(joined, edges, isDown), loose));
  return bulk(downwards) < bulk(rightwards) ? downwards : rightwards;
}

function curve(points, isDown) {
  return points.map(([x, y], i) => {
    if (i === 0) return `M${x} ${y}`;
    const [fromX, fromY] = points[i - 1];
    const way = isDown ? y - fromY : x - fromX;
    // An edge that must run backwards still leaves and arrives as the others do.
    const reach = way < 0 ? 40 : way / 2;
    return isDown ? `C${fromX} ${fromY + reach} ${x} ${y - reach} ${x} ${y}` : `C${fromX + reach} ${fromY} ${x - reach} ${y} ${x} ${y}`;
  }).join("");
}

// layOut gives the size of the whole, and its boxes and wires in the order in which to paint them.
export function layOut(root, isOpen) {
  const whole = inside(root, isOpen);
  const flat = { width: whole.width, height: whole.height, boxes: [], wires: [] };
  const place = (drawing, left, top) => {
    for (const { edge, points, isDown } of drawing.wires) flat.wires.push({ edge, d: curve(points.map(([x, y]) => [left + x, top + y]), isDown) });
    for (const { item, inner, x, y, width, height } of drawing.boxes) {
      flat.boxes.push({ item, x: left + x, y: top + y, width, height, isFrame: Boolean(inner) });
      if (inner) place(inner, left + x + FRAME.padding, top + y + FRAME.head);
    }
  };
  place(whole, 0, 0);
  return flat;
}

// handle is the part of a box that stands for it: for a frame, its title.
export const handle = (box) => (box.isFrame ? { ...box, width: BOX.width, height: FRAME.head } : box);

// neighbour finds the nearest box in a direction, and prefers those straight ahead.
export function neighbour(boxes, from, [right, down]) {
  const start = handle(from);
  let best = { cost: Infinity };
  for (const box of boxes) {
    const [x, y] = [box.x - start.x, box.y - start.y];
    const ahead = x * right + y * down;
    const cost = ahead + 3 * Math.abs(x * down + y * right);
    if (ahead > (right ? 2 * FRAME.padding : 0) && cost < best.cost) best = { cost, box };
  }
  return best.box;
}
