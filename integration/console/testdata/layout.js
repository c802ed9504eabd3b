// Lays out seeded random graphs with everything unfolded, and gives what is wrong with them.
(async () => {
  const { buildTree } = await import("/assets/graph/tree.js");
  const { layOut } = await import("/assets/graph/layout.js");
  let seed = 1;
  const below = (limit) => (seed = (seed * 48271) % 2147483647) % limit;
  const holds = (a, b) => a.x <= b.x && a.y <= b.y && a.x + a.width >= b.x + b.width && a.y + a.height >= b.y + b.height;
  const meets = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

  const faults = [];
  for (let round = 0; round < 40; round++) {
    const [nodes, components, edges] = [[], [], []];
    for (let i = 0, size = 1 + below(150); i < size; i++) {
      const within = below(3) === 0 ? components[below(components.length || 1)] : undefined;
      const isComponent = below(15) === 0;
      const kind = isComponent ? "part" : ["file", "dir", "exec"][below(3)];
      nodes.push({ role: isComponent ? "start" : "resource", kind, name: `${"/a".repeat(below(3))}${"/".repeat(below(3))}${i}`, within });
      if (isComponent) components.push(nodes[i]);
      for (let more = i > 0 ? below(3) : 0; more > 0; more--) edges.push({ from: nodes[below(i)], to: nodes[i] });
    }
    const { boxes, wires } = layOut(buildTree({ nodes, edges }, null).root, () => true);
    const fault = (text) => faults.push(`round ${round}: ${text}`);
    if (boxes.filter(({ item }) => !item.children).length !== nodes.length - components.length) fault("a resource is lost or doubled");
    if (wires.some(({ d }) => /NaN|Infinity/.test(d)) || boxes.some(({ x, y }) => !Number.isFinite(x + y))) fault("a place is no number");
    for (const [i, a] of boxes.entries()) {
      for (const b of boxes.slice(i + 1)) {
        if (a.item.parent === b.item.parent && meets(a, b)) fault(`${a.item.key} overlaps ${b.item.key}`);
        if (a.item === b.item.parent && !holds(a, b)) fault(`${b.item.key} is outside ${a.item.key}`);
      }
    }
  }
  return faults;
})();
