// Signs in, and keeps what is shown in step with the address and with the zone.

import { get, hasToken, keepToken, session } from "./api.js";
import { fill, html, notice } from "./dom.js";
import { sentence } from "./format.js";
import { hostList } from "./hosts.js";
import { address, here, takeToken } from "./place.js";
import { flatten, tree, unfold } from "./tree.js";
import { vmDetail } from "./vm.js";
import { vmList } from "./vms.js";

const REFRESH_MS = 10_000;

const part = (/** @type {string} */ selector) => /** @type {HTMLElement} */ (document.querySelector(selector));
const tokenField = /** @type {HTMLInputElement} */ (part("#token"));

/** @type {import("./tree.js").Branch | undefined} */
let root;
/** @type {unknown} */
let trouble;
/** Made anew for each token, so that nothing is left of what another could see. */
let views = newViews();
let isRefreshing = false;

function newViews() {
  const vms = vmList();
  return { vms, hosts: hostList(() => root), vm: vmDetail(vms.nameOf) };
}

async function show() {
  if (part("#estate").hidden) return;
  const place = here();
  const view = place.vm ? views.vm : place.view === "hosts" ? views.hosts : views.vms;
  const isLost = root && !flatten(root).some((zone) => zone.way === place.zone);
  fill(part("#trouble"), trouble !== undefined && notice(trouble), isLost && notice(`there is no zone ${place.zone}`));
  fill(part("#zones"), root && tree(root, place));
  const tab = (/** @type {[string, string]} */ [name, title]) =>
    html("a", { href: address({ zone: place.zone, view: name }), "aria-current": name === place.view && "true" }, title);
  fill(part("#views"), ...Object.entries({ vms: "VMs", hosts: "Hosts" }).map(tab));
  if (!view.element.isConnected) {
    const hadFocus = part("#view").contains(document.activeElement);
    part("#view").replaceChildren(view.element);
    if (hadFocus) part("main").focus();
  }
  await view.show(place);
}

async function readTree() {
  try {
    [root, trouble] = [unfold(await get("zones/info")), undefined];
  } catch (error) {
    trouble = error;
  }
}

async function refresh() {
  if (isRefreshing || document.hidden || !hasToken()) return;
  isRefreshing = true;
  // The zone may have been down when the token was first tried.
  await (part("#estate").hidden ? enter() : readTree());
  isRefreshing = false;
  await show();
}

/** @param {Identity | null} identity */
function showCaller(identity) {
  const { name, project } = identity?.token ?? {};
  fill(part("#caller"), name && `Signed in as ${name}`, project && `, in the project ${project}`);
  document.title = identity ? `${identity.name} · Glebe` : "Glebe";
  part("#estate").hidden = part("#sign-out").hidden = !identity;
  part("#sign-in").hidden = !!identity;
  views = newViews();
  for (const emptied of ["#zones", "#view"]) fill(part(emptied));
}

/** @param {string} reason */
function askForToken(reason) {
  showCaller(null);
  fill(part("#refusal"), reason && sentence(reason));
  tokenField.focus();
}

async function enter() {
  /** @type {Identity | Error} */
  const identity = await get("whoami").catch((error) => error);
  if (identity instanceof Error) return askForToken(identity.message);
  await readTree();
  if (hasToken()) showCaller(identity);
  show();
}

/** @param {string} token */
function signIn(token) {
  keepToken(token);
  return enter();
}

/** @param {string} reason */
function signOut(reason) {
  keepToken(null);
  askForToken(reason);
}

part("#sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(tokenField.value);
  tokenField.value = "";
});
part("#sign-out").addEventListener("click", () => signOut(""));
part("#skip").addEventListener("click", () => part("main").focus());
session.addEventListener("refused", (event) => signOut(/** @type {CustomEvent<string>} */ (event).detail));
addEventListener("hashchange", () => {
  const token = takeToken();
  return token === null ? show() : signIn(token);
});
addEventListener("keydown", (event) => {
  if (event.key === "/" && !part("#estate").hidden && event.target !== part("#search")) {
    event.preventDefault();
    // This shows the list at once, where a change of the address alone would let the next keys go astray.
    if (!part("#search")) history.pushState(null, "", address({ zone: here().zone }));
    show();
    /** @type {HTMLInputElement} */ (part("#search")).select();
  } else if (event.key === "Escape" && here().vm) {
    location.hash = address({ zone: here().zone });
  }
});
document.addEventListener("visibilitychange", refresh);
setInterval(refresh, REFRESH_MS);

const given = takeToken();
if (given !== null) signIn(given);
else if (hasToken()) enter();
else askForToken("");
