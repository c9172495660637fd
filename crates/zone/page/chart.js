// One chart: a line for the averages, a shade up to the maxima, and a cursor for the pointer or the arrow keys.

import { fill, html, svg } from "./dom.js";
import { reading } from "./format.js";

const DAY = 86_400;

/**
 * Each run of points between gaps, in a box of one unit for each point and a height of 1.
 * A run reaches the edges of its first and last, so one point shows too.
 * @param {(number | null)[]} values
 * @param {number} top
 * @param {boolean} isArea
 */
function outline(values, top, isArea) {
  const piece = (/** @type {number | null} */ value, /** @type {number} */ x) => {
    if (value === null) return "";
    const y = (1 - value / top).toFixed(4);
    const opening = typeof values[x - 1] === "number" ? "" : isArea ? `M${x} 1V${y}` : `M${x} ${y}`;
    const closing = typeof values[x + 1] === "number" ? "" : isArea ? `H${x + 1}V1Z` : `H${x + 1}`;
    return `${opening}L${x + 0.5} ${y}${closing}`;
  };
  return values.map(piece).join("");
}

/**
 * A top for the scale, whose half is a round number too.
 * @param {Series[]} all
 */
function ceiling(all) {
  if (all[0].unit === "percent") return 100;
  const peak = Math.max(1024, ...all.flatMap((series) => series.maximum.map((value) => value ?? 0)));
  const unit = 1024 ** Math.floor(Math.log2(peak) / 10);
  const round = [1, 2, 4, 6, 10, 16, 20, 30, 40, 60, 100, 200, 400, 600].find((top) => top * unit >= peak);
  return unit * (round ?? 1024);
}

/**
 * A point of a day begins at midnight UTC, which further west is still the day before.
 * @param {Chart} chart
 * @param {number} point
 * @param {Intl.DateTimeFormatOptions} form
 */
const timeOf = ({ start, step }, point, form) =>
  new Date((start + point * step) * 1000).toLocaleString([], { ...form, timeZone: step < DAY ? undefined : "UTC" });

/**
 * All of a VM's charts are read at one moment, in seconds since 1970. Null is the latest sample.
 * @typedef {object} Reader
 * @property {() => number | null} moment
 * @property {(moment: number | null) => void} point for as long as the pointer is there
 * @property {(moment: number) => void} keep until another is chosen
 */

/**
 * @param {string} title
 * @param {Record<string, string>} measures each with what the legend calls it
 * @param {Reader} reader
 */
export function chartPanel(title, measures, reader) {
  const [when, legend, scale, times] = ["when", "legend", "scale", "times"].map((name) => html("div", { class: name }));
  const [picture, cursor] = [svg("svg", { preserveAspectRatio: "none" }), html("div", { class: "cursor", hidden: "" })];
  const label = `${title} over time. The arrow keys read its points.`;
  const plot = html("div", { class: "plot", tabindex: 0, role: "img", "aria-label": label }, picture, cursor);
  const caption = html("figcaption", {}, html("h2", {}, title), when, legend);
  const element = html("figure", { class: "card", hidden: "" }, caption, scale, plot, times);
  /** @type {Chart} */
  let chart = { start: 0, step: 1, series: {}, warnings: [] };

  const allSeries = () => Object.keys(measures).flatMap((measure) => chart.series[measure] ?? []);
  const length = () => allSeries()[0]?.average.length ?? 0;
  const momentOf = (/** @type {number} */ point) =>
    chart.start + Math.max(0, Math.min(length() - 1, point)) * chart.step;

  function chosenPoint() {
    const point = Math.floor(((reader.moment() ?? -Infinity) - chart.start) / chart.step);
    return point >= 0 && point < length() ? point : null;
  }

  function drawReading() {
    const at = chosenPoint();
    const entry = (/** @type {Series} */ { unit, current, average, maximum }, /** @type {number} */ index) => {
      const value = reading(at === null ? current : average[at], unit);
      const peak = at === null ? value : reading(maximum[at], unit);
      const name = `${Object.values(measures)[index]} `;
      return html(
        "span",
        { class: `key series${index}` },
        name,
        html("strong", {}, value),
        peak !== value && ` (peak ${peak})`,
      );
    };
    const isDaily = chart.step >= DAY;
    const time = at !== null && timeOf(chart, at, { dateStyle: "medium", timeStyle: isDaily ? undefined : "short" });
    fill(when, time ? `${time}${isDaily ? " UTC" : ""}` : "latest sample");
    fill(legend, ...allSeries().map(entry));
    cursor.hidden = at === null;
    cursor.style.left = `${(((at ?? 0) + 0.5) / length()) * 100}%`;
  }

  /** @param {Chart} fresh */
  function draw(fresh) {
    chart = fresh;
    const [all, seconds] = [allSeries(), length() * chart.step];
    // An older zone has fewer measures.
    element.hidden = all.length === 0;
    if (element.hidden) return;
    const top = ceiling(all);
    scale.hidden = plot.hidden = times.hidden = seconds === 0;
    picture.setAttribute("viewBox", `0 0 ${Math.max(length(), 1)} 1`);
    const paths = all.flatMap(({ average, maximum }, index) => [
      svg("path", { class: `shade series${index}`, d: outline(maximum, top, true) }),
      svg("path", { class: `line series${index}`, d: outline(average, top, false) }),
    ]);
    fill(picture, ...paths);
    fill(scale, ...[top, top / 2, 0].map((value) => html("span", {}, reading(value, all[0].unit))));
    /** @type {Intl.DateTimeFormatOptions} */
    const date = seconds > 90 * DAY ? { month: "short", year: "numeric" } : { month: "short", day: "numeric" };
    const form = seconds > 2 * DAY ? date : /** @type {const} */ ({ timeStyle: "short" });
    // The last point ends in the future, so the last mark is its beginning.
    const marks = [0, 0.25, 0.5, 0.75, 1].map((share) => Math.min(share * length(), length() - 1));
    fill(times, ...marks.map((point) => html("span", {}, timeOf(chart, point, form))));
    drawReading();
  }

  /** @param {PointerEvent} event */
  function momentUnder({ clientX }) {
    const { left, width } = plot.getBoundingClientRect();
    return momentOf(Math.floor(((clientX - left) / width) * length()));
  }

  plot.addEventListener("pointermove", (event) => reader.point(momentUnder(event)));
  plot.addEventListener("pointerup", (event) => event.button === 0 && reader.keep(momentUnder(event)));
  // This also follows when a finger lifts, or goes on to scroll the page.
  plot.addEventListener("pointerleave", () => reader.point(null));
  plot.addEventListener("focus", () => caption.setAttribute("aria-live", "polite"));
  plot.addEventListener("blur", () => caption.removeAttribute("aria-live"));
  plot.addEventListener("keydown", (event) => {
    const from = chosenPoint() ?? length();
    const point = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: length() }[event.key];
    if (point === undefined || event.altKey) return;
    event.preventDefault();
    reader.keep(momentOf(point));
  });
  return { element, draw, drawReading };
}
