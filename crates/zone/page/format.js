// Puts numbers into words.

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

/** @param {number} amount */
export const count = (amount) => amount.toLocaleString("en");

/** @param {number} amount */
const rounded = (amount) => count(amount < 10 ? Math.round(amount * 10) / 10 : Math.round(amount));

/**
 * @param {number} amount
 * @param {string} noun
 */
export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return `${rounded(bytes / 1024 ** power)} ${UNITS[power]}`;
}

/**
 * @param {number | null} value
 * @param {Unit} unit
 */
export const rate = (value, unit) =>
  value === null ? "no data" : unit === "percent" ? `${rounded(value)}%` : `${size(value)}/s`;

/** @param {Hardware} hardware */
export const cpus = ({ sockets, cores, threads }) => count(sockets * cores * threads);

/** @param {string} text */
export function sentence(text) {
  const quoted = text.replace(/`([^`]*)`/g, "“$1”");
  return `${quoted.charAt(0).toUpperCase()}${quoted.slice(1)}${quoted.endsWith(".") ? "" : "."}`;
}

/** Puts `web2` before `web10`. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;
