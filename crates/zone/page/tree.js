// The tree of zones, each with how full it is.

import { badge, html, meter } from "./dom.js";
import { counted, freeCpus, freeMemory } from "./format.js";
import { address, isWithin, listOf } from "./place.js";

/**
 * @typedef {object} Branch
 * @property {string} name
 * @property {string} way
 * @property {ZoneNode | undefined} node missing if the zone has never answered
 * @property {boolean} online false also below a zone that is offline
 * @property {boolean} isRepeat whether it stands in the tree already, by another way
 * @property {Branch[]} children
 */

/**
 * Each zone is unfolded once: by a way that answers if there is one, and then by the shortest.
 * @param {Info} info
 * @returns {Branch}
 */
export function unfold({ name, nodes }) {
  const byId = new Map(nodes.map((node) => [node.id, node]));
  /** @type {Branch} */
  const root = { name, way: "", node: nodes[0], online: true, isRepeat: false, children: [] };
  const [seen, answering, silent] = [new Set(), [root], /** @type {Branch[]} */ ([])];
  for (let branch; (branch = answering.shift() ?? silent.shift()); seen.add(branch.node)) {
    branch.isRepeat = branch.node !== undefined && seen.has(branch.node);
    for (const link of branch.isRepeat ? [] : (branch.node?.links ?? [])) {
      const [way, online] = [branch.way ? `${branch.way}/${link.name}` : link.name, branch.online && link.online];
      const child = { name: link.name, way, node: byId.get(link.id), online, isRepeat: false, children: [] };
      branch.children.push(child);
      (online ? answering : silent).push(child);
    }
  }
  return root;
}

/**
 * @param {Branch} branch
 * @returns {Branch[]}
 */
export const flatten = (branch) => [branch, ...branch.children.flatMap(flatten)];

/**
 * The ways to the topmost zones that are offline.
 * @param {Branch | undefined} branch
 * @returns {string[]}
 */
export const offlineWays = (branch) =>
  !branch ? [] : branch.online ? branch.children.flatMap(offlineWays) : [branch.way];

/**
 * Whether one of two zones holds the other.
 * @param {string} way
 * @param {string} other
 */
export const overlap = (way, other) => isWithin(way, other) || isWithin(other, way);

/**
 * Bars for a zone and all below it that answer.
 * @param {Branch} branch
 */
function totals(branch) {
  const nodes = flatten(branch).flatMap((it) => (it.online && !it.isRepeat && it.node ? [it.node] : []));
  /** @param {(node: ZoneNode) => number} read */
  const sum = (read) => nodes.reduce((total, node) => total + read(node), 0);
  /** @param {keyof Room} key */
  const stock = (key) => ({ capacity: sum((it) => it.room[key].capacity), free: sum((it) => it.room[key].free) });
  const hosts = sum((node) => node.summary.hosts);
  const bars = [meter("CPUs", stock("cpus"), freeCpus), meter("Memory", stock("memory"), freeMemory)];
  return { hosts, bars: hosts ? bars : [] };
}

/**
 * @param {Branch} branch
 * @param {Place} place
 * @returns {HTMLElement}
 */
function item(branch, place) {
  const { hosts, bars } = totals(branch);
  const trouble = branch.online && branch.node?.trouble;
  const remark = html("span", { class: "quiet" }, branch.isRepeat ? "shown elsewhere" : counted(hosts, "host"));
  const mark = !branch.online ? badge("bad", "offline") : trouble ? badge("warn", "site down") : remark;
  const link = html(
    "a",
    {
      id: `zone:${branch.way}`,
      href: address({ ...listOf(place), zone: branch.way, page: "1", row: "" }),
      class: branch.online ? "zone" : "zone offline",
      title: trouble || false,
      "aria-current": branch.way === place.zone && "true",
    },
    html("span", { class: "title" }, html("strong", {}, branch.name), mark),
    ...bars,
  );
  const children = branch.children.map((child) => item(child, place));
  return html("li", {}, link, children.length > 0 && html("ul", {}, ...children));
}

/**
 * @param {Branch} root
 * @param {Place} place
 */
export const tree = (root, place) => html("ul", {}, item(root, place));
