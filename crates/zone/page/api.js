// Reads the zone's API with the token of this tab.

const STORED = "glebe-token";
/** As many as leave the browser connections for everything else. */
export const PARALLEL_REQUESTS = 3;
/** @type {Map<string, Promise<any>>} */
const underWay = new Map();

/** Fires `refused` when the zone does not take the token, and `silent` when it does not answer at all. */
export const session = new EventTarget();

/** The zone itself cannot be reached. The page says so once, so no view repeats it. */
export class Silence extends Error {}

/** The zone's own word on why it gives no answer. */
export class Fault extends Error {
  /** @param {{ message: string, code?: string }} body */
  constructor({ message, code }) {
    super(message);
    this.code = code;
  }
}

export const hasToken = () => sessionStorage.getItem(STORED) !== null;

/** @param {string | null} token */
export function keepToken(token) {
  underWay.clear();
  if (token === null) sessionStorage.removeItem(STORED);
  else sessionStorage.setItem(STORED, token);
}

/**
 * A request that is still on its way is not sent again, so that a silent site cannot use up the browser's connections.
 * @param {string} path below `/v1`
 * @param {Record<string, string>} [query]
 */
export function get(path, query = {}) {
  const url = `v1/${path}?${new URLSearchParams(query)}`;
  const reply = underWay.get(url) ?? send(url).finally(() => underWay.delete(url));
  underWay.set(url, reply);
  return reply;
}

/** @param {string} id */
export const pathOfVm = (id) => `vms/${encodeURIComponent(id)}`;

/** @param {string} url */
async function send(url) {
  const stored = sessionStorage.getItem(STORED);
  if (stored === null) throw new Error("you are signed out");
  // What a header cannot carry is in no token either, and the zone will say so.
  const token = stored.slice(0, 1024).replace(/[^!-~]/g, "?");
  // The zone answers these from its own store. All else may wait for a site.
  const isPrompt = /^v1\/(zones|whoami)/.test(url);
  const signal = AbortSignal.timeout(isPrompt ? 8_000 : 90_000);
  const reply = await fetch(url, { headers: { Authorization: `Bearer ${token}` }, signal }).catch(() => null);
  const body = await reply?.json().catch(() => null);
  if (stored !== sessionStorage.getItem(STORED)) throw new Error("you are signed out");
  if (reply?.ok && body) return body;
  if (signal.aborted && !isPrompt) throw new Error("no answer came within 90 s");
  // A reply that is not the zone's comes from a proxy in front of it, or was cut off.
  if (typeof body?.message !== "string") {
    session.dispatchEvent(new Event("silent"));
    throw new Silence(`the zone does not answer${reply && !reply.ok ? ` (status ${reply.status})` : ""}`);
  }
  if (reply?.status === 401) session.dispatchEvent(new CustomEvent("refused", { detail: body.message }));
  throw new Fault(body);
}

/**
 * @param {string} path
 * @param {Record<string, string>} [query]
 * @returns {AsyncGenerator<Page<any>>}
 */
export async function* pages(path, query = {}) {
  const seen = new Set();
  for (let after = ""; !seen.has(after);) {
    seen.add(after);
    const page = await get(path, after ? { ...query, after } : query);
    yield page;
    after = page.next ?? "";
  }
}
