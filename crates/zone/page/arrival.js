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

export function noteScroll() {
  if (!isPending) amend({}, { top: scrollY });
}

export function arrive() {
  if (!isPending) return;
  isPending = false;
  const [top, row] = [history.state?.top, document.getElementById(`row:${here().row}`)];
  scrollTo(0, top ?? 0);
  (row?.querySelector("a") ?? row)?.focus({ preventScroll: true });
  if (top === undefined) row?.scrollIntoView({ block: "center" });
}

history.scrollRestoration = "manual";
for (const kind of ["wheel", "pointerdown", "keydown"])
  addEventListener(kind, dropArrival, { capture: true, passive: true });
addEventListener("scroll", () => {
  clearTimeout(timer);
  timer = setTimeout(noteScroll, SCROLL_PAUSE_MS);
});
