// Keeps the reader's place in the address, after the `#`.

export const SPANS = { "1h": "Hour", "6h": "6 hours", "1d": "Day", "1w": "Week", "31d": "Month", "2y": "2 years" };

/** @type {Place} */
const START = {
  zone: "",
  view: "vms",
  search: "",
  waiting: "",
  managed: "",
  sort: "",
  page: "1",
  row: "",
  vm: "",
  span: "1h",
  at: "",
};
const KEYS = /** @type {(keyof Place)[]} */ (Object.keys(START));
/** @type {Partial<Record<keyof Place, RegExp>>} */
const FORMS = {
  view: /^hosts$/,
  waiting: /^yes$/,
  managed: /^(yes|no)$/,
  page: /^[1-9]\d{0,8}$/,
  span: /^\d+[a-z]+$/,
  at: /^\d{1,11}$/,
};

/** Browsers drop changes of the address that come too fast, so this is what counts. */
let current = START;

export const here = () => current;

/**
 * A value that makes no sense counts as absent.
 * @param {string} hash
 */
export function placeAt(hash) {
  const [given, place] = [new URLSearchParams(hash.slice(1)), { ...START }];
  for (const key of KEYS) {
    const value = given.get(key);
    if (value !== null && FORMS[key]?.test(value) !== false) place[key] = value;
  }
  return place;
}

/** @param {Partial<Place>} place */
export function address(place) {
  const changed = KEYS.map((key) => [key, place[key] ?? START[key]]).filter(
    ([, value], at) => value !== START[KEYS[at]],
  );
  return `#${new URLSearchParams(changed)}`;
}

/**
 * Changes the place, without a new step for the Back button.
 * @param {Partial<Place>} changes
 * @param {unknown} [state]
 */
export function amend(changes, state = history.state) {
  current = { ...current, ...changes };
  try {
    history.replaceState(state, "", address(current));
  } catch {
    // Safari throws where others drop the change. The next one makes up for it.
  }
}

/** @param {Place} place */
export function advance(place) {
  if (address(place) === address(current)) return amend({}, null);
  current = place;
  history.pushState(null, "", address(place));
}

/** Takes up the browser's address. A token in it is returned and taken out, so that it is not passed on with a link. */
export function readAddress() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  current = placeAt(location.hash);
  if (token !== null) amend({});
  return token;
}

/**
 * The list that a VM was opened from, at that VM's row.
 * @param {Place} place
 * @returns {Place}
 */
export const listOf = (place) => (place.vm ? { ...place, view: "vms", row: place.vm, vm: "", at: "" } : place);

/**
 * Whether the zone at `way` is that at `top`, or below it.
 * @param {string} way
 * @param {string} top
 */
export const isWithin = (way, top) => top === "" || way === top || way.startsWith(`${top}/`);
