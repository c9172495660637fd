// Puts numbers into words.

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
const GIB = 3;

const twoDecimals = new Intl.NumberFormat("en", { maximumFractionDigits: 2 });

/** @param {number} amount */
export const count = (amount) => twoDecimals.format(amount);

/**
 * To three digits, or to a whole number if that has more.
 * @param {number} amount
 */
const rounded = (amount) => count(Number(amount.toFixed(amount < 10 ? 2 : amount < 100 ? 1 : 0)));

/**
 * @param {number} amount
 * @param {string} noun
 */
export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;

/** @param {number} bytes */
const powerOf = (bytes) => Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);

/**
 * A measured size.
 * @param {number} bytes
 */
const size = (bytes) => `${rounded(bytes / 1024 ** powerOf(bytes))} ${UNITS[powerOf(bytes)]}`;

/**
 * A size that somebody has set, which is never rounded.
 * @param {number} bytes
 */
export function exactSize(bytes) {
  let power = powerOf(bytes);
  while (power > 0 && !Number.isInteger((bytes / 1024 ** power) * 4)) power -= 1;
  return `${count(bytes / 1024 ** power)} ${UNITS[power]}`;
}

/**
 * Room is compared from host to host, so it stays in GiB for as long as five digits hold it.
 * @param {number} bytes
 */
const powerOfRoom = (bytes) => Math.max(GIB, powerOf(bytes / 100));

/** @param {number} bytes */
export const room = (bytes) => `${rounded(bytes / 1024 ** powerOfRoom(bytes))} ${UNITS[powerOfRoom(bytes)]}`;

/** @param {Stock} stock */
export const freeCpus = ({ free, capacity }) => `${count(free)} of ${count(capacity)} free`;

/** @param {Stock} stock */
export const freeMemory = ({ free, capacity }) =>
  `${rounded(free / 1024 ** powerOfRoom(capacity))} of ${room(capacity)} free`;

/**
 * @param {number | null} value
 * @param {Unit} unit
 */
export function reading(value, unit) {
  if (value === null) return "no data";
  if (unit === "percent") return `${count(Number(value.toFixed(1)))}%`;
  return unit === "bytes" ? size(value) : `${size(value)}/s`;
}

/** @param {number} milliseconds */
export function age(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  if (seconds < 120) return `${seconds} s ago`;
  return seconds < 7200 ? `${Math.floor(seconds / 60)} min ago` : `${Math.floor(seconds / 3600)} h ago`;
}

/** @param {Hardware} hardware */
export const cpus = ({ sockets, cores, threads }) => sockets * cores * threads;

/** @param {string} text */
export function sentence(text) {
  const quoted = text.replace(/`([^`]*)`/g, "“$1”");
  return `${quoted.charAt(0).toUpperCase()}${quoted.slice(1)}${quoted.endsWith(".") ? "" : "."}`;
}

/** Puts `web2` before `web10`. */
export const byName = new Intl.Collator("en", { numeric: true }).compare;
