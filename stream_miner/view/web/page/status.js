// Says whether the figures are live, and what limits them.

import { now } from "./api.js";
import { byId, html, sync, write } from "./dom.js";
import { clock, span, whole } from "./format.js";

export const QUIET_MILLIS = 60000;

/** `table` is the state of the table on show, if any. `failure` is a status and its explanation. */
export function showStatus({ table, paused, trouble, advice, failure }) {
  const age = table ? now() - Date.parse(table.published) : 0;
  const quiet = age > QUIET_MILLIS && !paused && !trouble && !failure;
  const conditions = [
    failure && [failure.status, failure.text],
    paused && ["Paused"],
    trouble && [trouble === "catching up" ? "Catching up" : table ? "Out of date" : "Waiting", `Not live: ${trouble}.`],
    !table && ["Waiting", advice],
    table?.complete === false && ["Incomplete", `Only ${whole(table.held)} of this table's ${whole(table.total)} ` +
      "itemsets have been seen. The worker restates a table that changes within 10 minutes."],
    quiet && ["Quiet", `This table has not changed for ${span(age)}. If events are coming, ` +
      "`stream-miner status` tells whether a worker takes them."],
    ["Live"],
  ].filter(Boolean);
  const [[status]] = conditions;
  write(byId("status"), status);
  byId("status").classList.toggle("good", status === "Live");
  byId("panels").classList.toggle("stale", Boolean(failure || (trouble && !paused)));
  const ago = paused || failure ? "" : `, ${span(age)} ago`;
  write(byId("changed"), table ? `last change ${clock(table.published)}${ago}` : "");
  const notices = [...conditions.map(([, text]) => text), ...limitsOf(table)].filter(Boolean);
  sync(byId("notice"), notices, (text) => text, (text) => html("p", {}, text));
}

function limitsOf(table) {
  return [
    table?.withheld && `Some numbers and results are withheld: ${table.withheld}.`,
    table?.limited && `Itemsets in fewer than ${whole(table.min_count)} baskets are left out, because more would ` +
      "not fit the worker's --max-itemsets or --max-table-size. To see them, raise those, " +
      "or leave out the items that are in nearly every basket.",
  ];
}
