// The pieces that pages are made of.
import { h } from "../core/dom.js";
import { go, here, nodeLink, resourceLink, runLink, setting } from "../core/route.js";
import { session } from "../core/session.js";
import { clock, number, short, since } from "../core/text.js";
import { icon } from "./icons.js";

export const empty = (text) => h("p.empty", text);
export const faint = (...children) => h("span.faint", children);
export const code = (text) => h("code", text);

// sentence makes one of an error, and leaves a name such as web1 at its start as it is.
export const sentence = (text) => text.replace(/^[a-z](?=[a-z]* )/, (first) => first.toUpperCase()) + (/[.?!]$/.test(text) ? "" : ".");

// lines keeps the line ends of a message, which anywhere else are shown as control characters.
export const lines = (text) => text.trimEnd().split("\n").map((line) => h("span.line", line));

export const ago = (time) => time && h("time", { datetime: time, title: clock(time) }, `${since(time)} ago`);
export const at = (time) => h("time", { datetime: time, title: `${time}, ${since(time)} ago` }, clock(time));

export const nodeName = (node) => h("a.name", { href: nodeLink(node) }, node);

export function resourceName(id, node, props = {}) {
  const parts = [h("span.kind", id.kind), " ", h("span.path", id.name)];
  return node ? h("a.resource", { href: resourceLink(node, id), ...props }, parts) : h("span.resource", parts);
}

export function revisionName(revision, run) {
  const name = revision && h("code", { title: revision }, short(revision));
  return run > 0 && session.deploys ? [h("a", { href: runLink(run) }, `run ${run}`), " ", faint(name)] : name;
}

export const labels = (all) => Object.entries(all ?? {}).map(([name, value]) => h("span.label", `${name}=${value}`));

const MOST_NAMES = 12;

export function nodeNames(nodes) {
  const names = (some) => h("span.names", some.map((node) => [nodeName(node), " "]));
  const rest = nodes.slice(MOST_NAMES);
  return [names(nodes.slice(0, MOST_NAMES)), rest.length > 0 && h("details", h("summary", `${number(rest.length)} more`), names(rest))];
}

export const button = (text, onclick, look) => h("button.button", { type: "button", key: text, class: look, onclick }, text);

export const iconButton = (shape, label, onclick) =>
  h("button.button.square", { type: "button", key: shape, title: label, "aria-label": label, onclick }, icon(shape));

// heading takes the pages above this one as [text, address].
export function heading({ above = [], title, beside, actions }) {
  const trail = above.map(([text, href]) => [h("a", { href }, text), icon("right")]);
  return h("header.heading",
    h("div", above.length > 0 && h("nav.trail", { "aria-label": "Breadcrumb" }, trail), h("div.title", h("h1", title), beside)),
    h("div.actions", actions));
}

export const card = (title, { tools, look } = {}, ...body) =>
  h("section.card", { key: title, class: look, "aria-label": title }, h("header", h("h2", title), h("div.tools", tools)), body);

const NOTICE_SHAPES = { bad: "cross", warn: "warning", plain: "info", stale: "silent" };

export const notice = (tone, ...body) => h("div.notice", { "data-tone": tone }, icon(NOTICE_SHAPES[tone]), h("div", body));

// facts takes [term, value] pairs, and leaves out those with no value.
export const facts = (pairs) => h("dl.facts", pairs.map(([term, value]) => Boolean(value) && h("div", { key: term }, h("dt", term), h("dd", value))));

// table takes columns as [title, cell(row), class].
export function table(rows, keyOf, columns) {
  return h("div.scroller", h("table",
    h("thead", h("tr", columns.map(([title, , look]) => h("th", { scope: "col", class: look }, title)))),
    h("tbody", rows.map((row) => h("tr", { key: keyOf(row) }, columns.map(([, cell, look]) => h("td", { class: look }, cell(row))))))));
}

// pager gives a function that draws the first of many items, and a button for more.
export function pager(step) {
  let most = step;
  return (items, draw) => [
    draw(items.slice(0, most)),
    items.length > most && h("footer.more", faint(`${number(most)} of ${number(items.length)}`), button("Show more", () => (most += 2 * step))),
  ];
}

// when draws a source's value, or says why there is none.
export function when(source, draw) {
  if (source.value !== undefined) return draw(source.value);
  return source.error ? h("p.empty.refused", lines(sentence(source.error.message))) : h("p.empty", { "aria-busy": true }, "Loading…");
}

// search, choice and tabs keep their values in the address.
export function search(label) {
  const oninput = (event) => go(here({ q: event.target.value }), { replace: true });
  return h("label.search", icon("search"),
    h("input", { type: "search", "data-search": true, "aria-label": label, placeholder: label, spellcheck: "false", value: setting("q"), oninput }),
    h("kbd", { "aria-hidden": true }, "/"));
}

// choice takes options as [value, text].
export function choice(label, name, options) {
  const chosen = setting(name);
  const all = options.some(([value]) => value === chosen) ? options : [...options, [chosen, chosen]];
  return h("select", { key: name, "aria-label": label, value: chosen, onchange: (event) => go(here({ [name]: event.target.value })) },
    all.map(([value, text]) => h("option", { key: value, value }, text)));
}

export function tabs(label, name, options) {
  return h("nav.tabs", { "aria-label": label },
    options.map(([value, text]) => h("a", { href: here({ [name]: value }), "aria-current": setting(name) === value }, text)));
}
