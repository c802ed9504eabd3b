// The fleet's past: a column of standings for each step of time, over a row of its repairs and failures.
import { h } from "../core/dom.js";
import { clock, number, plural } from "../core/text.js";
import { empty, faint } from "./parts.js";
import { lookOf, mark, STANDINGS } from "./states.js";

const MOST_TICKS = 5;

const totalOf = ({ counts }) => STANDINGS.reduce((sum, standing) => sum + (counts?.[standing] ?? 0), 0);
const present = (sample) => STANDINGS.filter((standing) => sample.counts?.[standing] > 0);
const minute = (time) => clock(time, { seconds: false });
const total = (state, count, noun) => (count > 0 ? mark(state, plural(count, noun)) : faint(`no ${noun}s`));

function inWords(sample) {
  const standings = present(sample).map((standing) => `${sample.counts[standing]} ${standing}`).join(", ") || "no record";
  return `${minute(sample.at)}: ${standings}; ${plural(sample.repairs, "repair")}, ${plural(sample.failures, "failure")}`;
}

function column(sample, busiest, props) {
  const bar = (count, tone) => count > 0 && h("i", { key: tone, "data-tone": tone, vars: { share: count / busiest } });
  return h("div.moment", { key: sample.at, ...props },
    h("div.standings", present(sample).map((standing) =>
      h("i", { key: standing, "data-tone": lookOf(standing).tone, vars: { share: sample.counts[standing] / totalOf(sample) } }))),
    h("div.activity", bar(sample.failures, "bad"), bar(sample.repairs, "busy")));
}

// timeline gives a function that draws samples. The pointer or the arrow keys choose one to read.
export function timeline() {
  let chosenAt = null;
  return (samples) => {
    if (!samples?.length) return empty("Nothing has been recorded yet.");
    const last = samples.length - 1;
    const found = samples.findIndex(({ at }) => at === chosenAt);
    const index = found < 0 ? last : found;
    const chosen = samples[index];
    const busiest = Math.max(...samples.map(({ repairs, failures }) => repairs + failures));
    const onkeydown = (event) => {
      const to = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: last }[event.key];
      if (to === undefined) return;
      event.preventDefault();
      chosenAt = samples[to]?.at ?? chosen.at;
    };
    const forget = () => (chosenAt = null);
    const slider = { role: "slider", "aria-label": "Time", "aria-valuemin": 0, "aria-valuemax": last, "aria-valuenow": index, "aria-valuetext": inWords(chosen) };
    const ticks = Array.from({ length: MOST_TICKS - 1 }, (_, i) => samples[Math.floor((i * samples.length) / (MOST_TICKS - 1))].at);
    return h("div.timeline",
      h("div.moments", { ...slider, tabindex: 0, onkeydown, onpointerleave: forget, onblur: forget },
        samples.map((sample, i) => column(sample, busiest, { class: i === found && "chosen", onpointerenter: () => (chosenAt = sample.at) }))),
      h("div.ticks", { "aria-hidden": true }, ticks.map((at) => h("span", minute(at))), h("span", "now")),
      h("p.readout", { "aria-hidden": true },
        h("strong", `At worst, from ${minute(chosen.at)}`),
        present(chosen).map((standing) => mark(standing, `${number(chosen.counts[standing])} ${standing}`)),
        totalOf(chosen) === 0 && faint("no record"),
        h("span.grow"),
        total("repaired", chosen.repairs, "repair"),
        total("failed", chosen.failures, "failure")));
  };
}
