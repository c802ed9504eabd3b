// Words, numbers and times, as people read them.

// Control and format characters can hide or reorder what is around them.
const UNSEEN = /(?!\t)[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

export function visible(text) {
  return text.replace(UNSEEN, (unseen) => `‹U+${unseen.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}›`);
}

const numbers = new Intl.NumberFormat("en");

export const number = (count) => numbers.format(count);
export const plural = (count, noun, nouns = `${noun}s`) => `${number(count)} ${count === 1 ? noun : nouns}`;
export const words = (name) => String(name).replaceAll("_", " ");
export const short = (hash) => hash?.slice(0, 10);
export const place = (source) => (source.line ? `${source.file}:${source.line}:${source.column}` : source.file);
export const byName = new Intl.Collator("en", { numeric: true }).compare;

// tail keeps the end of a text, which is what tells paths apart.
export function tail(text, most) {
  const letters = [...visible(text)];
  return letters.length > most ? `…${letters.slice(1 - most).join("")}` : letters.join("");
}

export function span(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 60) return `${whole} s`;
  if (whole < 3600) return `${Math.floor(whole / 60)} min`;
  if (whole < 48 * 3600) return `${Math.floor(whole / 3600)} h`;
  return `${Math.floor(whole / 86400)} days`;
}

export const since = (time) => span((Date.now() - new Date(time)) / 1000);
export const until = (time) => span((new Date(time) - Date.now()) / 1000);

const two = (count) => String(count).padStart(2, "0");

// clock gives the local time, with the date unless it is today's.
export function clock(time, { seconds = true } = {}) {
  const at = new Date(time);
  const day = `${at.getFullYear()}-${two(at.getMonth() + 1)}-${two(at.getDate())} `;
  const hour = `${two(at.getHours())}:${two(at.getMinutes())}${seconds ? `:${two(at.getSeconds())}` : ""}`;
  return at.toDateString() === new Date().toDateString() ? hour : day + hour;
}

// matcher gives a test for texts that have every word of a search, in either case.
export function matcher(search) {
  const wanted = search.toLowerCase().split(/\s+/).filter(Boolean);
  return (text) => {
    const lower = text.toLowerCase();
    return wanted.every((word) => lower.includes(word));
  };
}
