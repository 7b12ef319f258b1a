// Times and counts in words. All times are UTC, as they are in every other surface.

export const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
export const DAY_MS = 86_400_000;

export function day(time) {
  const date = new Date(time);
  return `${date.getUTCDate()} ${MONTHS[date.getUTCMonth()]} ${date.getUTCFullYear()}`;
}

export const clock = (time) => `${new Date(time).toISOString().slice(11, 19)} UTC`;
export const moment = (time) => `${day(time)}, ${clock(time)}`;
export const days = (first, last) => (day(first) === day(last) ? day(first) : `${day(first)} – ${day(last)}`);
export const digits = (n) => n.toLocaleString("en");
export const count = (n, one, many = `${one}s`) => `${digits(n)} ${n === 1 ? one : many}`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const facts = (...parts) => parts.filter(Boolean).join(" · ");
export const bare = (url) => url.replace(/^https?:\/\//, "");

export function duration(ms) {
  const inDays = ms / DAY_MS;
  if (inDays >= 730) return `${(inDays / 365.25).toFixed(1)} years`;
  if (inDays >= 90) return count(Math.round(inDays / 30.44), "month");
  if (inDays >= 2) return count(Math.round(inDays), "day");
  if (inDays >= 1 / 12) return count(Math.round(inDays * 24), "hour");
  return ms >= 60_000 ? count(Math.round(ms / 60_000), "minute") : count(Math.round(ms / 1000), "second");
}

export const apart = (before, after) => `${duration(Date.parse(after.time) - Date.parse(before.time))} apart`;

export function size(bytes) {
  if (bytes < 1000) return count(bytes, "byte");
  return bytes < 1e6 ? `${Math.round(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}
