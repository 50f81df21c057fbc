// Small charts of a share over time, from zero up. A line breaks where the share is not known.

import { svg } from "./dom.js";
import { clock, percent, whole } from "./format.js";

/** Points are [x, share], where a share may be null. */
function scaleOf(points, width, height, least = 0) {
  const highest = Math.max(least, ...points.map(([, share]) => share ?? 0));
  const [first, last] = [points[0][0], points.at(-1)[0]];
  return {
    highest,
    x: (at) => (width * (at - first)) / (last - first || 1),
    y: (share) => height * (1 - share / (highest || 1)),
  };
}

function area(points, { x, y }) {
  const runs = [[]];
  for (const [at, share] of points) {
    if (share === null) runs.push([]);
    else runs.at(-1).push([x(at), y(share)]);
  }
  return runs.filter((line) => line.length).flatMap((line) => [
    svg("polygon", { points: [[line[0][0], y(0)], ...line, [line.at(-1)[0], y(0)]].join(" ") }),
    svg("polyline", { points: [line[0], ...line].join(" ") }), // so that a lone point is a dot
  ]);
}

/** An itemset's support over the recent past. */
export function sparkline(trend) {
  const points = trend.map(({ seq, support }) => [seq, support]);
  const scale = scaleOf(points, 72, 22);
  if (!scale.highest) return "";
  const title = svg("title", {}, `Highest known support: ${percent(scale.highest)}`);
  return svg("svg", { class: "spark", viewBox: "0 0 72 22", role: "img" }, title, ...area(points, scale));
}

/** A signal's rate up to its last message, over a dashed line at its usual rate. */
export function evidenceChart({ evidence, baseline_rate: usual }) {
  if (!evidence.some((point) => point.of)) return "";
  const [width, height] = [190, 36];
  const [first, last] = [evidence[0], evidence.at(-1)];
  const timed = evidence.every(({ time }) => Date.parse(time)) && first.time !== last.time;
  const points = evidence.map(({ seq, time, count, of }) => [timed ? Date.parse(time) : seq, of ? count / of : null]);
  const scale = scaleOf(points, width, height, usual);
  const [from, to] = [first, last].map(({ seq, time }) => (timed ? clock(time) : `event ${whole(seq)}`));
  const label = (x, y, anchor, text) => svg("text", { x, y, "text-anchor": anchor }, text);
  const short = (text) => text.split(", ").at(-1); // the words beside the chart give the date
  return svg(
    "svg",
    { class: "evidence", viewBox: `-40 -6 ${width + 42} ${height + 20}`, role: "img" },
    svg("title", {}, `The rate from ${from} to ${to}: at most ${percent(scale.highest)}, and usually ${percent(usual)}`),
    ...area(points, scale),
    svg("line", { x1: 0, x2: width, y1: scale.y(usual), y2: scale.y(usual) }),
    label(-5, 4, "end", percent(scale.highest)),
    label(-5, height + 2, "end", "0"),
    label(0, height + 12, "start", short(from)),
    label(width, height + 12, "end", short(to)),
  );
}
