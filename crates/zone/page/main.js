// Keeps what is shown in step with the address and with the zone.

import { Silence, get, hasToken, session } from "./api.js";
import { arrive, beginArrival, dropArrival, noteScroll } from "./arrival.js";
import { fill, html, notices, part } from "./dom.js";
import { age } from "./format.js";
import { hostList } from "./hosts.js";
import { vmListing } from "./listing.js";
import { address, advance, amend, here, listOf, placeAt, readAddress } from "./place.js";
import { caller, resume, signIn } from "./sign-in.js";
import { flatten, tree, unfold } from "./tree.js";
import { vmDetail } from "./vm.js";
import { vmList } from "./vms.js";

const REFRESH_MS = 10_000;
const SILENT = "the zone does not answer, so what is shown may be out of date";

/** Made anew for each token, so that nothing is left of what another could see. @param {Identity} identity */
function newEstate(identity) {
  /** @type {{ root?: import("./tree.js").Branch, trouble?: Error, isSilent?: boolean, readAt?: number }} */
  const known = {};
  const [surroundings, listing] = [{ identity, root: () => known.root, redraw }, vmListing(redraw)];
  const [vms, hosts, vm] = [vmList(surroundings, listing, go), hostList(surroundings), vmDetail(surroundings, listing)];
  const view = () => (here().vm ? vm : here().view === "hosts" ? hosts : vms);
  return { identity, known, view };
}

/** @type {ReturnType<typeof newEstate> | null} */
let estate = null;

function drawAge() {
  const readAt = estate?.known.readAt;
  fill(part("#age"), readAt !== undefined && `Read ${age(Date.now() - readAt)}`);
}

/** @param {Place} place */
function tabs(place) {
  const current = listOf(place);
  return Object.entries({ vms: "VMs", hosts: "Hosts" }).map(([view, title]) => {
    const href = address(view === current.view ? current : { zone: place.zone, view });
    return html("a", { id: `tab-${view}`, href, "aria-current": view === current.view && "true" }, title);
  });
}

function redraw() {
  if (!estate) return;
  const [{ identity, known }, view, place] = [estate, estate.view(), here()];
  const isLost = known.root && !flatten(known.root).some((zone) => zone.way === place.zone);
  fill(
    part("#trouble"),
    ...notices([known.isSilent && SILENT, known.trouble, isLost && `there is no zone ${place.zone}`]),
  );
  part("#estate").classList.toggle("stale", !!known.isSilent);
  fill(part("#zones"), known.root && tree(known.root, place));
  fill(part("#views"), ...tabs(place));
  if (!view.element.isConnected) {
    const hadFocus = part("#view").contains(document.activeElement);
    part("#view").replaceChildren(view.element);
    if (hadFocus) part("main").focus({ preventScroll: true });
  }
  view.element.hidden = !!isLost && !place.vm;
  const { title, readAt, isLoading } = view.draw(place);
  document.title = `${title} · ${identity.name} · Glebe`;
  known.readAt = readAt;
  drawAge();
  // The tree may stand above the view, and move it.
  if (!isLoading && (known.root || known.trouble)) arrive();
}

/** @param {boolean} isUrgent */
function show(isUrgent) {
  estate?.view().read(here(), isUrgent);
  redraw();
}

/** @param {import("./tree.js").Branch | undefined} root */
const healthOf = (root) =>
  root && JSON.stringify(flatten(root).map((zone) => [zone.way, zone.online, !zone.node?.trouble]));

/** @param {boolean} isUrgent */
async function refresh(isUrgent) {
  // The zone may have been down when the token was first tried.
  if (!estate) return hasToken() && resume();
  const { known } = estate;
  const before = healthOf(known.root);
  try {
    Object.assign(known, { root: unfold(await get("zones/info")), trouble: undefined, isSilent: false });
  } catch (error) {
    known.trouble = /** @type {Error} */ (error);
    if (error instanceof Silence) return redraw();
  }
  show(isUrgent || (before !== undefined && before !== healthOf(known.root)));
}

/**
 * @param {Place} place
 * @param {string} [row] where the Back button is to return to
 */
function go(place, row) {
  if (row !== undefined) amend({ row });
  noteScroll();
  advance(place);
  beginArrival();
  scrollTo(0, 0);
  show(false);
}

function followAddress() {
  const token = readAddress();
  beginArrival();
  if (token !== null) signIn(token);
  else if (estate) show(false);
  else resume();
}

/** @param {MouseEvent} event */
function followLink(event) {
  const link = event.target instanceof Element && event.target.closest("a[href]");
  if (!(link instanceof HTMLAnchorElement) || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  const place = placeAt(link.hash);
  if (!link.hasAttribute("data-amends")) return go(place, place.vm || undefined);
  const asksAnew = place.span !== here().span;
  amend(place);
  if (asksAnew) show(false);
  else redraw();
}

/** @param {KeyboardEvent} event */
function followKey(event) {
  if (!estate || event.ctrlKey || event.metaKey) return;
  const place = here();
  if (event.key === "/" && event.target !== part("#search")) {
    event.preventDefault();
    if (place.vm) go({ ...listOf(place), row: "" });
    else if (place.view !== "vms") go(placeAt(address({ zone: place.zone })));
    dropArrival();
    const search = /** @type {HTMLInputElement} */ (part("#search"));
    search.focus();
    search.select();
  } else if (event.key === "Escape" && place.vm) {
    go(listOf(place));
  }
}

caller.addEventListener("change", (event) => {
  const identity = /** @type {CustomEvent<Identity | null>} */ (event).detail;
  estate = identity && newEstate(identity);
  document.title = "Sign in · Glebe";
  for (const emptied of ["#trouble", "#zones", "#views", "#view"]) part(emptied).replaceChildren();
  if (!estate) return;
  beginArrival();
  redraw();
  refresh(false);
});
session.addEventListener("silent", () => estate && (estate.known.isSilent = true));
part("#estate").addEventListener("click", followLink);
part("#skip").addEventListener("click", () => part("main").focus());
part("#refresh").addEventListener("click", () => refresh(true));
addEventListener("popstate", followAddress);
addEventListener("keydown", followKey);
addEventListener("online", () => refresh(true));
document.addEventListener("visibilitychange", () => document.hidden || refresh(false));
setInterval(() => document.hidden || refresh(false), REFRESH_MS);
setInterval(drawAge, 1000);
followAddress();
