// The signals of every key: those that fire, and then the last to be resolved.

import { now } from "./api.js";
import { evidenceChart } from "./charts.js";
import { byId, html, sync, write } from "./dom.js";
import { clock, percent, span, times, whole } from "./format.js";
import { QUIET_MILLIS } from "./status.js";

const MOST_RESOLVED = 3;
const NOT_FOLLOWED = "off: give the worker --signals-topic, and the view --app or the same --signals-topic";

/** `stale` says why the answer may no longer hold, if the page knows of a reason. */
export function showSignals({ followed, trouble, last_change: lastChange, firing_count: count, firing, resolved }, stale) {
  const doubt = stale ?? trouble;
  const shown = count > firing.length ? `, of which the newest ${firing.length} are shown` : "";
  let summary = count ? `${whole(count)} firing${shown}` : "none is reported as firing";
  if (doubt) summary = `not live: ${doubt}`;
  else if (!followed) summary = NOT_FOLLOWED;
  write(byId("signal-summary"), summary);
  // A worker that is down sends no signal, and the view can tell only that it sends nothing else either.
  const silent = followed && !doubt && lastChange && now() - Date.parse(lastChange) > QUIET_MILLIS;
  write(byId("signal-silence"), silent ? `(no table has changed since ${clock(lastChange)}, so the worker may be down: ` +
    "`stream-miner status` tells)" : "");
  byId("signal-panel").classList.toggle("stale", Boolean(doubt));
  document.title = count && !doubt ? `(${whole(count)} firing) stream-miner` : "stream-miner";
  const signals = [...firing, ...resolved.slice(0, MOST_RESOLVED)];
  sync(byId("signals"), signals, ({ key, id, state }) => [key, id, state], signalElement, (row, signal) => {
    write(row.querySelector(".state"), signal.state === "resolved" ? "Resolved" : doubt ? "Was firing" : "Firing");
    write(row.querySelector(".age"), doubt ? "" : `${span(now() - Date.parse(signal.published))} ago`);
  });
}

function signalElement(signal) {
  const key = html("button", { type: "button", class: "key", "data-key": signal.key }, signal.key || "(no key)");
  const words = html("div", {}, html("p", {}, ...headline(signal), " in ", key), html("small", {}, figures(signal)));
  const state = html("div", {}, html("span", { class: "state" }), html("small", { class: "age" }));
  return html("li", { class: signal.state }, state, words, evidenceChart(signal));
}

function headline({ items, target, state }) {
  const name = (item) => html("span", { class: "name" }, item);
  const names = items.flatMap((item, place) => [place ? " + " : "", name(item)]);
  const is = state === "firing" ? "is" : "was";
  if (target === null) return [...names, ` ${is} more common`];
  return [name(target), ` ${is} up `, ...(items.length ? ["with ", ...names] : ["across all baskets"])];
}

/** A signal sends no message while it fires, so its figures are given with their time. */
function figures({ state, reason, seq, time, since, count, of, rate, baseline_rate: usual }) {
  const when = time ? `at ${clock(time)}` : `at event ${whole(seq)}`;
  const share = of ? `${percent(rate)} (${whole(count)} of ${whole(of)} baskets)` : "no such baskets";
  if (state === "firing") {
    return `Fired ${when} with ${share}: ${usual ? `${times(rate / usual)} the usual ${percent(usual)}` : "usually none"}.`;
  }
  const after = time && since ? `, after ${span(Date.parse(time) - Date.parse(since))}` : "";
  if (reason === "dropped") return "Not known to have recovered: its key was dropped or reset, or its settings changed.";
  if (reason === "accepted") return `Did not recover. Taken as the new normal ${when}${after}: ${share}, up from ${percent(usual)}.`;
  return `Recovered ${when}${after}: ${share}, against the usual ${percent(usual)}.`;
}
