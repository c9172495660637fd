// The list of VMs. All are kept in memory and searched there, and only a screenful or two become elements.

import { pages } from "./api.js";
import { badge, fill, html, notice, status, table } from "./dom.js";
import { byName, count, counted, cpus, size } from "./format.js";
import { address, here, isWithin } from "./place.js";

const TITLES = ["Name", "Status", "Zone", "Host", "Project", "CPUs", "Memory"];
const ROWS_AT_A_TIME = 100;
/** A listing makes every site list its VMs, so it is not repeated sooner. */
const LIFE_MS = 55_000;

/** @typedef {Listed & { words: string }} Entry */

/** @param {Listed} vm */
const statusOf = (vm) => vm.summary?.status ?? "unreachable";

/** @param {Listed} vm */
const entry = (vm) => ({
  ...vm,
  words: [vm.name, vm.id, vm.zone, vm.project, vm.summary?.host?.name, statusOf(vm)].join(" ").toLowerCase(),
});

/**
 * @param {Listed} vm
 * @param {string} zone
 */
function row(vm, zone) {
  const { summary } = vm;
  const waits = summary?.reboot_required && badge("warn", "waits for a reboot");
  return [
    html("a", { href: address({ zone, vm: vm.id }) }, vm.name),
    html("span", {}, status(statusOf(vm)), waits),
    vm.zone,
    summary?.host?.name,
    vm.project,
    summary && cpus(summary.hardware),
    summary && size(summary.hardware.memory),
  ];
}

/** @returns {View & { nameOf(id: string): string | undefined }} */
export function vmList() {
  const placeholder = "Search by name, zone, host, project or status";
  const search = html("input", { id: "search", type: "search", placeholder, "aria-label": "Search VMs" });
  const onlyWaiting = html("input", { id: "only-waiting", type: "checkbox" });
  const [waiting, tally] = [html("span"), html("span", { id: "tally", class: "quiet", role: "status" })];
  const [notices, list, more] = [html("div"), html("div"), html("button", { id: "more", hidden: "" }, "Show more")];
  const tools = html("div", { class: "tools" }, search, html("label", {}, onlyWaiting, waiting), tally);
  const element = html("section", { id: "vms" }, tools, notices, list, more);

  /** @type {{ vms: Entry[], gaps: Gap[] }} */
  let known = { vms: [], gaps: [] };
  /** @type {unknown} */
  let failure;
  let [limit, loadedAt, isLoading] = [ROWS_AT_A_TIME, -Infinity, false];

  function draw() {
    const [{ zone }, words] = [here(), search.value.toLowerCase().split(/\s+/)];
    const all = known.vms.filter((vm) => isWithin(vm.zone, zone) || (!vm.summary && isWithin(zone, vm.zone)));
    const found = all.filter((vm) => words.every((word) => vm.words.includes(word)));
    const staged = found.filter((vm) => vm.summary?.reboot_required);
    const chosen = onlyWaiting.checked ? staged : found;
    const part = chosen.length < all.length ? `${count(chosen.length)} of ` : "";
    fill(waiting, `Waiting for a reboot (${count(staged.length)})`);
    fill(tally, part, counted(all.length, "VM"), loadedAt < 0 && isLoading && ", loading…");
    const gaps = known.gaps.filter((gap) => isWithin(gap.zone, zone) || isWithin(zone, gap.zone));
    const missing = gaps.map((gap) => notice(`the VMs of ${gap.zone} cannot be asked: ${gap.reason}`));
    fill(notices, failure !== undefined && notice(failure), ...missing);
    const nothing = all.length > 0 && html("p", { class: "quiet" }, "No VM matches.");
    fill(list, chosen.length > 0 ? table(TITLES, chosen.slice(0, limit).map((vm) => row(vm, zone))) : nothing);
    more.hidden = chosen.length <= limit;
  }

  /** The first listing shows as it comes. A later one replaces it only when it is whole. */
  async function load() {
    /** @type {typeof known} */
    const fresh = { vms: [], gaps: [] };
    for await (const { items, missing = [] } of pages("vms")) {
      fresh.vms.push(...items.map(entry));
      fresh.vms.sort((a, b) => byName(a.name, b.name));
      fresh.gaps.push(...missing.filter((gap) => !fresh.gaps.some((other) => other.zone === gap.zone)));
      if (loadedAt < 0) {
        known = fresh;
        draw();
      }
    }
    [known, failure] = [fresh, undefined];
  }

  async function show() {
    const isDue = !isLoading && performance.now() - loadedAt > LIFE_MS;
    isLoading ||= isDue;
    draw();
    if (!isDue) return;
    await load().catch((error) => (failure = error));
    [isLoading, loadedAt] = [false, performance.now()];
    draw();
  }

  tools.addEventListener("input", () => {
    limit = ROWS_AT_A_TIME;
    draw();
  });
  search.addEventListener("keydown", ({ key }) => key === "Enter" && list.querySelector("a")?.click());
  more.addEventListener("click", () => {
    limit += ROWS_AT_A_TIME;
    draw();
    list.querySelectorAll("a")[limit - ROWS_AT_A_TIME]?.focus();
  });
  return { element, show, nameOf: (id) => known.vms.find((vm) => vm.id === id)?.name };
}
