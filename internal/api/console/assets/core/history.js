// A node's history: its newest events, and then each new one as it is stored.
import { follow, get, path } from "./api.js";
import { redraw } from "./dom.js";
import { Source } from "./live.js";

const PAGE = 40;
const PULSE = 15_000;

// History's value is {events, more}, with the newest event first. query gives its filter, and moved hears of new events.
export class History extends Source {
  #room = PAGE;

  constructor(node, query, moved = () => {}) {
    super();
    Object.assign(this, { address: path("nodes", node, "history"), query, moved });
  }

  reset() {
    this.#room = PAGE;
    super.reset();
  }

  async attempt(signal) {
    const page = await get(this.address, { ...this.query(), limit: this.#room }, signal);
    signal.throwIfAborted();
    const first = { events: (page.events ?? []).reverse(), more: page.more };
    // Until the stream answers, a failure of the last one stands.
    this.value = first;
    redraw();
    const after = first.events[0]?.seq ?? 0;
    await follow(`${this.address}/stream`, { ...this.query(), after }, signal, (arrived) => {
      const events = [...arrived.reverse(), ...this.value.events];
      this.settle({ events: events.slice(0, this.#room), more: this.value.more || events.length > this.#room }, PULSE);
      if (arrived.length > 0) this.moved();
    });
  }

  async older() {
    const query = this.query();
    const before = this.value.events.at(-1).seq;
    this.#room += PAGE;
    try {
      const page = await get(this.address, { ...query, before, limit: PAGE });
      if (query !== this.query() || this.value?.events.at(-1)?.seq !== before) return;
      this.value = { events: [...this.value.events, ...(page.events ?? []).reverse()], more: page.more };
      redraw();
    } catch {
      // Starting again either gets them, or shows why not.
      this.start();
    }
  }
}
