// The hosts of one zone and of all below it.

import { PARALLEL_REQUESTS, pages } from "./api.js";
import { explanation, fill, html, meter, notices, status } from "./dom.js";
import { byName, counted, freeCpus, freeMemory, room } from "./format.js";
import { isWithin } from "./place.js";
import { table } from "./table.js";
import { flatten, offlineWays, overlap } from "./tree.js";

/** @typedef {Host & { zone: string, state: string }} Row */

/** @type {import("./table.js").Column<Row>[]} */
const COLUMNS = [
  {
    key: "name",
    title: "Host",
    value: (host) => host.name,
    cell: ({ name, cpus, memory }) => {
      const hardware = html("small", { class: "quiet" }, `${counted(cpus, "thread")}, ${room(memory)}`);
      return html("span", {}, html("strong", {}, name), hardware);
    },
  },
  {
    key: "memory",
    title: "Memory",
    isFigure: true,
    value: (host) => host.room?.memory.free,
    cell: (host) => host.room && meter("Memory", host.room.memory, freeMemory),
  },
  {
    key: "cpus",
    title: "CPUs",
    isFigure: true,
    value: (host) => host.room?.cpus.free,
    cell: (host) => host.room && meter("CPUs", host.room.cpus, freeCpus),
  },
  {
    key: "storage",
    title: "Free storage",
    isFigure: true,
    value: (host) => host.free_disk,
    cell: (host) => host.free_disk !== null && room(host.free_disk),
  },
  { key: "state", title: "Status", value: (host) => host.state, cell: (host) => status(host.state) },
  { key: "zone", title: "Zone", value: (host) => host.zone },
  { key: "cluster", title: "Cluster", value: (host) => host.cluster },
];

/**
 * @param {Host} host
 * @param {import("./tree.js").Branch} zone
 * @param {boolean} answers
 * @returns {Row}
 */
function rowOf(host, { way, name }, answers) {
  const row = { ...host, id: `${way}/${host.id}`, zone: way || name };
  if (!answers) return { ...row, state: "unreachable", room: null, free_disk: null };
  return { ...row, state: !host.room ? "down" : host.site === null ? "only reports" : "up" };
}

/**
 * @param {Surroundings} surroundings
 * @returns {View}
 */
export function hostList({ identity, root, redraw }) {
  const [troubles, tally, list] = [html("div"), html("p", { class: "tools quiet" }), html("div")];
  const element = html("section", { id: "hosts" }, troubles, tally, list);
  /** @type {Map<string, { hosts?: Host[], readAt?: number, failure?: Error }>} by the way to their zone */
  const known = new Map();
  /** @type {string[]} */
  let queue = [];
  /** @type {Set<string>} */
  const asking = new Set();

  /** @param {string} way */
  function zonesWithin(way) {
    const top = root();
    return (top ? flatten(top) : []).filter((zone) => isWithin(zone.way, way) && (!zone.isRepeat || zone.way === way));
  }

  function askMore() {
    for (let way; asking.size < PARALLEL_REQUESTS && (way = queue.shift()) !== undefined;) ask(way);
  }

  /** @param {string} way */
  async function ask(way) {
    const [hosts, readAt] = [/** @type {Host[]} */ ([]), Date.now()];
    asking.add(way);
    try {
      for await (const page of pages("hosts", { zone: way })) hosts.push(...page.items);
      known.set(way, { hosts: hosts.sort((a, b) => byName(a.name, b.name)), readAt });
    } catch (error) {
      known.set(way, { ...known.get(way), failure: /** @type {Error} */ (error) });
    }
    asking.delete(way);
    askMore();
    redraw();
  }

  /** @param {Place} place */
  function read(place) {
    const ways = zonesWithin(place.zone).flatMap(({ online, way }) => (online && !asking.has(way) ? [way] : []));
    // The oldest first, so that a round which outlasts the next refresh leaves no zone out for good.
    queue = ways.sort((a, b) => (known.get(a)?.readAt ?? 0) - (known.get(b)?.readAt ?? 0));
    askMore();
  }

  /** @param {Place} place */
  function draw(place) {
    const zones = zonesWithin(place.zone);
    const parts = zones.filter((zone) => zone.online).map((zone) => known.get(zone.way));
    const rows = zones.flatMap((zone) =>
      (known.get(zone.way)?.hosts ?? []).map((host) => rowOf(host, zone, zone.online)),
    );
    const offline = offlineWays(root()).filter((way) => overlap(way, place.zone));
    const lacks = offline.map((way) => `zone ${way} is offline, so its hosts cannot be asked`);
    const [failures, isLoading] = [parts.flatMap((part) => part?.failure ?? []), parts.includes(undefined)];
    fill(troubles, ...notices([...lacks, ...failures]));
    fill(tally, rows.length > 0 && counted(rows.length, "host"), rows.length > 0 && isLoading && " so far");
    if (rows.length > 0) fill(list, table(COLUMNS, rows, place));
    else if (isLoading) fill(list, explanation("Loading…"));
    else if (!root() || lacks.length + failures.length > 0) fill(list, explanation("No host could be read yet."));
    else
      fill(
        list,
        explanation(
          `There are no hosts in ${place.zone || identity.name}. A zone gets them from its sites and its children.`,
        ),
      );
    const times = parts.flatMap((part) => part?.readAt ?? []);
    const readAt = times.length > 0 ? Math.min(...times) : undefined;
    return { title: `Hosts${place.zone && ` of ${place.zone}`}`, readAt, isLoading };
  }
  return { element, read, draw };
}
