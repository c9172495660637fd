// One chart: a line for the averages, a shade up to the maxima, and a cursor for the pointer or the arrow keys.

import { fill, html, svg } from "./dom.js";
import { rate } from "./format.js";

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
 * @param {Chart} chart
 * @param {number} point
 * @param {Intl.DateTimeFormatOptions} form
 */
const timeOf = (chart, point, form) => new Date((chart.start + point * chart.step) * 1000).toLocaleString([], form);

/**
 * @param {string} title
 * @param {Record<string, string>} measures each with what the legend calls it
 */
export function chartPanel(title, measures) {
  const [legend, scale, times] = ["legend", "scale", "times"].map((name) => html("div", { class: name }));
  const [picture, cursor] = [svg("svg", { preserveAspectRatio: "none" }), html("div", { class: "cursor", hidden: "" })];
  const label = `${title} over time. The arrow keys read its points.`;
  const plot = html("div", { class: "plot", tabindex: 0, role: "img", "aria-label": label }, picture, cursor);
  const caption = html("figcaption", {}, html("h2", {}, title), legend);
  const element = html("figure", { class: "card" }, caption, scale, plot, times);
  /** @type {Chart | undefined} */
  let chart;
  /** @type {number | null} */
  let chosen = null;

  const allSeries = () => Object.keys(measures).flatMap((measure) => chart?.series[measure] ?? []);
  const length = () => allSeries()[0]?.average.length ?? 0;

  /** @param {number | null} point */
  function choose(point) {
    if (!chart) return;
    const at = (chosen = point === null || length() === 0 ? null : Math.max(0, Math.min(length() - 1, point)));
    const entry = (/** @type {Series} */ { unit, current, average, maximum }, /** @type {number} */ index) => {
      const peak = at !== null && maximum[at] !== average[at] && ` (peak ${rate(maximum[at], unit)})`;
      const value = html("strong", {}, rate(at === null ? current : average[at], unit));
      return html("span", { class: `key series${index}` }, `${Object.values(measures)[index]} `, value, peak);
    };
    const timeStyle = chart.step < DAY ? "short" : undefined;
    const when = at === null ? "now" : timeOf(chart, at, { dateStyle: "medium", timeStyle });
    fill(legend, html("span", { class: "quiet" }, when), ...allSeries().map(entry));
    cursor.hidden = at === null;
    cursor.style.left = `${(((at ?? 0) + 0.5) / length()) * 100}%`;
  }

  /** @param {Chart} fresh */
  function show(fresh) {
    chart = fresh;
    const [all, seconds] = [allSeries(), length() * fresh.step];
    const top = ceiling(all);
    scale.hidden = plot.hidden = times.hidden = seconds === 0;
    picture.setAttribute("viewBox", `0 0 ${Math.max(length(), 1)} 1`);
    const paths = all.flatMap(({ average, maximum }, index) => [
      svg("path", { class: `shade series${index}`, d: outline(maximum, top, true) }),
      svg("path", { class: `line series${index}`, d: outline(average, top, false) }),
    ]);
    fill(picture, ...paths);
    fill(scale, ...[top, top / 2, 0].map((value) => html("span", {}, rate(value, all[0].unit))));
    /** @type {Intl.DateTimeFormatOptions} */
    const date = seconds > 90 * DAY ? { month: "short", year: "numeric" } : { month: "short", day: "numeric" };
    const form = seconds > 2 * DAY ? date : /** @type {const} */ ({ timeStyle: "short" });
    fill(times, ...[0, 0.25, 0.5, 0.75, 1].map((share) => html("span", {}, timeOf(fresh, share * length(), form))));
    choose(chosen);
  }

  plot.addEventListener("pointermove", ({ clientX }) => {
    const { left, width } = plot.getBoundingClientRect();
    choose(Math.floor(((clientX - left) / width) * length()));
  });
  plot.addEventListener("pointerleave", () => choose(null));
  plot.addEventListener("focus", () => legend.setAttribute("aria-live", "polite"));
  plot.addEventListener("blur", () => {
    legend.removeAttribute("aria-live");
    choose(null);
  });
  plot.addEventListener("keydown", (event) => {
    const from = chosen ?? length();
    const point = { ArrowLeft: from - 1, ArrowRight: from + 1, Home: 0, End: length() }[event.key];
    if (point === undefined || event.altKey) return;
    event.preventDefault();
    choose(point);
  });
  return { element, show };
}
