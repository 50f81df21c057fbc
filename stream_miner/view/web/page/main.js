// Asks the API once a second, and whenever the user changes something, and shows the answers.

import { ask, askAboutTable, keyFor, PAGE_SIZE, queryOf, Refused } from "./api.js";
import { byId, holdWhilePointingAt, html, sync, write } from "./dom.js";
import { clearTable, showCart, showTable } from "./panels.js";
import { showSignals } from "./signals.js";
import { showStatus } from "./status.js";

const REFRESH_MILLIS = 1000;
const OVERDUE_MILLIS = 5000;
const OFFLINE = { status: "Offline", text: "The server does not answer. Any figures are what it last said." };
const OVERDUE = { status: "Out of date", text: "Waiting for the server. Any figures are what it last said." };

const linked = new URLSearchParams(location.search);
const wanted = { key: linked.get("key"), cart: linked.getAll("item"), offset: 0, ...controls() };
const shown = { table: null, question: null, signals: null, keys: [] };
let pause = null; // while paused: the name of the server's copy of each table that was looked at
let latest = 0;
let timer;
let overdue;

function controls() {
  return { search: byId("search").value, minLength: byId("min-length").value, sort: byId("sort").value };
}

async function refresh() {
  const turn = ++latest;
  clearTimeout(timer);
  overdue ??= setTimeout(() => showFailure(OVERDUE), OVERDUE_MILLIS);
  const answers = await askForAll().catch((error) => ({ failure: failureOf(error) }));
  if (turn !== latest) return;
  clearTimeout(overdue);
  overdue = null;
  if (answers.failure) showFailure(answers.failure);
  else show(answers);
  if (pause && !answers.failure) return;
  timer = setTimeout(() => requestAnimationFrame(refresh), REFRESH_MILLIS);
  overdue = setTimeout(() => showFailure(OVERDUE), OVERDUE_MILLIS); // a hidden tab gets no frames
}

async function askForAll() {
  const [keys, signals] = await Promise.all([ask("keys", { q: byId("key-search").value }), ask("signals", {})]);
  wanted.key ??= signals.firing[0]?.key ?? keys.tables[0]?.key ?? null;
  const { key, ...question } = wanted;
  if (key === null) return { keys, signals };
  try {
    return { keys, signals, answers: await askAboutTable({ key, copy: await copyOf(key) }, question) };
  } catch (error) {
    if (error.status !== 404) throw error;
    return { keys, signals, absent: key };
  }
}

async function copyOf(key) {
  const copies = pause;
  if (copies && !copies.has(key)) {
    const { copy } = await ask("copy", { key });
    if (!copies.has(key)) copies.set(key, copy); // another turn may have been quicker
  }
  return copies?.get(key);
}

function failureOf(error) {
  if (!(error instanceof Refused)) return OFFLINE;
  if (error.status === 410) return { status: "Out of date", text: "The server has given up the paused table. Press Resume." };
  return { status: "Out of date", text: `The server refused the question: ${error.message}.` };
}

function show({ keys, signals, answers, absent }) {
  shown.keys = keys.tables.map((table) => table.key);
  showKeys();
  shown.signals = signals;
  showSignals(signals, pause ? "the page is paused" : null);
  if (answers) {
    wanted.offset = answers.page.offset;
    Object.assign(shown, { table: answers.page.table, question: JSON.stringify(wanted) });
    showTable(answers, wanted.cart);
  } else clear();
  const unknownKey = absent !== undefined && !keys.trouble && `No table has the key “${absent}”. Check its ` +
    "spelling, or choose another. A key that was dropped, or that is new to this view, shows with its next message.";
  showStatus({ table: shown.table, paused: pause, trouble: keys.trouble, advice: keys.advice ?? unknownKey });
}

/** What the server last said stays, but only as the answer to the same question. */
function showFailure(failure) {
  if (shown.question !== JSON.stringify(wanted)) clear();
  if (shown.signals) showSignals(shown.signals, "the page is waiting for the server");
  showStatus({ table: shown.table, paused: pause, failure });
}

function clear() {
  Object.assign(shown, { table: null, question: null });
  clearTable(wanted.cart);
}

function showKeys() {
  const keys = wanted.key === null || shown.keys.includes(wanted.key) ? shown.keys : [...shown.keys, wanted.key];
  sync(byId("key"), keys, (key) => key, (key) => html("option", { value: key }, key || "(no key)"));
  if (byId("key").value !== wanted.key) byId("key").value = wanted.key;
}

function change(changes) {
  Object.assign(wanted, changes);
  if (wanted.key !== null) history.replaceState(null, "", `?${queryOf({ key: wanted.key, item: wanted.cart })}`);
  refresh();
}

function openKey(key) {
  if (key !== wanted.key) {
    clear();
    showStatus({ table: null });
  }
  change({ key, offset: 0 });
  showKeys();
}

function changeCart(without, added) {
  change({ cart: [...new Set([...wanted.cart.filter((item) => item !== without), ...added])] });
  showCart(null, wanted.cart);
}

byId("key").onchange = (event) => openKey(event.target.value);
byId("key-search").oninput = refresh;
for (const id of ["search", "min-length", "sort"]) byId(id).oninput = () => change({ ...controls(), offset: 0 });

for (const [id, step] of [["previous", -PAGE_SIZE], ["next", PAGE_SIZE]]) {
  byId(id).onclick = () => byId(id).ariaDisabled === "true" || change({ offset: Math.max(0, wanted.offset + step) });
}

holdWhilePointingAt(byId("pager"), byId("top"));

byId("pause").onclick = () => {
  pause = pause ? null : new Map();
  write(byId("pause"), pause ? "Resume" : "Pause");
  refresh();
};

byId("key-form").onsubmit = async (event) => {
  event.preventDefault();
  const typed = byId("key-search").value;
  byId("key-search").value = "";
  if (typed) openKey(await keyFor(typed).catch(() => typed));
};

byId("cart-form").onsubmit = (event) => {
  event.preventDefault();
  const item = byId("cart-input").value.trim();
  byId("cart-input").value = "";
  if (item) changeCart(null, [item]);
};

document.onclick = (event) => {
  const { item, key, for: mistyped } = event.target.closest("[data-item], [data-key]")?.dataset ?? {};
  if (key !== undefined) openKey(key);
  else if (mistyped !== undefined) changeCart(mistyped, [item]);
  else if (wanted.cart.includes(item)) changeCart(item, []);
  else if (item !== undefined) changeCart(null, [item]);
};

clear();
refresh();
