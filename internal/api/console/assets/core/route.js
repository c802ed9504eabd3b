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

function read(address) {
  const [, path, query] = /^#?([^?]*)\??(.*)$/s.exec(address);
  route.parts = path.split("/").filter(Boolean).map(decode);
  route.query = new URLSearchParams(query);
  redraw();
}

export function watchRoute() {
  addEventListener("hashchange", () => read(location.hash));
  read(location.hash);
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
  // Browsers ignore or refuse changes of address that come as fast as a held key, and the page must follow all the same.
  read(address);
  if (replace) history.replaceState(null, "", address);
  else history.pushState(null, "", address);
}
