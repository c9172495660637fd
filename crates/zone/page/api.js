// Reads the zone's API with the token of this tab.

const STORED = "glebe-token";
/** @type {Map<string, Promise<any>>} */
const underWay = new Map();

/** Fires `refused` when the zone does not take the token. */
export const session = new EventTarget();

export const hasToken = () => sessionStorage.getItem(STORED) !== null;

/** @param {string | null} token */
export function keepToken(token) {
  underWay.clear();
  if (token === null) sessionStorage.removeItem(STORED);
  else sessionStorage.setItem(STORED, token.trim());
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

/** @param {string} url */
async function send(url) {
  // What a header cannot carry is in no token either, and the zone will say so.
  const stored = sessionStorage.getItem(STORED);
  const token = stored?.replace(/[^!-~]/g, "?");
  // The zone answers these from its own store. All else may wait for a site.
  const patience = /^v1\/(zones|whoami)/.test(url) ? 8_000 : 90_000;
  const options = { headers: { Authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(patience) };
  const reply = await fetch(url, options).catch(() => {
    throw new Error("the zone does not answer, so what is shown may be out of date");
  });
  const body = await reply.json().catch(() => null);
  if (reply.ok && body) return body;
  const message = body?.message ?? `the zone answered with the status ${reply.status}`;
  if (reply.status === 401 && stored === sessionStorage.getItem(STORED)) {
    session.dispatchEvent(new CustomEvent("refused", { detail: message }));
  }
  throw new Error(message);
}

/**
 * @param {string} path
 * @param {Record<string, string>} [query]
 * @returns {AsyncGenerator<Page<any>>}
 */
export async function* pages(path, query = {}) {
  for (let after = ""; ; ) {
    const page = await get(path, after ? { ...query, after } : query);
    yield page;
    if (!page.next || page.next <= after) return;
    after = page.next;
  }
}
