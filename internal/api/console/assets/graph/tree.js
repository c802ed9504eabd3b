// Turns a node's graph into a tree of groups, none with more children than can be taken in at a glance.
// An item is a resource, or a group with children: a component, or a kind, folder or range that is made up here.
import { byName } from "../core/text.js";

// A component with more children than CROWD has them grouped by kind, where a kind has more than FEW.
const CROWD = 30;
const FEW = 4;
const MOST_IN_GROUP = 24;
const END = ":end";

export const keyOf = (id) => `${id.kind} ${id.name}`;

function group(type, kind, name, children) {
  return { type, kind, name, children, key: `${type}:${kind}:${children[0].key}:${name}`, order: children[0].order };
}

function commonFolder(items) {
  let folder = items[0].name.slice(0, items[0].name.lastIndexOf("/") + 1);
  for (const { name } of items) {
    while (!name.startsWith(folder)) folder = folder.slice(0, folder.slice(0, -1).lastIndexOf("/") + 1);
  }
  return folder;
}

const lastPart = (name) => name.slice(name.slice(0, -1).lastIndexOf("/") + 1);

function inRanges(kind, sorted) {
  if (sorted.length <= MOST_IN_GROUP) return sorted;
  const size = Math.ceil(sorted.length / Math.min(MOST_IN_GROUP, Math.ceil(sorted.length / MOST_IN_GROUP)));
  const ranges = [];
  for (let i = 0; i < sorted.length; i += size) {
    const some = sorted.slice(i, i + size);
    ranges.push(some.length === 1 ? some[0] : group("range", kind, `${lastPart(some[0].name)} – ${lastPart(some.at(-1).name)}`, inRanges(kind, some)));
  }
  return ranges;
}

function inFolders(kind, sorted) {
  if (sorted.length <= MOST_IN_GROUP) return sorted;
  const from = commonFolder(sorted).length;
  const folders = Map.groupBy(sorted, ({ name }) => name.slice(0, name.indexOf("/", from) + 1));
  const parts = [...folders].flatMap(([folder, inside]) =>
    folder && inside.length > FEW ? [group("folder", kind, commonFolder(inside), inFolders(kind, inside))] : inside);
  return inRanges(kind, parts.sort((a, b) => byName(a.name, b.name)));
}

function inKinds(children) {
  if (children.length <= CROWD) return children;
  return [...Map.groupBy(children, (child) => child.kind)].flatMap(([kind, same]) => {
    if (same.length <= FEW) return same;
    same.sort((a, b) => byName(a.name, b.name));
    return [group("kind", kind, commonFolder(same) || `${same.length} of this kind`, inFolders(kind, same))];
  });
}

function adopt(parent, items) {
  parent.edges = new Map();
  parent.size = 0;
  for (const child of parent.children) {
    Object.assign(child, { parent, depth: parent.depth + 1 });
    items.set(child.key, child);
    if (child.children) adopt(child, items);
    parent.size += child.size;
  }
}

// lift keeps an edge between the two siblings that hold its ends. One between a component and its own member says nothing.
function lift(source, target, edge) {
  let [from, to] = [source, target];
  while (from.depth > to.depth) from = from.parent;
  while (to.depth > from.depth) to = to.parent;
  if (from === to) return;
  while (from.parent !== to.parent) [from, to] = [from.parent, to.parent];
  const key = `${from.key}\n${to.key}`;
  const lifted = from.parent.edges.get(key) ?? { key, from, to, refresh: false, inferred: true, ends: new Set([from, to]) };
  lifted.refresh ||= edge.refresh;
  lifted.inferred &&= edge.inferred;
  lifted.ends.add(source).add(target);
  from.parent.edges.set(key, lifted);
}

// buildTree keeps the resources whose keys are in wanted, or with null all, and the components around them.
export function buildTree(graph, wanted) {
  const root = { key: "", depth: 0, children: [] };
  const components = new Map();
  graph.nodes.forEach(({ role, kind, name, within }, order) => {
    const key = keyOf({ kind, name });
    if (role === "end" || (role !== "start" && wanted && !wanted.has(key))) return;
    const item = { key, kind, name, order, ...(role === "start" ? { type: "component", children: [] } : { type: "resource", size: 1 }) };
    // A component starts before its members, so looking only backwards loses nothing, and cannot make a loop.
    ((within && components.get(keyOf(within))) ?? root).children.push(item);
    if (item.children) components.set(key, item);
  });
  for (const parent of [...components.values()].reverse().concat(root)) {
    parent.children = inKinds(parent.children.filter((child) => child.children?.length !== 0 || !wanted));
  }
  const items = new Map();
  adopt(root, items);
  const find = ({ kind, name }) => items.get(keyOf({ kind: kind.endsWith(END) ? kind.slice(0, -END.length) : kind, name }));
  for (const edge of graph.edges) {
    const [source, target] = [find(edge.from), find(edge.to)];
    if (source && target) lift(source, target, edge);
  }
  return { root, items };
}

// lineage gives an item and the groups around it.
export const lineage = (item) => (item?.parent ? [item, ...lineage(item.parent)] : []);

// tally counts each group's resources by state.
export function tally(root, stateOf) {
  const tallies = new Map();
  const count = (parent) => {
    const counts = new Map();
    for (const child of parent.children) {
      for (const [state, more] of child.children ? count(child) : [[stateOf(child.key), 1]]) counts.set(state, (counts.get(state) ?? 0) + more);
    }
    tallies.set(parent, counts);
    return counts;
  };
  count(root);
  return tallies;
}

// unfolding gives the keys of the groups to show open: the troubled first, and others than components only while there is little to see.
export function unfolding(root, isTroubled, room) {
  const open = new Set();
  const folded = root.children.filter((child) => child.children);
  for (let shown = root.children.length; folded.length > 0; ) {
    const [next] = folded.splice(Math.max(0, folded.findIndex(isTroubled)), 1);
    const isWorthIt = (next.type === "component" || isTroubled(next) || shown <= room / 2) && shown + next.children.length - 1 <= room;
    // A group that is all there is to see would only be in the way.
    if (shown > 1 && !isWorthIt) continue;
    open.add(next.key);
    shown += next.children.length - 1;
    folded.push(...next.children.filter((child) => child.children));
  }
  return open;
}
