// Data that keeps itself up to date, and knows when it is not.
import { redraw } from "./dom.js";

// GRACE is how late an answer may be before the last one no longer counts as current.
const GRACE = 6000;
const LEAST_REST = 200;
const LONGEST_REST = 15_000;
const LONGEST_RETRY = 4000;

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Source has a value, once there is one, and the error of the last attempt, if it failed. A subclass gives attempt(signal).
export class Source {
  value;
  error = null;
  // at is when the value was last known to be right, and due when it stops counting as current.
  at = 0;
  due = Infinity;
  #running = null;
  #failures = 0;

  get isBehind() {
    return this.error ? !this.error.isFinal : Date.now() > this.due;
  }

  settle(value, lasts) {
    Object.assign(this, { value, error: null, at: Date.now(), due: Date.now() + lasts + GRACE });
    this.#failures = 0;
    redraw();
  }

  start() {
    this.stop();
    this.#running = new AbortController();
    this.#run(this.#running.signal);
  }

  stop() {
    this.#running?.abort();
  }

  // reset forgets the value, for when the question has changed.
  reset() {
    Object.assign(this, { value: undefined, error: null, at: 0, due: Infinity });
    this.start();
  }

  async #run(signal) {
    while (!signal.aborted) {
      try {
        await this.attempt(signal);
      } catch (error) {
        if (signal.aborted) return;
        if (!error.code) reportError(error);
        if (error.isFinal) this.value = undefined;
        this.error = error;
        redraw();
        await sleep(Math.min(LONGEST_RETRY, 500 * 2 ** this.#failures++));
      }
    }
  }
}

class Poll extends Source {
  #wake = () => {};

  constructor(every, read, patience) {
    super();
    Object.assign(this, { every, read, patience });
  }

  // soon asks again without the usual wait.
  soon() {
    this.#wake();
  }

  async attempt(signal) {
    const woken = new Promise((resolve) => (this.#wake = resolve));
    const began = performance.now();
    const value = await this.read(signal, this.value);
    signal.throwIfAborted();
    // A costly question is asked less often.
    const least = Math.min(LONGEST_REST, Math.max(LEAST_REST, 2 * (performance.now() - began)));
    this.settle(value, Math.max(least, this.every) + this.patience);
    await Promise.all([sleep(least), Promise.race([sleep(this.every), woken])]);
  }
}

// Scope has the sources of one page.
export class Scope {
  #sources = [];
  #questions = [];
  attendedAt = Date.now();

  add(source) {
    this.#sources.push(source);
    if (!document.hidden) source.start();
    return source;
  }

  // poll calls read(signal, last value) now, and then about every so many milliseconds. With patience, read may be that much later.
  poll(every, read, { patience = 0 } = {}) {
    return this.add(new Poll(every, read, patience));
  }

  // resetOn has a source start afresh whenever question() gives something else.
  resetOn(source, question) {
    this.#questions.push({ source, question, asked: question() });
  }

  // review comes before each drawing, so that no answer is shown beside another question.
  review() {
    for (const entry of this.#questions) {
      const asked = entry.question();
      if (asked !== entry.asked) entry.source.reset();
      entry.asked = asked;
    }
  }

  // refresh is for after a change.
  refresh() {
    for (const source of this.#sources) if (source instanceof Poll) source.start();
  }

  // attend rests while the tab is hidden, since all tabs share the browser's few connections.
  attend() {
    this.attendedAt = Date.now();
    for (const source of this.#sources) document.hidden ? source.stop() : source.start();
    redraw();
  }

  close() {
    for (const source of this.#sources) source.stop();
  }

  get behind() {
    return this.#sources.filter((source) => source.isBehind);
  }

  get isLoading() {
    return this.#sources.some((source) => source.value === undefined && !source.error);
  }
}
