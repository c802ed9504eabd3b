// Describes elements, and changes the document to match, so that focus, selection and scrolling outlast an update.
// Strings only ever become text nodes and attribute values.
import { visible } from "./text.js";

const SVG = "http://www.w3.org/2000/svg";
const READ_ALOUD = new Set(["title", "aria-label", "aria-valuetext"]);

class Described {
  constructor(spec, props, children) {
    Object.assign(this, { spec, props, children });
  }
}

// h describes an element, as in h("a.quiet", {href}, "text"). Children may be nested in arrays, and null or false for none.
// Three props are no attributes: key tells siblings apart, made gets a new element, and vars sets CSS variables.
export function h(spec, ...children) {
  const props = children[0]?.constructor === Object ? children.shift() : {};
  return new Described(spec, props, children);
}

const drawn = new WeakMap();

function create(parent, child) {
  if (!(child instanceof Described)) return document.createTextNode("");
  const [tag] = child.spec.split(".");
  return tag === "svg" || parent.namespaceURI === SVG ? document.createElementNS(SVG, tag) : document.createElement(tag);
}

function setProp(element, name, value) {
  if (name.startsWith("on")) {
    element[name] = value ? (event) => void (value(event), redraw()) : null;
  } else if (name === "vars") {
    for (const [variable, text] of Object.entries(value ?? {})) element.style.setProperty(`--${variable}`, text);
  } else if (value === undefined || value === null || (value === false && !name.startsWith("aria-"))) {
    element.removeAttribute(name);
  } else {
    const text = value === true && !name.startsWith("aria-") ? "" : String(value);
    element.setAttribute(name, READ_ALOUD.has(name) ? visible(text) : text);
  }
}

function update(node, child, key) {
  const before = drawn.get(node);
  if (!(child instanceof Described)) {
    if (before?.text !== child) node.data = visible(String(child));
    drawn.set(node, { key, text: child });
    return;
  }
  const { key: _, made, value, ...props } = child.props;
  props.class = [...child.spec.split(".").slice(1), props.class].filter(Boolean).join(" ") || null;
  for (const name in { ...before?.props, ...props }) {
    if (props[name] !== before?.props[name]) setProp(node, name, props[name]);
  }
  drawn.set(node, { key, props });
  patch(node, child.children);
  if (value !== undefined && (!before || node.value !== value)) node.value = value;
  if (!before) made?.(node);
}

function patch(parent, children) {
  const seen = new Map();
  const wanted = new Map();
  for (const child of children.flat(Infinity)) {
    if (child === null || child === undefined || child === false || child === "") continue;
    const name = child instanceof Described ? `${child.spec} ${child.props.key ?? ""}` : "";
    seen.set(name, (seen.get(name) ?? 0) + 1);
    wanted.set(`${seen.get(name)} ${name}`, child);
  }
  const kept = new Map();
  for (const node of [...parent.childNodes]) {
    const key = drawn.get(node)?.key;
    if (wanted.has(key)) kept.set(key, node);
    else node.remove();
  }
  let next = parent.firstChild;
  for (const [key, child] of wanted) {
    const node = kept.get(key) ?? create(parent, child);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
    update(node, child, key);
  }
}

let draw = null;
let planned = false;

export function mount(root, view) {
  draw = () => {
    const focused = document.activeElement;
    patch(root, [view()]);
    // An element that is moved, or taken away, loses the focus.
    if (focused !== document.body && document.activeElement === document.body) {
      (focused.isConnected ? focused : document.querySelector("main"))?.focus({ preventScroll: true });
    }
  };
  redraw();
}

export function redraw() {
  if (planned) return;
  planned = true;
  requestAnimationFrame(() => {
    planned = false;
    draw();
  });
}

// remember gives a function that computes again only when one of its arguments is another.
export function remember(compute) {
  let last = null;
  let result;
  return (...args) => {
    if (!last || args.some((arg, i) => arg !== last[i])) [last, result] = [args, compute(...args)];
    return result;
  };
}
