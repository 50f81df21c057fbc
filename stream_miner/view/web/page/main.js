// Asks the API once a second, and whenever the user changes something, and shows the answers.

import { byId, html, itemButton, percent, sparkline, sync, syncRows, times, whole, WITHHELD } from "./dom.js";
import { showGraph } from "./graph.js";

const PAGE_SIZE = 17;
const REFRESH_MILLIS = 1000;

const linked = new URLSearchParams(location.search);
const state = { key: linked.get("key"), cart: linked.getAll("item"), offset: 0, paused: false };
const emptyTexts = new Map([...document.querySelectorAll(".empty")].map((each) => [each.id, each.textContent]));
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
  const notice = table.withheld ? `Some numbers and results are withheld: ${table.withheld}.` : "";
  if (table.complete) return showStatus(state.paused ? "Paused" : "Live", notice);
  showStatus("Incomplete", `Only ${whole(table.held)} of this table's ${whole(table.total)} itemsets ` +
    `have been seen. ${notice}`);
}

/** An empty panel must not claim that there is nothing, where results may have been withheld. */
function explainEmpty(id, withheld) {
  byId(id).textContent = withheld ? `Not known: ${withheld}.` : emptyTexts.get(id);
}

function showStatus(status, notice = "") {
  if (byId("status").textContent !== status) byId("status").textContent = status;
  byId("status").classList.toggle("good", status === "Live");
  Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
}

function showPage({ matches, itemsets }) {
  const end = state.offset + itemsets.length;
  syncRows(byId("itemsets"), itemsets, ({ trend, count, support, lift, withheld }) =>
    [trend, whole(count), percent(support), times(lift, withheld)]);
  byId("range").textContent = itemsets.length
    ? `${whole(state.offset + 1)}–${whole(end)} of ${whole(matches)}`
    : "No itemsets";
  byId("previous").disabled = state.offset === 0;
  byId("next").disabled = end >= matches;
}

function showTurnover({ came, went, table, baseline }) {
  // An itemset may come or go while its count stays, or even moves the other way. So show both.
  const shown = (count, when, withheld) =>
    count ? whole(count) : withheld ? WITHHELD : `< ${whole(when.min_count)}`;
  const row = (kind) => ({ items, count, previous, withheld }) =>
    ({ items, kind, text: `${shown(previous, baseline, withheld)} → ${shown(count, table, withheld)}` });
  const places = 7;
  const arrivals = came.slice(0, Math.max(Math.ceil(places / 2), places - went.length));
  const rows = [...arrivals.map(row("came")), ...went.map(row("went"))];
  explainEmpty("no-turnover", table.withheld ?? baseline?.withheld);
  syncRows(byId("turnover"), rows.slice(0, places), ({ text }) => [text]);
}

function showCart(count, { suggestions }) {
  sync(byId("cart"), state.cart, (item) => item, itemButton);
  let note = "try a cart";
  if (count?.count) note = `this cart is in ${whole(count.count)} baskets (${percent(count.support)})`;
  else if (count?.withheld) note = "the count of this cart is not known";
  else if (count) note = `this cart is in fewer than ${whole(count.table.min_count)} baskets`;
  byId("cart-count").textContent = note;
  const reason = ({ because }) => (state.cart.length > 1 ? `with ${because.join(" + ")}` : "");
  const rows = suggestions.map((each) => ({ ...each, items: [each.item], note: reason(each) }));
  syncRows(byId("suggestions"), rows, ({ confidence, lift, withheld }) => [percent(confidence), times(lift, withheld)]);
  explainEmpty("no-suggestions", count?.table.withheld);
}

function show({ page, rising, turnover, graph, count, goesWith }) {
  showState(page.table);
  showPage(page);
  syncRows(byId("rising"), rising.itemsets, ({ trend, growth, previous }) =>
    [trend, (previous === null ? "≥ " : "") + times(growth)]);
  explainEmpty("no-rising", rising.table.withheld ?? rising.baseline?.withheld);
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
    const keys = await ask("keys", { q: byId("key-search").value });
    showKeys(keys);
    const answers = state.key === null ? null : await askAboutKey(state);
    if (turn !== latest) return;
    if (answers) show(answers);
    if (keys.trouble) showStatus(answers ? "Out of date" : "Waiting", `Not live: ${keys.trouble}.`);
    else if (!answers) showStatus("Waiting", "No table has arrived yet.");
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
