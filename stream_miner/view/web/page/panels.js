// Shows what the server has said of one table. An empty panel tells "none" from "not known".

import { byId, html, itemButton, set, sync, syncRows, write } from "./dom.js";
import { percent, plural, times, whole, WITHHELD } from "./format.js";
import { showGraph } from "./graph.js";

const MOVERS = 7;
const FIGURES = ["seq", "size", "total", "min_count"];

export function showTable({ page, rising, turnover, graph, inCart }, cart) {
  for (const name of FIGURES) write(byId(name), whole(page.table[name]));
  showPage(page);
  showRising(rising);
  showTurnover(turnover);
  showCart(inCart, cart);
  showItems(graph, cart);
  explainEmpty("no-graph", graph.table.withheld, "No frequent items go together.");
}

export function clearTable(cart) {
  for (const name of FIGURES) write(byId(name), "–");
  for (const id of ["itemsets", "rising", "turnover"]) syncRows(byId(id), []);
  showPager("", false, false);
  showCart(null, cart);
  showItems({ nodes: [], links: [] }, cart);
  for (const each of document.querySelectorAll(".empty, .baseline")) write(each, "");
}

function explainEmpty(id, unknown, none) {
  write(byId(id), unknown ? `Not known: ${unknown}.` : none);
}

function showPage({ table, matches, itemsets, offset }) {
  const end = offset + itemsets.length;
  syncRows(byId("itemsets"), itemsets, ({ trend, count, support, lift, withheld }) =>
    [trend, whole(count), percent(support), times(lift, withheld)]);
  const range = `${whole(offset + 1)}–${whole(end)} of ${whole(matches)}${table.complete ? "" : " seen"}`;
  showPager(matches ? range : "", offset > 0, end < matches);
  const none = table.total
    ? `None of the table's ${plural(table.total, "itemset")} has this length and these words.`
    : `The table is empty: no itemset that the worker publishes is in ${whole(table.min_count)} or more of the ` +
      `window's ${plural(table.size, "basket")}. \`stream-miner status KEY\` tells why.`;
  explainEmpty("no-itemsets", table.complete ? null : table.withheld, none);
}

/** A button that is `disabled` would lose the focus. */
function showPager(range, hasPrevious, hasNext) {
  write(byId("range"), range);
  set(byId("previous"), { "aria-disabled": !hasPrevious });
  set(byId("next"), { "aria-disabled": !hasNext });
}

function explainPast(id, { table, baseline }, none) {
  const since = table.seq - (baseline?.seq ?? table.seq);
  write(byId(`${id}-baseline`), since ? `against ${plural(since, "event")} ago` : "");
  const noPast = since ? null : "the view has seen no earlier table yet";
  explainEmpty(`no-${id}`, table.withheld ?? baseline?.withheld ?? noPast, none);
}

function showRising(rising) {
  syncRows(byId("rising"), rising.itemsets, ({ trend, growth, previous }) =>
    [trend, (previous === null ? "≥ " : "") + times(growth)]);
  explainPast("rising", rising, "Nothing has risen by more than chance.");
}

/** An itemset may enter or leave the table while its count stays, or even moves the other way. */
function showTurnover(turnover) {
  const { table, baseline } = turnover;
  const row = (entered) => ({ items, count, previous, withheld }) => {
    const shown = (known, when) => (known ? whole(known) : withheld ? WITHHELD : `< ${whole(when.min_count)}`);
    const text = `${shown(previous, baseline)} → ${shown(count, table)}`;
    if (withheld) return { items, text, note: entered ? "came" : "went" };
    if (count && previous) return { items, text, note: entered ? "was frequent already" : "now only with more items" };
    const crossed = entered ? count >= baseline.min_count : previous >= table.min_count;
    return crossed ? { items, text, kind: entered ? "came" : "went" } : { items, text, note: "the least count moved" };
  };
  const changesFirst = (rows) => rows.sort((a, b) => !a.kind - !b.kind);
  const [came, went] = [turnover.came.map(row(true)), turnover.went.map(row(false))].map(changesFirst);
  const arrivals = came.slice(0, Math.max(Math.ceil(MOVERS / 2), MOVERS - went.length));
  syncRows(byId("turnover"), [...arrivals, ...went].slice(0, MOVERS), ({ text }) => [text]);
  explainPast("turnover", turnover, "No itemset came or went.");
}

/** With no answer, only the cart itself shows. */
export function showCart(answer, cart) {
  const { count, suggestions = [], offers = [] } = answer ?? {};
  sync(byId("cart"), cart, (item) => item, itemButton);
  write(byId("cart-count"), count && !offers.length ? cartCount(count) : "");
  sync(byId("offers"), offers, (offer) => offer, ({ typed, item }) =>
    html("p", {}, `“${typed}” is not in the table. Did you mean `, set(itemButton(item), { "data-for": typed }), "?"));
  const reason = ({ because }) => (cart.length > 1 ? `with ${because.join(" + ")}` : "");
  const rows = suggestions.map((each) => ({ ...each, items: [each.item], note: reason(each) }));
  syncRows(byId("suggestions"), rows, ({ confidence, lift, withheld }) => [percent(confidence), times(lift, withheld)]);
  const none = count && !offers.length ? "No frequent item is more likely with this cart." : "";
  explainEmpty("no-suggestions", count?.table.withheld, cart.length ? none : "Add an item to see what it makes more likely.");
}

function cartCount({ count, support, withheld, table }) {
  if (count) return `this cart is in ${plural(count, "basket")} (${percent(support)})`;
  if (withheld) return `the count of this cart is not known${table.complete ? "" : " yet"}`;
  return `this cart is in fewer than ${plural(table.min_count, "basket")}`;
}

function showItems(graph, cart) {
  showGraph(graph, cart);
  const items = graph.nodes.map((node) => node.item).sort();
  sync(byId("known-items"), items, (item) => item, (value) => html("option", { value }));
}
