// Asks the API once a second, and whenever the user changes something, and shows the answers.

import { byId, html, itemButton, percent, sparkline, sync, syncRows, times, whole } from "./dom.js";
import { showGraph } from "./graph.js";

const PAGE_SIZE = 17;
const REFRESH_MILLIS = 1000;

const linked = new URLSearchParams(location.search);
const state = { key: linked.get("key"), cart: linked.getAll("item"), offset: 0, paused: false };
let latest = 0;
let timer;

class Refused extends Error {}

function queryOf(fields) {
  const pairs = Object.entries(fields).flatMap(([name, value]) => [value].flat().map((one) => [name, one]));
  return new URLSearchParams(pairs);
}

async function ask(route, fields) {
  const response = await fetch(`api/${route}?${queryOf(fields)}`, { signal: AbortSignal.timeout(30000) });
  const answer = await response.json();
  if (!response.ok) throw new Refused(answer.error);
  return answer;
}

async function askAboutKey({ key, cart, offset }) {
  const where = { key, q: byId("search").value, min_length: byId("min-length").value };
  const withTrends = async (answer) => {
    const trends = await Promise.all(answer.itemsets.map(({ items }) =>
      // An itemset too long for a URL goes without.
      ask("trend", { key, item: items }).then(({ points }) => sparkline(points), () => "")));
    answer.itemsets.forEach((entry, place) => (entry.trend = trends[place]));
    return answer;
  };
  const [page, rising, turnover, graph, count, goesWith] = await Promise.all([
    ask("itemsets", { ...where, sort: byId("sort").value, offset, limit: PAGE_SIZE }).then(withTrends),
    ask("rising", { ...where, limit: 10 }).then(withTrends),
    ask("turnover", { ...where, baseline: 0.25, limit: 7 }),
    ask("graph", { key, limit: 40 }),
    cart.length ? ask("count", { key, item: cart }) : null,
    cart.length ? ask("goes-with", { key, item: cart, limit: 5 }) : { suggestions: [] },
  ]);
  return { page, rising, turnover, graph, count, goesWith };
}

function showKeys({ matches, tables }) {
  const keys = new Set(tables.map((table) => table.key));
  state.key ??= tables[0]?.key ?? null;
  if (state.key !== null) keys.add(state.key);
  sync(byId("key"), [...keys], (key) => key, (key) => html("option", { value: key }, key || "(no key)"));
  if (byId("key").value !== state.key) byId("key").value = state.key;
  if (matches > tables.length) byId("key-search").hidden = false;
}

function showState(table) {
  for (const id of ["seq", "size", "total"]) byId(id).textContent = whole(table[id]);
  byId("min-count").textContent = whole(table.min_count) + (table.limited ? " (raised to fit)" : "");
  if (table.complete) return showStatus(state.paused ? "Paused" : "Live");
  showStatus("Incomplete", `Only ${whole(table.held)} of this table's ${whole(table.total)} itemsets ` +
    "have been seen, so answers may be off until the worker restates it.");
}

function showStatus(status, notice = "") {
  if (byId("status").textContent !== status) byId("status").textContent = status;
  byId("status").classList.toggle("good", status === "Live");
  Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
}

function showPage({ matches, itemsets }) {
  const end = state.offset + itemsets.length;
  syncRows(byId("itemsets"), itemsets, ({ trend, count, support, lift }) =>
    [trend, whole(count), percent(support), times(lift)]);
  byId("range").textContent = itemsets.length
    ? `${whole(state.offset + 1)}–${whole(end)} of ${whole(matches)}`
    : "No itemsets";
  byId("previous").disabled = state.offset === 0;
  byId("next").disabled = end >= matches;
}

function showTurnover({ came, went }) {
  const places = 7;
  const arrivals = came.slice(0, Math.max(Math.ceil(places / 2), places - went.length));
  const rows = [
    ...arrivals.map(({ items, count }) => ({ items, kind: "came", text: `+ ${whole(count)}` })),
    ...went.map(({ items, previous }) => ({ items, kind: "went", text: `− ${whole(previous)}` })),
  ];
  syncRows(byId("turnover"), rows.slice(0, places), ({ text }) => [text]);
}

function showCart(count, { suggestions }) {
  sync(byId("cart"), state.cart, (item) => item, itemButton);
  let note = "try a cart";
  if (count?.count) note = `this cart is in ${whole(count.count)} transactions (${percent(count.support)})`;
  else if (count) note = `this cart is in fewer than ${whole(count.table.min_count)} transactions`;
  byId("cart-count").textContent = note;
  const reason = ({ because }) => (state.cart.length > 1 ? `with ${because.join(" + ")}` : "");
  const rows = suggestions.map((each) => ({ ...each, items: [each.item], note: reason(each) }));
  syncRows(byId("suggestions"), rows, ({ confidence, lift }) => [percent(confidence), times(lift)]);
}

function show({ page, rising, turnover, graph, count, goesWith }) {
  showState(page.table);
  showPage(page);
  syncRows(byId("rising"), rising.itemsets, ({ trend, growth, previous }) =>
    [trend, (previous === null ? "≥ " : "") + times(growth)]);
  showTurnover(turnover);
  showCart(count, goesWith);
  showGraph(graph, state.cart);
  const items = graph.nodes.map((node) => node.item).sort();
  sync(byId("known-items"), items, (item) => item, (value) => html("option", { value }));
}

async function refresh() {
  clearTimeout(timer);
  const turn = ++latest;
  try {
    showKeys(await ask("keys", { q: byId("key-search").value }));
    const answers = state.key === null ? null : await askAboutKey(state);
    if (turn !== latest) return;
    if (answers) show(answers);
    else showStatus("Waiting", "No table has arrived yet.");
  } catch (error) {
    if (turn !== latest) return;
    if (error instanceof Refused) showStatus("Out of date", error.message);
    else showStatus("Offline", "The server does not answer. This is what it last said.");
  }
  if (!state.paused) timer = setTimeout(() => requestAnimationFrame(refresh), REFRESH_MILLIS);
}

function change(changes) {
  Object.assign(state, changes);
  if (state.key !== null) history.replaceState(null, "", `?${queryOf({ key: state.key, item: state.cart })}`);
  byId("pause").textContent = state.paused ? "Resume" : "Pause";
  refresh();
}

byId("key").onchange = (event) => change({ key: event.target.value, offset: 0 });
for (const id of ["key-search", "search", "min-length", "sort"]) byId(id).oninput = () => change({ offset: 0 });
byId("previous").onclick = () => change({ offset: Math.max(0, state.offset - PAGE_SIZE) });
byId("next").onclick = () => change({ offset: state.offset + PAGE_SIZE });
byId("pause").onclick = () => change({ paused: !state.paused });

byId("cart-form").onsubmit = (event) => {
  event.preventDefault();
  const item = byId("cart-input").value.trim();
  byId("cart-input").value = "";
  if (item && !state.cart.includes(item)) change({ cart: [...state.cart, item] });
};

document.onclick = (event) => {
  const item = event.target.closest("[data-item]")?.dataset.item;
  if (item === undefined) return;
  const others = state.cart.filter((each) => each !== item);
  change({ cart: state.cart.includes(item) ? others : [...others, item] });
};

refresh();
