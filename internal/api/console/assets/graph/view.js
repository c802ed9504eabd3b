// A node's graph: what is folded and selected, and what the pointer and the keys do.
import { h, remember } from "../core/dom.js";
import { go, here, resourceLink, setting } from "../core/route.js";
import { number } from "../core/text.js";
import { button, faint, iconButton, resourceName } from "../ui/parts.js";
import { mark, OUTCOMES, TROUBLES } from "../ui/states.js";
import { Camera } from "./camera.js";
import { handle, layOut, neighbour } from "./layout.js";
import { box, legend, markers, wire } from "./shapes.js";
import { buildTree, lineage, tally, unfolding } from "./tree.js";

// ROOM is how many boxes are shown before anyone asks for more.
const ROOM = 28;
const ZOOM = 1.25;
const PAN = 80;
const ARROWS = new Map([["ArrowLeft", [-1, 0]], ["ArrowRight", [1, 0]], ["ArrowUp", [0, -1]], ["ArrowDown", [0, 1]]]);

export class GraphView {
  #camera = new Camera();
  // chosen has the groups that the user has folded or unfolded. It is replaced at each change.
  #chosen = new Map();
  #resources;
  #tree;
  #tallies;
  #fresh;
  #drawing;

  constructor(node) {
    this.node = node;
  }

  #stateOf = (key) => this.#resources.get(key)?.state ?? "unknown";
  #treeFor = remember(buildTree);
  #talliesFor = remember((tree) => tally(tree.root, this.#stateOf));

  // What is unfolded by default is settled once for a tree, so that boxes do not jump as states change.
  #defaultsFor = remember((tree) => unfolding(tree.root, (group) => TROUBLES.includes(this.#summary(group).state), ROOM));

  #drawingFor = remember((tree, chosen) => {
    const defaults = this.#defaultsFor(tree);
    const drawing = layOut(tree.root, ({ key }) => chosen.get(key) ?? defaults.has(key));
    const troubled = drawing.boxes.find(({ item, isFrame }) => !isFrame && TROUBLES.includes(this.#summary(item).state));
    this.#camera.frame(drawing, drawing.boxes.find(({ item }) => item.key === setting("select")) ?? troubled);
    return drawing;
  });

  // A selection from a link may be folded away.
  #unfoldTo = remember((selected) => {
    const above = lineage(selected?.parent).map(({ key }) => [key, true]);
    const isHidden = !this.#drawing?.boxes.some(({ item }) => item === selected);
    if (above.length > 0 && isHidden) this.#chosen = new Map([...this.#chosen, ...above]);
  });

  #follow = remember(() => this.#selectedBox && this.#camera.reveal(handle(this.#selectedBox)));

  get #selected() {
    return this.#tree.items.get(setting("select"));
  }

  get #selectedBox() {
    const selected = this.#selected;
    return this.#drawing.boxes.find(({ item }) => item === selected);
  }

  #summary(item) {
    if (!item.children) return { state: this.#stateOf(item.key), count: 1 };
    const counts = this.#tallies.get(item);
    const state = OUTCOMES.find((outcome) => counts.has(outcome)) ?? "kept";
    return { state, count: counts.get(state) ?? 0 };
  }

  #select(item) {
    go(here({ select: item?.key }), { replace: true });
  }

  #activate({ item, isFrame }) {
    this.#select(item);
    if (item.children) this.#chosen = new Map(this.#chosen).set(item.key, !isFrame);
    else go(resourceLink(this.node, item));
  }

  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [way, from, camera] = [ARROWS.get(event.key), this.#selectedBox, this.#camera];
    if (way && event.shiftKey) camera.pan(-way[0] * PAN, -way[1] * PAN);
    else if (way) this.#select((from ? (neighbour(this.#drawing.boxes, from, way) ?? from) : this.#drawing.boxes[0])?.item);
    else if (["Enter", " "].includes(event.key) && from) this.#activate(from);
    else if (["+", "="].includes(event.key)) camera.zoom(ZOOM);
    else if (event.key === "-") camera.zoom(1 / ZOOM);
    else if (event.key === "0") camera.fit();
    else if (event.key === "Escape") this.#select(null);
    else return;
    event.preventDefault();
  }

  #box(placed) {
    const { item, isFrame } = placed;
    const onclick = (event) => {
      // A frame folds by its title, not by the room between its members.
      if (isFrame && event.target.matches(".body")) this.#select(item);
      else if (item.children) this.#activate(placed);
      else this.#select(item);
    };
    const ondblclick = () => !item.children && this.#activate(placed);
    return box(placed, { ...this.#summary(item), isFresh: this.#fresh.has(item) }, { class: item === this.#selected && "selected", onclick, ondblclick });
  }

  #caption() {
    const placed = this.#selectedBox;
    if (!placed) return [h("p.grow", faint("Select with a click or the arrow keys. Drag to pan.")), legend()];
    const { item, isFrame } = placed;
    if (!item.children) {
      const { state, error, note } = this.#resources.get(item.key) ?? {};
      return [mark(state ?? "unknown"), h("p.grow", resourceName(item), " ", faint((error ?? note)?.split("\n")[0])), h("a.button", { href: resourceLink(this.node, item) }, "Open")];
    }
    const counts = this.#tallies.get(item);
    return [
      h("p.grow", resourceName(item)),
      OUTCOMES.filter((state) => counts.has(state)).map((state) => mark(state, `${number(counts.get(state))} ${state}`)),
      button(isFrame ? "Fold" : "Unfold", () => this.#activate(placed)),
    ];
  }

  // draw takes the resources by key, the keys of those to show or null for all, and the keys of those that were just repaired.
  draw(graph, resources, wanted, fresh) {
    this.#resources = resources;
    this.#tree = this.#treeFor(graph, wanted);
    this.#fresh = new Set(fresh.flatMap((key) => lineage(this.#tree.items.get(key))));
    this.#tallies = this.#talliesFor(this.#tree, resources);
    this.#unfoldTo(this.#selected);
    this.#drawing = this.#drawingFor(this.#tree, this.#chosen);
    this.#follow(this.#selected);
    const [{ boxes, wires }, camera, selected] = [this.#drawing, this.#camera, this.#selected];
    const label = "The resources as a graph. Arrow keys select, and Enter opens. The list shows the same.";
    return h("div.graph",
      h("svg.canvas", { role: "application", "aria-label": label, tabindex: 0, made: (svg) => camera.attach(svg), onkeydown: (event) => this.#press(event) },
        markers(),
        h("g.world", { "aria-hidden": true },
          boxes.filter((placed) => placed.isFrame).map((placed) => this.#box(placed)),
          wires.map((placed) => wire(placed, selected)),
          boxes.filter((placed) => !placed.isFrame).map((placed) => this.#box(placed)))),
      h("div.zoom",
        iconButton("plus", "Zoom in", () => camera.zoom(ZOOM)),
        iconButton("minus", "Zoom out", () => camera.zoom(1 / ZOOM)),
        iconButton("fit", "Fit the graph", () => camera.fit())),
      h("footer.caption", { role: "status" }, this.#caption()));
  }
}
