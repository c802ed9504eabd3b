// Puts boxes in layers, so that edges run one way. "along" is that way, and "across" the other.

const BETWEEN_LAYERS = 34;
const BETWEEN_BOXES = 12;
const SWEEPS = 4;

// rank gives each vertex its layer. Grouping can make cycles; they are broken in the program's own order.
function rank(vertices) {
  const waiting = new Set(vertices);
  const ordered = [];
  while (waiting.size > 0) {
    const left = [...waiting];
    const next = left.find((vertex) => !vertex.sources.some((source) => waiting.has(source))) ?? left[0];
    next.layer = Math.max(-1, ...next.sources.filter((source) => !waiting.has(source)).map((source) => source.layer)) + 1;
    waiting.delete(next);
    ordered.push(next);
  }
  // What waits for nothing goes just before what needs it.
  for (const vertex of ordered) {
    if (vertex.sources.length === 0) vertex.layer = Math.min(...vertex.targets.map((target) => target.layer)) - 1;
  }
}

const middle = (vertex) => vertex.across + vertex.breadth / 2;
const meanOf = (vertices) => vertices.reduce((sum, vertex) => sum + middle(vertex), 0) / vertices.length;

// settle moves a layer's vertices towards their neighbours on one side, as far as they leave each other room.
function settle(layer, side) {
  for (const vertex of layer) vertex.wish = vertex[side].length > 0 ? meanOf(vertex[side]) : middle(vertex);
  layer.sort((a, b) => a.wish - b.wish);
  let free = -Infinity;
  let pushed = 0;
  for (const vertex of layer) {
    vertex.across = Math.max(free, vertex.wish - vertex.breadth / 2);
    free = vertex.across + vertex.breadth + BETWEEN_BOXES;
    pushed += middle(vertex) - vertex.wish;
  }
  for (const vertex of layer) vertex.across -= pushed / layer.length;
}

// arrange takes boxes with a length and a breadth, and edges between them. It gives each box its place,
// and each edge the points that it passes through, as [along, across].
export function arrange(boxes, edges) {
  const vertexFor = (box) => ({ ...box, across: 0, sources: [], targets: [], before: [], after: [] });
  const vertices = new Map(boxes.map((box) => [box.item, vertexFor(box)]));
  for (const { from, to } of edges) {
    vertices.get(from).targets.push(vertices.get(to));
    vertices.get(to).sources.push(vertices.get(from));
  }
  rank([...vertices.values()]);

  // An edge gets a lane of its own in each layer that it crosses.
  const all = [...vertices.values()];
  const chains = edges.map((edge) => {
    const [from, to] = [vertices.get(edge.from), vertices.get(edge.to)];
    const chain = [from];
    for (let layer = from.layer + 1; layer < to.layer; layer++) chain.push({ ...vertexFor({ length: 0, breadth: 0 }), layer });
    all.push(...chain.slice(1));
    chain.push(to);
    for (let i = 1; i < chain.length && from.layer < to.layer; i++) {
      chain[i - 1].after.push(chain[i]);
      chain[i].before.push(chain[i - 1]);
    }
    return { edge, chain };
  });

  const layers = [...Map.groupBy(all, (vertex) => vertex.layer)].sort(([a], [b]) => a - b).map(([, layer]) => layer);
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (const layer of layers) settle(layer, "before");
    for (const layer of layers.toReversed()) settle(layer, "after");
  }
  for (const layer of layers) settle(layer, "before");

  const least = all.reduce((low, vertex) => Math.min(low, vertex.across), Infinity);
  let along = 0;
  for (const layer of layers) {
    const room = Math.max(...layer.map((vertex) => vertex.length));
    for (const vertex of layer) Object.assign(vertex, { across: vertex.across - least, along, end: along + room });
    along += room + BETWEEN_LAYERS;
  }
  const passage = (vertex, i, chain) => {
    if (i === chain.length - 1) return [[vertex.along, middle(vertex)]];
    return [[vertex.along + (i === 0 ? vertex.length : 0), middle(vertex)], [vertex.end, middle(vertex)]];
  };
  return {
    length: Math.max(0, along - BETWEEN_LAYERS),
    breadth: all.reduce((high, vertex) => Math.max(high, vertex.across + vertex.breadth), 0),
    boxes: [...vertices.values()],
    wires: chains.map(({ edge, chain }) => ({ edge, points: chain.flatMap(passage) })),
  };
}
