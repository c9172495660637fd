// The list of VMs, with its search and its filters.

import { addressBook } from "./addresses.js";
import { badge, explanation, fill, html, notices, status } from "./dom.js";
import { count, counted, cpus, exactSize } from "./format.js";
import { address, amend, here, isWithin } from "./place.js";
import { searchFor, statusOf } from "./search.js";
import { table } from "./table.js";
import { offlineWays, overlap } from "./tree.js";

const KINDS = { "": "Managed or not", yes: "Managed", no: "Unmanaged" };

/**
 * @param {Place} place
 * @param {(id: string) => string[]} addressesOf
 * @returns {import("./table.js").Column<Listed>[]}
 */
const columns = (place, addressesOf) => [
  {
    key: "name",
    title: "Name",
    value: (vm) => vm.name,
    cell: ({ id, name }) => {
      const link = html("a", { id: `vm:${id}`, href: address({ ...place, row: "", vm: id }) }, name);
      return html("span", {}, link, ...addressesOf(id).map((text) => html("small", { class: "quiet" }, text)));
    },
  },
  {
    key: "state",
    title: "Status",
    value: (vm) => `${statusOf(vm)}${vm.summary?.reboot_required ? " waits" : ""}`,
    cell: (vm) =>
      html("span", {}, status(statusOf(vm)), " ", vm.summary?.reboot_required && badge("warn", "waits for a reboot")),
  },
  { key: "zone", title: "Zone", value: (vm) => vm.zone },
  { key: "host", title: "Host", value: (vm) => vm.summary?.host?.name },
  {
    key: "project",
    title: "Project",
    value: (vm) => vm.project,
    // A zone below may manage a VM that this one does not.
    cell: ({ project, unmanaged }) =>
      unmanaged ? html("span", {}, project, " ", badge("plain", "unmanaged")) : project,
  },
  { key: "cpus", title: "CPUs", isFigure: true, value: ({ summary }) => summary && cpus(summary.hardware) },
  {
    key: "memory",
    title: "Memory",
    isFigure: true,
    value: (vm) => vm.summary?.hardware.memory,
    cell: ({ summary }) => summary && exactSize(summary.hardware.memory),
  },
];

/**
 * @param {Surroundings} surroundings
 * @param {import("./listing.js").Listing} listing
 * @param {(place: Place, row: string) => void} open
 * @returns {View}
 */
export function vmList({ identity, root, redraw }, listing, open) {
  const placeholder = "Name, address, zone, host, project or status";
  const search = html("input", { id: "search", type: "search", placeholder, "aria-label": "Search VMs" });
  const onlyWaiting = html("input", { id: "only-waiting", type: "checkbox" });
  const kinds = Object.entries(KINDS).map(([value, text]) => html("option", { value }, text));
  const managed = html("select", { id: "managed", "aria-label": "Whether a zone manages it" }, ...kinds);
  const [waiting, tally] = [html("span"), html("span", { id: "tally", class: "quiet", role: "status" })];
  const [troubles, asked, list] = [html("div"), html("div"), html("div")];
  const tools = html("div", { class: "tools" }, search, managed, html("label", {}, onlyWaiting, waiting), tally);
  const element = html("section", { id: "vms" }, tools, troubles, asked, list);
  const book = addressBook(redraw, () => element.isConnected);
  /** Enter was pressed, perhaps before the best match had come. */
  let opensBest = false;

  /**
   * The tree knows sooner than the listing that a zone is offline.
   * @param {string} zone
   */
  function estate(zone) {
    const offline = offlineWays(root()).filter((way) => overlap(way, zone));
    const isOffline = (/** @type {string} */ way) => offline.some((top) => isWithin(way, top));
    const gaps = listing.gaps.filter((gap) => overlap(gap.zone, zone) && !isOffline(gap.zone));
    const vms = listing.vms.filter((vm) => isWithin(vm.zone, zone) || (!vm.summary && isWithin(zone, vm.zone)));
    const lacks = [
      ...offline.map((way) => `zone ${way} is offline, so its VMs cannot be asked`),
      ...gaps.map((gap) => `the VMs of ${gap.zone} cannot be asked: ${gap.reason}`),
    ];
    return { all: vms.map((vm) => (isOffline(vm.zone) ? { ...vm, summary: null } : vm)), lacks };
  }

  /**
   * @param {Place} place
   * @param {boolean} hasGaps
   */
  function whyNone({ zone }, hasGaps) {
    const [where, { project }] = [zone || identity.name, identity.token];
    if (hasGaps) return "No VM is known of the zones that answer.";
    if (project) return `The project ${project} has no VMs in ${where}. This token sees no other project.`;
    return `There are no VMs in ${where} yet. All that it places or finds on its sites will be listed here.`;
  }

  /** @param {ReturnType<typeof book.learn>} progress */
  function progressLine({ guests, answered, isAsking }) {
    const text = `Addresses are asked of each VM: ${count(answered)} of ${count(guests)} have answered`;
    const more = !isAsking && html("button", { id: "ask-all" }, `Ask the other ${count(guests - answered)}`);
    return answered < guests && html("p", { id: "asked", class: "quiet" }, text, isAsking ? "…" : ". ", more);
  }

  /** @param {Place} place */
  function draw(place) {
    const [{ all, lacks }, query] = [estate(place.zone), searchFor(place.search)];
    const isOfKind = (/** @type {Listed} */ vm) => place.managed !== (vm.unmanaged ? "yes" : "no");
    const isStaged = (/** @type {Listed} */ vm) => vm.summary?.reboot_required;
    const passes = (/** @type {Listed} */ vm) => isOfKind(vm) && (!place.waiting || isStaged(vm));
    const narrowed = query.narrow(all);
    if (!query.hasAddress) book.rest();
    const found = query.choose(narrowed, book.of);
    const chosen = found.filter(passes);
    const progress = query.hasAddress && book.learn(narrowed.filter(passes), chosen);
    const isWhole = listing.readAt !== undefined;
    const isLoading = (!isWhole && !listing.failure) || (progress && progress.isAsking);

    if (search.value !== place.search) search.value = place.search;
    [managed.value, managed.hidden, onlyWaiting.checked] = [place.managed, !!identity.token.project, !!place.waiting];
    fill(waiting, "Waiting for a reboot", isWhole && ` (${count(found.filter(isOfKind).filter(isStaged).length)})`);
    const share = `${chosen.length < all.length ? `${count(chosen.length)} of ` : ""}${counted(all.length, "VM")}`;
    fill(tally, isWhole ? share : all.length > 0 && `${share} so far`);
    fill(troubles, ...notices([listing.failure, ...lacks]));
    fill(asked, progress && progressLine(progress));
    const everything = address({ ...place, search: "", waiting: "", managed: "", page: "1", row: "" });
    const noMatch = progress && progress.answered < progress.guests ? "No VM matches so far. " : "No VM matches. ";
    if (chosen.length > 0) fill(list, table(columns(place, query.hasAddress ? book.of : () => []), chosen, place));
    else if (isLoading) fill(list, explanation("Loading…"));
    else if (!isWhole) fill(list, explanation("The VMs could not be read yet."));
    else if (all.length === 0) fill(list, explanation(whyNone(place, lacks.length > 0)));
    else fill(list, explanation(noMatch, html("a", { id: "show-all", href: everything }, "Show all")));

    const [best] = chosen;
    if (opensBest && (!isLoading || (best && query.isBest(best)))) {
      opensBest = false;
      if (best) queueMicrotask(() => open({ ...place, row: "", vm: best.id }, best.id));
    }
    const title = `${place.search.trim() && `“${place.search.trim()}” in `}VMs${place.zone && ` of ${place.zone}`}`;
    return { title, readAt: listing.readAt, isLoading };
  }

  tools.addEventListener("input", () => {
    opensBest = false;
    amend({
      search: search.value,
      waiting: onlyWaiting.checked ? "yes" : "",
      managed: managed.value,
      page: "1",
      row: "",
    });
    redraw();
  });
  search.addEventListener("keydown", ({ key, isComposing }) => {
    opensBest = key === "Enter" && !isComposing;
    if (opensBest) draw(here());
  });
  search.addEventListener("blur", () => (opensBest = false));
  asked.addEventListener("click", ({ target }) => {
    if (!(target instanceof HTMLButtonElement)) return;
    book.askAll();
    search.focus();
    redraw();
  });
  return { element, draw, read: (_, isUrgent) => listing.read(isUrgent) };
}
