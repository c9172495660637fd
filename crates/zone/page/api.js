// Reads the zone's API with the token of this tab.

const STORED = "glebe-token";

/** Fires `refused` when the zone does not take the token. */
export const session = new EventTarget();

export const hasToken = () => sessionStorage.getItem(STORED) !== null;

/** @param {string | null} token */
export function keepToken(token) {
  if (token === null) sessionStorage.removeItem(STORED);
  else sessionStorage.setItem(STORED, token.trim());
}

/**
 * @param {string} path below `/v1`
 * @param {Record<string, string>} [query]
 * @returns {Promise<any>}
 */
export async function get(path, query = {}) {
  // What a header cannot carry is in no token either, and the zone will say so.
  const token = sessionStorage.getItem(STORED)?.replace(/[^!-~]/g, "?");
  const options = { headers: { Authorization: `Bearer ${token}` }, signal: AbortSignal.timeout(90_000) };
  const reply = await fetch(`v1/${path}?${new URLSearchParams(query)}`, options).catch(() => {
    throw new Error("the zone does not answer");
  });
  const body = await reply.json().catch(() => null);
  if (reply.ok && body) return body;
  const message = body?.message ?? `the zone answered with the status ${reply.status}`;
  if (reply.status === 401) session.dispatchEvent(new CustomEvent("refused", { detail: message }));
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
