// Puts the scroll position and the focus where the reader left them, once the view that they belong to is drawn.
// The browser would try that at once, when a list is still empty.

import { amend, here } from "./place.js";

const SCROLL_PAUSE_MS = 150;

let isPending = true;
/** @type {number | undefined} */
let timer;

export const isArriving = () => isPending;

/** The place has changed, and what is on the screen is not yet its own. */
export function beginArrival() {
  clearTimeout(timer);
  isPending = true;
}

/** The reader has begun something else, and must not be pulled away from it. */
export function dropArrival() {
  isPending = false;
}

const markedRow = () => document.getElementById(`row:${here().row}`);

/** What stands above the row may have another height next time, so the row's own position counts if there is one. */
export function noteScroll() {
  if (!isPending) amend({}, { top: scrollY, rowTop: markedRow()?.getBoundingClientRect().top });
}

export function arrive() {
  if (!isPending) return;
  isPending = false;
  const [{ top = 0, rowTop }, row] = [history.state ?? {}, markedRow()];
  if (!row) return scrollTo(0, top);
  (row.querySelector("a") ?? row).focus({ preventScroll: true });
  if (rowTop === undefined) row.scrollIntoView({ block: "center" });
  else scrollBy(0, row.getBoundingClientRect().top - rowTop);
}

history.scrollRestoration = "manual";
for (const kind of ["wheel", "pointerdown", "keydown"])
  addEventListener(kind, dropArrival, { capture: true, passive: true });
addEventListener("scroll", () => {
  clearTimeout(timer);
  timer = setTimeout(noteScroll, SCROLL_PAUSE_MS);
});
