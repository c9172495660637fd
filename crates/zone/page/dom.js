// Makes elements. A string only ever becomes text.

import { sentence } from "./format.js";

/** @typedef {Node | string | false | null | undefined} Content */
/** @typedef {Record<string, string | number | false>} Attributes */

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
function dressed(element, attributes, content) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false) element.setAttribute(name, String(value));
  }
  for (const part of content) if (part) element.append(part);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export const html = (tag, attributes = {}, ...content) => dressed(document.createElement(tag), attributes, content);

/**
 * @param {string} tag
 * @param {Attributes} attributes
 * @param {Content[]} content
 */
export const svg = (tag, attributes, ...content) =>
  dressed(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, content);

/**
 * Replaces what `parent` holds. What has not changed stays, and the focus stays on the same link or id.
 * @param {Element} parent
 * @param {Content[]} content
 */
export function fill(parent, ...content) {
  const fresh = dressed(/** @type {Element} */ (parent.cloneNode()), {}, content);
  if (fresh.isEqualNode(parent)) return;
  /** @param {Element | null} element */
  const keyOf = (element) => element?.id || element?.getAttribute("href");
  const focused = parent.contains(document.activeElement) && keyOf(document.activeElement);
  parent.replaceChildren(...fresh.childNodes);
  const same = focused && [...parent.querySelectorAll("[id], [href]")].find((element) => keyOf(element) === focused);
  if (same instanceof HTMLElement) same.focus({ preventScroll: true });
}

/** @param {unknown} trouble */
export const notice = (trouble) =>
  html("p", { class: "notice", role: "status" }, sentence(trouble instanceof Error ? trouble.message : `${trouble}`));

/**
 * @param {"bad" | "warn"} tone
 * @param {string} text
 */
export const badge = (tone, text) => html("span", { class: `badge ${tone}` }, text);

/** @param {string} word */
export const status = (word) => html("span", { class: "status", "data-status": word }, word);

/**
 * @param {string[]} titles
 * @param {Content[][]} rows
 */
export function table(titles, rows) {
  const head = html("thead", {}, html("tr", {}, ...titles.map((title) => html("th", { scope: "col" }, title))));
  const lines = rows.map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell))));
  return html("div", { class: "card scrolls" }, html("table", {}, head, html("tbody", {}, ...lines)));
}

/**
 * A bar that shows how much is taken.
 * @param {string} label
 * @param {Stock} stock
 * @param {(amount: number) => string} format
 */
export function meter(label, { capacity, free }, format) {
  const [share, text] = [capacity ? 1 - free / capacity : 0, `${format(free)} free of ${format(capacity)}`];
  const taken = html("span", { class: share >= 0.9 ? "bad" : share >= 0.75 ? "warn" : false });
  taken.style.width = `${share * 100}%`;
  const said = { role: "meter", "aria-label": label, "aria-valuenow": Math.round(share * 100), "aria-valuetext": text };
  const figures = html("span", { class: "figures" }, html("span", {}, label), html("span", {}, text));
  return html("span", { class: "meter", ...said }, figures, html("span", { class: "bar" }, taken));
}
