// Asks for a token, and says who is signed in, or why nobody is.

import { get, hasToken, keepToken, session } from "./api.js";
import { fill, part } from "./dom.js";
import { sentence } from "./format.js";

/** The name of a token that the zone has taken before. If it refuses that one, it was revoked. */
const ACCEPTED = "glebe-token-name";

const field = /** @type {HTMLInputElement} */ (part("#token"));

/** Grows with each change of token, so that a late answer about an earlier one is dropped. */
let generation = 0;

/** Fires `change`, with an `Identity` or null. */
export const caller = new EventTarget();

/** @param {Identity | null} identity */
function announce(identity) {
  const { name, project } = identity?.token ?? {};
  const who = name ? `Signed in as ${name}${project ? `, in the project ${project}` : ""}` : "";
  part("#caller").textContent = part("#caller").title = who;
  part("#estate").hidden = part("#sign-out").hidden = !identity;
  part("#sign-in").hidden = !!identity;
  caller.dispatchEvent(new CustomEvent("change", { detail: identity }));
}

/** @param {string} reason */
function askForToken(reason) {
  announce(null);
  fill(part("#refusal"), reason && sentence(reason));
  field.focus();
}

/** Goes on with the token that this tab has, if any. */
export async function resume() {
  if (!hasToken()) return askForToken("");
  const asked = generation;
  /** @type {Identity | Error} */
  const identity = await get("whoami").catch((error) => error);
  if (asked !== generation) return;
  if (identity instanceof Error) return askForToken(`${identity.message}; the page keeps trying`);
  sessionStorage.setItem(ACCEPTED, identity.token.name);
  announce(identity);
}

/** @param {string} reason */
function signOut(reason) {
  generation += 1;
  keepToken(null);
  sessionStorage.removeItem(ACCEPTED);
  askForToken(reason);
}

/** @param {string} token */
export function signIn(token) {
  if (token.trim() === "") return signOut("enter a token");
  signOut("");
  keepToken(token.trim());
  resume();
}

part("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(field.value);
  field.value = "";
});
part("#sign-out").addEventListener("click", () => signOut(""));
session.addEventListener("refused", (event) => {
  const name = sessionStorage.getItem(ACCEPTED);
  const { detail } = /** @type {CustomEvent<string>} */ (event);
  signOut(name === null ? detail : `the token \`${name}\` has been revoked, so you are signed out`);
});
