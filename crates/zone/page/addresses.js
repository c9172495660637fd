// Learns the guests' addresses while one is searched for. No listing has them, so each VM costs its site a request.

import { PARALLEL_REQUESTS, get, pathOfVm } from "./api.js";

/** More VMs than this are asked only if the reader says so. */
const UNBIDDEN = 200;
const LIFE_MS = 300_000;
const PROGRESS_MS = 300;

/**
 * @param {() => void} redraw
 * @param {() => boolean} isWanted whether the search is still on the screen
 */
export function addressBook(redraw, isWanted) {
  /** @type {Map<string, { addresses: string[] | null, at: number }>} null if the VM did not answer */
  const answers = new Map();
  /** @type {Set<string>} */
  const asking = new Set();
  /** @type {string[]} */
  let queue = [];
  let [asksAll, shownAt] = [false, 0];

  const isOld = (/** @type {string} */ id) => performance.now() - (answers.get(id)?.at ?? Infinity) > LIFE_MS;

  function askMore() {
    for (let id; asking.size < PARALLEL_REQUESTS && isWanted() && (id = queue.pop());) ask(id);
  }

  /** @param {string} id */
  async function ask(id) {
    asking.add(id);
    /** @type {VmView | null} */
    const view = await get(pathOfVm(id)).catch(() => null);
    answers.set(id, { addresses: view && view.vm.ip_addresses, at: performance.now() });
    asking.delete(id);
    askMore();
    if (asking.size > 0 && performance.now() - shownAt < PROGRESS_MS) return;
    redraw();
    shownAt = performance.now();
  }

  return {
    of: (/** @type {string} */ id) => answers.get(id)?.addresses ?? [],
    /**
     * Asks those of these VMs that have not been asked, and says how far that is.
     * @param {Listed[]} vms
     * @param {Listed[]} shown the matches, whose answers must not grow old on the screen
     */
    learn(vms, shown) {
      const guests = vms.filter(({ summary }) => summary && summary.status !== "stopped").map(({ id }) => id);
      const open = (asksAll ? guests : guests.slice(0, UNBIDDEN)).filter((id) => !answers.has(id));
      const renewed = [...shown.slice(0, UNBIDDEN).map(({ id }) => id), ...guests.slice(0, UNBIDDEN)].filter(isOld);
      queue = [...new Set([...open, ...renewed])].filter((id) => !asking.has(id)).reverse();
      askMore();
      const answered = guests.filter((id) => answers.get(id)?.addresses).length;
      return { guests: guests.length, answered, isAsking: open.length > 0 };
    },
    /** Also those that did not answer before. */
    askAll() {
      asksAll = true;
      for (const [id, { addresses }] of answers) if (!addresses) answers.delete(id);
    },
    /** No address is searched for any more. */
    rest() {
      [queue, asksAll] = [[], false];
      for (const [id, { addresses }] of answers) if (!addresses || isOld(id)) answers.delete(id);
    },
  };
}
