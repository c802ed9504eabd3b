// What the nodes of a wave have done since it began.
import { get, path } from "../core/api.js";
import { h } from "../core/dom.js";
import { setting } from "../core/route.js";
import { eventList } from "../ui/events.js";
import { card, choice, nodeName, notice, when } from "../ui/parts.js";

// A stream for each node would use up the browser's connections, so the nodes are asked in turn, a few at a time.
const MOST_NODES = 12;
const AT_ONCE = 3;
const EVENTS_OF_NODE = 30;
const MOST_EVENTS = 60;
// A node's clock may differ from the voter's by this much.
const LEEWAY = 2000;
const PATIENCE = 4000;

function chosenWave(run) {
  const begun = (run?.waves ?? []).filter((wave) => wave.started_at);
  return begun[Number(setting("wave")) - 1] ?? begun.at(-1);
}

const chosenNodes = (wave) => (wave.nodes.includes(setting("node")) ? [setting("node")] : wave.nodes.slice(0, MOST_NODES));

// A node that does not answer keeps what it gave before, beside its error, and does not hold the others up.
async function readNode(node, period, signal, last = { events: [] }) {
  const ask = (query) => get(path("nodes", node, "history"), { ...period, limit: EVENTS_OF_NODE, ...query }, AbortSignal.any([signal, AbortSignal.timeout(PATIENCE)]));
  try {
    const newer = await ask({ after: last.events.at(-1)?.seq });
    const fellBehind = newer.more && last.events.length > 0;
    const events = fellBehind ? (await ask({})).events : [...last.events, ...(newer.events ?? [])];
    return { events: events.slice(-EVENTS_OF_NODE) };
  } catch (error) {
    return { events: last.events, error };
  }
}

async function read(run, signal, last) {
  const wave = chosenWave(run);
  const logs = new Map();
  if (!wave) return logs;
  const shifted = (time, by) => time && new Date(Date.parse(time) + by).toISOString();
  const period = { since: shifted(wave.started_at, -LEEWAY), until: shifted(run.ended_at, LEEWAY) };
  const waiting = chosenNodes(wave);
  const work = async () => {
    for (let node; (node = waiting.shift()); ) logs.set(node, await readNode(node, period, signal, last?.get(node)));
  };
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return logs;
}

// logsCard takes the run's source, and gives a function that draws the card.
export function logsCard(scope, run) {
  const source = scope.poll(1000, (signal, last) => read(run.value, signal, last), { patience: (PATIENCE * MOST_NODES) / AT_ONCE });
  scope.resetOn(source, () => `${chosenWave(run.value)?.started_at} ${setting("node")}`);

  function body(logs) {
    // The leeway must not let in the work of the runs before and after this one.
    const isOurs = (event) => {
      const time = Date.parse(event.time);
      const isWithin = time >= Date.parse(chosenWave(run.value).started_at) && !(time > Date.parse(run.value.ended_at));
      return isWithin || event.run === run.value.id;
    };
    const pairs = [...logs].flatMap(([node, { events }]) => events.filter(isOurs).map((event) => [event, node]));
    pairs.sort(([a], [b]) => Date.parse(b.time) - Date.parse(a.time) || b.seq - a.seq);
    return [
      [...logs].map(([node, { error }]) => error && notice("stale", "The log of ", nodeName(node), ` is not live: ${error.message}.`)),
      h("div.feed", { tabindex: 0, role: "group", "aria-label": "Events, the newest first" }, eventList(pairs.slice(0, MOST_EVENTS), { named: true })),
    ];
  }

  return () => {
    const wave = chosenWave(run.value);
    if (!wave) return null;
    const begun = run.value.waves.filter(({ started_at: startedAt }) => startedAt);
    const tools = [
      choice("Wave", "wave", [["", "The latest wave"], ...begun.map((_, i) => [String(i + 1), `Wave ${i + 1}`])]),
      choice("Node", "node", [["", wave.nodes.length > MOST_NODES ? `Its first ${MOST_NODES} nodes` : "All its nodes"], ...wave.nodes.map((node) => [node, node])]),
    ];
    return card("Logs", { tools, look: "logs" }, when(source, body));
  };
}
