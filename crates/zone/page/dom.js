// Makes elements. A string only ever becomes text.

import { Silence } from "./api.js";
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
 * Makes the children of `old` equal to those of `fresh`, and keeps every node that can stay.
 * @param {Element} old
 * @param {Element} fresh
 */
function mend(old, fresh) {
  const [have, want] = [[...old.childNodes], [...fresh.childNodes]];
  have.slice(want.length).forEach((node) => node.remove());
  want.forEach((wanted, index) => {
    const node = have[index];
    if (!node) return old.append(wanted);
    if (node.isEqualNode(wanted)) return;
    const isSame = node instanceof Element && wanted instanceof Element && node.tagName === wanted.tagName;
    // The content security policy lets no `style` attribute be copied.
    if (!isSame || node.id !== wanted.id || wanted.hasAttribute("style")) return node.replaceWith(wanted);
    for (const name of node.getAttributeNames()) if (!wanted.hasAttribute(name)) node.removeAttribute(name);
    for (const { name, value } of wanted.attributes) node.setAttribute(name, value);
    mend(node, wanted);
  });
}

/**
 * Changes what `parent` holds, so that scrolling, selected text and the focus outlast a refresh.
 * The elements in `content` may only serve as a pattern, so they must have no listeners.
 * @param {Element} parent
 * @param {Content[]} content
 */
export function fill(parent, ...content) {
  const focused = parent.contains(document.activeElement) && document.activeElement?.id;
  mend(parent, html("div", {}, ...content));
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

/** @param {string} selector of a part of `index.html` */
export const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** @param {string} text */
export const notice = (text) => html("p", { class: "notice", role: "status" }, sentence(text));

/**
 * One notice for each different trouble, but none for the zone's own silence, which the page has reported.
 * @param {(Error | string | false | undefined)[]} troubles
 */
export function notices(troubles) {
  const told = troubles.flatMap((trouble) => (!trouble || trouble instanceof Silence ? [] : [trouble]));
  return [...new Set(told.map((trouble) => (trouble instanceof Error ? trouble.message : trouble)))].map(notice);
}

/** @param {Content[]} content what stands in place of a table */
export const explanation = (...content) => html("p", { class: "card explanation" }, ...content);

/**
 * @param {"bad" | "warn" | "plain"} tone
 * @param {string} text
 */
export const badge = (tone, text) => html("span", { class: `badge ${tone}` }, text);

/** @param {string} word */
export const status = (word) => html("span", { class: "status", "data-status": word }, word.replaceAll("_", " "));

/**
 * A bar that shows how much is taken.
 * @param {string} label
 * @param {Stock} stock
 * @param {(stock: Stock) => string} format
 */
export function meter(label, stock, format) {
  const [share, text] = [stock.capacity ? 1 - stock.free / stock.capacity : 0, format(stock)];
  const taken = html("span", { class: share >= 0.9 ? "bad" : share >= 0.75 ? "warn" : false });
  taken.style.width = `${share * 100}%`;
  const said = { role: "meter", "aria-label": label, "aria-valuenow": Math.round(share * 100), "aria-valuetext": text };
  const figures = html("span", { class: "figures" }, html("span", {}, label), html("span", {}, text));
  return html("span", { class: "meter", ...said }, figures, html("span", { class: "bar" }, taken));
}
