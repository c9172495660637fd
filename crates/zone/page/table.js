// A table that sorts by any column. Only one page of its rows becomes elements.

import { isArriving } from "./arrival.js";
import { html } from "./dom.js";
import { byName, count } from "./format.js";
import { address, amend } from "./place.js";

const PAGE_ROWS = 100;

/**
 * @template T
 * @typedef {object} Column
 * @property {string} key its name in the address
 * @property {string} title
 * @property {(row: T) => string | number | null | undefined} value what it sorts by
 * @property {(row: T) => import("./dom.js").Content} [cell] by default the value
 * @property {boolean} [isFigure] whether the greatest come first
 */

/**
 * Rows without a value come last in both directions, and equal rows keep their order.
 * @template T
 * @param {T[]} rows
 * @param {Column<T>} column
 * @param {number} direction
 */
function sorted(rows, column, direction) {
  const pairs = rows.map((row) => ({ row, value: column.value(row) ?? "" }));
  pairs.sort(({ value: a }, { value: b }) => {
    if (a === b) return 0;
    if (a === "" || b === "") return a === "" ? 1 : -1;
    return direction * (typeof a === "number" && typeof b === "number" ? a - b : byName(`${a}`, `${b}`));
  });
  return pairs.map(({ row }) => row);
}

/**
 * @template T
 * @param {Column<T>} column
 * @param {Place} place
 */
function heading({ key, title, isFigure }, place) {
  const order = place.sort === key ? "ascending" : place.sort === `-${key}` && "descending";
  const sort = (order ? order === "ascending" : isFigure) ? `-${key}` : key;
  const href = address({ ...place, sort, page: "1", row: "" });
  return html(
    "th",
    { scope: "col", "aria-sort": order },
    html("a", { id: `sort-${key}`, href, "data-amends": "" }, title),
  );
}

/**
 * @param {{ id: string }[]} rows
 * @param {number} page
 * @param {Place} place
 */
function pager(rows, page, place) {
  /** @type {(id: string, to: number, text: string) => HTMLElement} */
  const link = (id, to, text) => {
    const first = to !== page && rows[(to - 1) * PAGE_ROWS];
    return html("a", { id, href: first ? address({ ...place, page: `${to}`, row: first.id }) : false }, text);
  };
  const range = `${count((page - 1) * PAGE_ROWS + 1)} to ${count(Math.min(page * PAGE_ROWS, rows.length))}`;
  return html(
    "nav",
    { class: "pager", "aria-label": "Pages" },
    link("first", 1, "First"),
    link("previous", page - 1, "Previous"),
    html("span", { class: "quiet" }, range),
    link("next", page + 1, "Next"),
    link("last", Math.ceil(rows.length / PAGE_ROWS), "Last"),
  );
}

/**
 * @template {{ id: string }} T
 * @param {Column<T>[]} columns
 * @param {T[]} unsorted in the order that holds while no column is chosen
 * @param {Place} place
 */
export function table(columns, unsorted, place) {
  const chosen = columns.find(({ key }) => key === place.sort.replace(/^-/, ""));
  const rows = chosen ? sorted(unsorted, chosen, place.sort.startsWith("-") ? -1 : 1) : unsorted;
  const wanted = isArriving() && place.row ? rows.findIndex(({ id }) => id === place.row) : -1;
  const page =
    wanted < 0 ? Math.min(+place.page, Math.ceil(rows.length / PAGE_ROWS)) : Math.floor(wanted / PAGE_ROWS) + 1;
  if (wanted >= 0 && page !== +place.page) amend({ page: `${page}` });

  const line = (/** @type {T} */ row) => {
    const cells = columns.map(({ key, title, value, cell }) =>
      html("td", { class: key, "data-title": title }, cell ? cell(row) : `${value(row) ?? ""}`),
    );
    return html("tr", { id: `row:${row.id}`, tabindex: -1 }, ...cells);
  };
  const head = html("thead", {}, html("tr", {}, ...columns.map((column) => heading(column, place))));
  const body = html("tbody", {}, ...rows.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS).map(line));
  const card = html("div", { class: "card" }, html("table", {}, head, body));
  return html("div", { class: "table" }, card, rows.length > PAGE_ROWS && pager(rows, page, place));
}
