// Finds VMs by words, and puts the likeliest first.

/** Short words are found in any id by chance. */
const SHORTEST_ID = 8;
const BEGUN_ADDRESS = /^(\d{1,3}\.\d{1,3}\.[\d.]*|[\da-f]*:[\da-f]*:[\da-f:.]*)$/;
const WHOLE_ADDRESS = /^\d+(\.\d+){3}$/;

/** @param {Listed} vm */
export const statusOf = (vm) => vm.summary?.status ?? "unreachable";

/** @param {string} text */
const wordsOf = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);

/**
 * Makes `web 2`, `web-2` and `web02` alike.
 * @param {string} text in lower case
 */
const bare = (text) => text.replace(/(?<!\d)0+(?=\d)/g, "").replace(/[^\p{L}\p{N}]/gu, "");

/**
 * Whether the list shows the word, or the VM's id begins with it.
 * @param {Listed} vm
 * @param {string} word
 */
function shows(vm, word) {
  const { name, zone, project, summary, unmanaged, id } = vm;
  const waits = summary?.reboot_required ? " waits for a reboot" : "";
  const marks = ` ${statusOf(vm)}${waits}${unmanaged ? " unmanaged" : ""}`;
  return (
    `${name} ${zone} ${project} ${summary?.host?.name ?? ""}`.toLowerCase().includes(word) ||
    `${marks} ${marks.replaceAll("_", " ")}`.includes(` ${word}`) ||
    word === id.toLowerCase() ||
    (word.length >= SHORTEST_ID && id.toLowerCase().startsWith(word))
  );
}

/** @param {string} text what the reader has typed */
export function searchFor(text) {
  const [words, typed, bareText] = [wordsOf(text), text.trim(), bare(text.toLowerCase())];
  const addresses = words.filter((word) => BEGUN_ADDRESS.test(word));
  const others = words.filter((word) => !addresses.includes(word));

  /** @param {Listed} vm */
  function rank(vm) {
    const name = vm.name.toLowerCase();
    const tests = [
      vm.name === typed || vm.id === typed,
      name === typed.toLowerCase(),
      bare(name) === bareText,
      words.includes(name),
      bare(name).startsWith(bareText),
      words.every((word) => name.includes(word)),
      words.some((word) => name.includes(word)),
      true,
    ];
    return tests.indexOf(true);
  }

  return {
    hasAddress: addresses.length > 0,
    /** Whether no VM that is still to come could fit better. */
    isBest: (/** @type {Listed} */ vm) => rank(vm) === 0 || addresses.some((word) => WHOLE_ADDRESS.test(word)),
    /** Those that have all the words that are no address. */
    narrow: (/** @type {Listed[]} */ vms) => vms.filter((vm) => others.every((word) => shows(vm, word))),
    /**
     * Of those, the ones that also have the addresses, the likeliest first.
     * @param {Listed[]} vms
     * @param {(id: string) => string[]} addressesOf
     */
    choose(vms, addressesOf) {
      if (words.length === 0) return vms;
      /** @type {(vm: Listed, word: string) => boolean} */
      const has = (vm, word) =>
        shows(vm, word) ||
        addressesOf(vm.id).some((it) => (WHOLE_ADDRESS.test(word) ? it === word : it.startsWith(word)));
      const found = vms.filter((vm) => addresses.every((word) => has(vm, word)));
      return found
        .map((vm) => ({ vm, rank: rank(vm) }))
        .sort((a, b) => a.rank - b.rank)
        .map(({ vm }) => vm);
    },
  };
}
