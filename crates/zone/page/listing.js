// Keeps all VMs that the token may see, in the order of their names.

import { pages } from "./api.js";
import { byName } from "./format.js";
import { isWithin } from "./place.js";

/** A listing makes every site list its VMs, so a slow one is followed by a rest of this many times its length. */
const REST_FACTOR = 4;
const LONGEST_REST_MS = 60_000;
const PROGRESS_MS = 1000;

/** @param {Iterable<Listed>} vms */
const inOrder = (vms) => [...vms].sort((a, b) => byName(a.name, b.name));

/** @param {() => void} redraw */
export function vmListing(redraw) {
  const listing = {
    vms: /** @type {Listed[]} */ ([]),
    gaps: /** @type {Gap[]} */ ([]),
    failure: /** @type {Error | undefined} */ (undefined),
    /** Undefined until a listing has been read to its end. */
    readAt: /** @type {number | undefined} */ (undefined),
    read,
  };
  let [isReading, isOutdated, restsUntil] = [false, false, 0];

  /** The first listing shows as it comes. A later one replaces it only when it is whole. */
  async function readPages() {
    const [askedAt, vms, gaps] = [Date.now(), /** @type {Map<string, Listed>} */ (new Map()), new Map()];
    let shownAt = -Infinity;
    for await (const { items, missing = [], next } of pages("vms")) {
      for (const vm of items) vms.set(vm.id, vm);
      for (const gap of missing) gaps.set(gap.zone, gap);
      if (next && listing.readAt === undefined && performance.now() - shownAt > PROGRESS_MS) {
        listing.vms = inOrder(vms.values());
        redraw();
        shownAt = performance.now();
      }
    }
    // Only its site knows of an unmanaged VM, and one that cannot be asked is not gone.
    const silent = [...gaps.keys()];
    for (const vm of listing.vms.filter(({ id, unmanaged }) => unmanaged && !vms.has(id))) {
      if (silent.some((way) => isWithin(vm.zone, way))) vms.set(vm.id, { ...vm, summary: null });
    }
    Object.assign(listing, {
      vms: inOrder(vms.values()),
      gaps: [...gaps.values()],
      failure: undefined,
      readAt: askedAt,
    });
  }

  /** @param {boolean} isUrgent */
  async function read(isUrgent) {
    isOutdated ||= isUrgent;
    if (isReading || (!isOutdated && performance.now() < restsUntil)) return;
    const began = performance.now();
    [isReading, isOutdated] = [true, false];
    await readPages().catch((error) => (listing.failure = error));
    const rest = listing.failure ? 0 : Math.min(REST_FACTOR * (performance.now() - began), LONGEST_REST_MS);
    [isReading, restsUntil] = [false, performance.now() + rest];
    redraw();
    if (isOutdated) read(true);
  }
  return listing;
}

/** @typedef {ReturnType<typeof vmListing>} Listing */
