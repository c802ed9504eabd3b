// Each state has a word, a shape and a tone, so that none is told by colour alone.
import { h } from "../core/dom.js";
import { words } from "../core/text.js";
import { icon } from "./icons.js";

const LOOKS = [
  ["good", "check", ["compliant", "kept", "applied", "passed", "alive"]],
  ["busy", "mended", ["repaired"]],
  ["busy", "undo", ["undone"]],
  ["busy", "turning", ["converging", "planning", "policy_check", "rolling_out"]],
  ["busy", "clock", ["baking"]],
  ["warn", "warning", ["drifted", "flapping", "overridden"]],
  ["warn", "blocked", ["blocked"]],
  ["warn", "clock", ["held"]],
  ["warn", "person", ["awaiting_override", "awaiting_approval"]],
  ["warn", "question", ["undecided"]],
  ["warn", "undo", ["rolling_back"]],
  ["bad", "cross", ["failing", "failed", "errored"]],
  ["bad", "undo", ["rolled_back"]],
  ["paused", "pause", ["paused"]],
  ["stale", "silent", ["stale", "silent"]],
  ["plain", "clock", ["pending", "queued", "waiting"]],
  ["plain", "blocked", ["discarded", "unmanaged"]],
];

const looks = new Map(LOOKS.flatMap(([tone, shape, states]) => states.map((state) => [state, { tone, shape }])));

export const lookOf = (state) => looks.get(state) ?? { tone: "plain", shape: "question" };

// The worst come first.
export const STANDINGS = ["stale", "failing", "drifted", "paused", "converging", "unmanaged", "compliant"];
export const TROUBLES = ["failed", "blocked", "held", "drifted", "flapping"];
export const OUTCOMES = [...TROUBLES, "unknown", "pending", "undone", "repaired", "kept"];

// stateOf gives a resource's outcome, unless that hides a fight over it.
export const stateOf = (resource) => (resource.flapping && !TROUBLES.includes(resource.outcome) ? "flapping" : resource.outcome);

export function badge(state, text = words(state)) {
  const { tone, shape } = lookOf(state);
  return h("span.badge", { "data-tone": tone }, icon(shape), text);
}

// mark is a badge with no background, for where there are many.
export function mark(state, text = words(state)) {
  const { tone, shape } = lookOf(state);
  return h("span.mark", { "data-tone": tone }, icon(shape), text);
}
