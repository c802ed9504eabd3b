// Requests to the API.
import { queryText } from "./route.js";

// The server gives up on a quorum after 15 s, and then says so.
const PATIENCE = 20_000;
// A quiet stream has a comment every 15 s.
const STREAM_PATIENCE = 35_000;

// Refusal is an error from the API or, with the code "unreachable", the lack of any answer.
export class Refusal extends Error {
  constructor(code, message) {
    super(message);
    this.code = code;
  }

  // isFinal tells an answer about the thing itself from a failure to find out.
  get isFinal() {
    return ["invalid", "forbidden", "not_found"].includes(this.code);
  }
}

const unreachable = () => new Refusal("unreachable", "the server does not answer");

// credentials has the session's CSRF token, and what to call once the server no longer knows the session.
export const credentials = { csrf: "", refused() {} };

export const path = (...parts) => `/v1/${parts.map(encodeURIComponent).join("/")}`;

async function send(method, address, { query = {}, body, signal }) {
  const headers = method === "GET" ? {} : { "Content-Type": "application/json", "X-CSRF-Token": credentials.csrf };
  const response = await fetch(address + queryText(query), { method, headers, signal, body: body && JSON.stringify(body) });
  if (response.ok) return response;
  const answer = await response.json().catch(() => ({}));
  if (response.status === 401 && !address.startsWith("/v1/signin/")) credentials.refused();
  throw new Refusal(answer.code ?? "unavailable", answer.error ?? `the server answered with status ${response.status}`);
}

export async function request(method, address, { signal, ...rest } = {}) {
  const limits = [AbortSignal.timeout(PATIENCE), signal].filter(Boolean);
  try {
    return await (await send(method, address, { ...rest, signal: AbortSignal.any(limits) })).json();
  } catch (error) {
    throw error instanceof Refusal ? error : unreachable();
  }
}

export const get = (address, query, signal) => request("GET", address, { query, signal });

function parse(frame) {
  const [, name] = /^event: ?(.*)$/m.exec(frame) ?? [];
  // A line may hold U+2028, at which a regular expression would stop.
  const data = frame.split("\n").find((line) => line.startsWith("data:"));
  if (name === "error") {
    const { code, error } = JSON.parse(data.slice(5));
    throw new Refusal(code, error);
  }
  return data ? [JSON.parse(data.slice(5))] : [];
}

// follow passes on the server-sent events of each read, which for a pulse are none. It only ever ends by throwing.
// EventSource would hide both the pulses and the reason for a refusal.
export async function follow(address, query, signal, each) {
  const watchdog = new AbortController();
  let timer;
  const wind = () => {
    clearTimeout(timer);
    timer = setTimeout(() => watchdog.abort(), STREAM_PATIENCE);
  };
  try {
    wind();
    const response = await send("GET", address, { query, signal: AbortSignal.any([signal, watchdog.signal]) });
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let rest = "", read = await reader.read(); !read.done; read = await reader.read()) {
      wind();
      const frames = (rest + read.value).split("\n\n");
      rest = frames.pop();
      each(frames.flatMap(parse));
    }
    throw unreachable();
  } catch (error) {
    throw error instanceof Refusal ? error : unreachable();
  } finally {
    clearTimeout(timer);
    watchdog.abort();
  }
}
