// Keeps the reader's place in the address, after the `#`.

/** @type {Place} */
const START = { zone: "", view: "vms", vm: "", span: "1h" };

/** @returns {Place} */
export const here = () => ({ ...START, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });

/** @param {Partial<Place>} place */
export function address(place) {
  const changed = Object.entries(place).filter(([key, value]) => value !== START[/** @type {keyof Place} */ (key)]);
  return `#${new URLSearchParams(changed)}`;
}

/** Takes a token out of the address, so that it is not passed on with a link. */
export function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1));
  const token = given.get("token");
  given.delete("token");
  if (token !== null) history.replaceState(null, "", `#${given}`);
  return token;
}

/**
 * Whether the zone at `way` is that at `top`, or below it.
 * @param {string} way
 * @param {string} top
 */
export const isWithin = (way, top) => top === "" || way === top || way.startsWith(`${top}/`);
