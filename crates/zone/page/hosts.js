// The hosts of one zone and of all below it.

import { pages } from "./api.js";
import { fill, html, meter, notice, status, table } from "./dom.js";
import { byName, count, counted, size } from "./format.js";
import { here, isWithin } from "./place.js";
import { flatten } from "./tree.js";

const TITLES = ["Host", "Status", "Zone", "Cluster", "Hardware", "CPUs", "Memory", "Free storage"];
/** Each zone is one request, so a large tree is shown a part at a time. */
const MOST_ZONES = 25;

/** @param {import("./tree.js").Branch} zone */
async function rowsOf(zone) {
  /** @type {Host[]} */
  const hosts = [];
  for await (const page of pages("hosts", { zone: zone.way })) hosts.push(...page.items);
  return hosts
    .sort((a, b) => byName(a.name, b.name))
    .map(({ name, site, cluster, cpus, memory, room, free_disk }) => [
      html("strong", {}, name),
      status(!room ? "down" : site === null ? "only reports" : "up"),
      zone.way || zone.name,
      cluster,
      `${counted(cpus, "thread")}, ${size(memory)}`,
      room && meter("CPUs", room.cpus, count),
      room && meter("Memory", room.memory, size),
      free_disk !== null && size(free_disk),
    ]);
}

/**
 * @param {() => import("./tree.js").Branch | undefined} root
 * @returns {View}
 */
export function hostList(root) {
  const element = html("section", { id: "hosts" });
  /** @type {string | undefined} */
  let shown;

  /** @param {Place} place */
  async function show(place) {
    if (shown !== place.zone) fill(element, html("p", { class: "quiet" }, "Loading…"));
    shown = place.zone;
    const top = root();
    const within = (top ? flatten(top) : []).filter((zone) => isWithin(zone.way, place.zone));
    const zones = within.filter((zone) => !zone.isRepeat || zone.way === place.zone);
    const asked = zones.filter((zone) => zone.online).slice(0, MOST_ZONES);
    const parts = await Promise.allSettled(asked.map(rowsOf));
    if (here().zone !== place.zone) return;
    const rows = parts.flatMap((part) => (part.status === "fulfilled" ? part.value : []));
    const offline = zones.filter((zone) => !zone.online);
    fill(
      element,
      ...offline.map((zone) => notice(`zone ${zone.way} is offline, so its hosts are missing`)),
      ...parts.map((part) => part.status === "rejected" && notice(part.reason)),
      asked.length + offline.length < zones.length &&
        notice(`these are the hosts of the first ${MOST_ZONES} zones; choose a zone to see others`),
      html("p", { class: "quiet" }, counted(rows.length, "host")),
      rows.length > 0 && table(TITLES, rows),
    );
  }
  return { element, show };
}
