// Asks the server.

import { sparkline } from "./charts.js";

export const PAGE_SIZE = 17;
const LONGEST_SEARCH = 100;
const PATIENCE_MILLIS = 30000;

let clockOffset = 0;

/** By the server's clock, since the reader's may be wrong. */
export const now = () => Date.now() + clockOffset;

export class Refused extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

export function queryOf(fields) {
  const pairs = Object.entries(fields).flatMap(([name, value]) => [value ?? []].flat().map((one) => [name, one]));
  return new URLSearchParams(pairs);
}

export async function ask(route, { q, ...fields }) {
  const query = queryOf({ ...fields, q: q?.slice(0, LONGEST_SEARCH) });
  const response = await fetch(`api/${route}?${query}`, { signal: AbortSignal.timeout(PATIENCE_MILLIS) });
  const answer = await response.json();
  if (!response.ok) throw new Refused(response.status, answer.error);
  clockOffset = Date.parse(response.headers.get("Date")) - Date.now() || 0;
  return answer;
}

/** All that the panels show. `table` names a key, and while the page is paused a copy of its table. */
export async function askAboutTable(table, { cart, search, minLength, sort, offset }) {
  const where = { ...table, q: search, min_length: minLength };
  const withTrends = async (answer) => {
    await Promise.all(answer.itemsets.map(async (entry) => {
      // An itemset too long for a URL goes without.
      entry.trend = await ask("trend", { ...table, item: entry.items }).then(({ points }) => sparkline(points), () => "");
    }));
    return answer;
  };
  const [page, rising, turnover, graph, inCart] = await Promise.all([
    askForPage({ ...where, sort }, offset).then(withTrends),
    ask("rising", { ...where, limit: 10 }).then(withTrends),
    ask("turnover", { ...where, baseline: 0.25, limit: 50 }),
    ask("graph", { ...table, limit: 40 }),
    cart.length ? askAboutCart(table, cart) : null,
  ]);
  return { page, rising, turnover, graph, inCart };
}

/** The last page, if the table has shrunk and no longer reaches the one that was asked for. */
async function askForPage(fields, offset) {
  const page = await ask("itemsets", { ...fields, offset, limit: PAGE_SIZE });
  if (page.itemsets.length || !offset) return { ...page, offset };
  return askForPage(fields, PAGE_SIZE * Math.max(0, Math.ceil(page.matches / PAGE_SIZE) - 1));
}

async function askAboutCart(table, cart) {
  const [count, { suggestions }] = await Promise.all([
    ask("count", { ...table, item: cart }),
    ask("goes-with", { ...table, item: cart, limit: 5 }),
  ]);
  const nearNames = async (typed) => {
    const { items } = await ask("items", { ...table, q: typed, limit: 3 });
    return items.includes(typed) || typed.length > LONGEST_SEARCH ? [] : items.map((item) => ({ typed, item }));
  };
  const offers = count.closure ? [] : (await Promise.all(cart.map(nearNames))).flat();
  return { count, suggestions, offers };
}

/** The key that typed text stands for: itself, its only other spelling, or its only match. */
export async function keyFor(typed) {
  const keys = (await ask("keys", { q: typed, limit: 1000 })).tables.map((table) => table.key);
  const spellings = keys.filter((key) => key.toLowerCase() === typed.toLowerCase());
  return [spellings, keys].find((found) => found.length === 1)?.[0] ?? typed;
}
