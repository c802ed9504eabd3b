// The address's fragment holds the page and its filters, so that any view can be linked to.
import { redraw } from "./dom.js";

export const route = { parts: [], query: new URLSearchParams() };

function decode(part) {
  try {
    return decodeURIComponent(part);
  } catch {
    return part;
  }
}

function read() {
  const [, path, query] = /^#?([^?]*)\??(.*)$/s.exec(location.hash);
  route.parts = path.split("/").filter(Boolean).map(decode);
  route.query = new URLSearchParams(query);
  redraw();
}

export function watchRoute() {
  addEventListener("hashchange", read);
  read();
}

// queryText leaves out what is empty, and repeats a name for each item of an array.
export function queryText(query) {
  const given = Object.entries(query).flatMap(([name, values]) => [values].flat().map((value) => [name, value])).filter(([, value]) => (value ?? "") !== "");
  return given.length > 0 ? `?${new URLSearchParams(given)}` : "";
}

export const link = (parts, query = {}) => `#/${parts.map(encodeURIComponent).join("/")}${queryText(query)}`;
export const nodeLink = (node, query) => link(["nodes", node], query);
export const resourceLink = (node, id) => link(["nodes", node, id.kind, id.name]);
export const runLink = (id) => link(["runs", id]);

export const setting = (name) => route.query.get(name) ?? "";

// here links to this page, with some settings changed.
export const here = (changes) => link(route.parts, { ...Object.fromEntries(route.query), ...changes });

export function go(address, { replace = false } = {}) {
  if (replace) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
  read();
}
