// The item graph. Links pull, items push each other away, and each keeps its place between updates.

import { byId, set, svg, sync } from "./dom.js";
import { percent, times } from "./format.js";

const COLOURS = ["#6366f1", "#0ea5e9", "#10b981", "#f59e0b", "#ec4899", "#8b5cf6", "#f97316", "#14b8a6"];
const { width, height } = byId("graph").viewBox.baseVal;
const LINK_LENGTH = 58;
const LABEL_LENGTH = 20;
const ROOM = 440; // letters of labels that fit, counting six more for each item's dot

let nodes = new Map();
let links = [];
let heat = 0;

export function showGraph(graph, cart) {
  const strong = thatFit(telling(graph.links));
  const linked = new Set(strong.flatMap((link) => link.items));
  const shown = graph.nodes.filter((node) => linked.has(node.item));
  const before = nodes;
  nodes = new Map(shown.map((node) => [node.item, Object.assign(before.get(node.item) ?? {}, node)]));
  links = strong.map((link) => ({ ...link, ends: link.items.map((item) => nodes.get(item)) }));
  placeNewcomers();

  sync(byId("links"), links, (link) => link.items, () => svg("line", {}, svg("title", {})), (line, link) => {
    link.element = set(line, { color: link.ends[0].colour, "stroke-width": 1 + 3 * link.correlation });
    line.firstChild.textContent = `${link.items.join(" + ")}: lift ${times(link.lift)}`;
  });
  sync(byId("nodes"), [...nodes.values()], (node) => node.item, nodeElement, (group, node) => {
    const [title, circle, label] = group.children;
    const radius = 4 + 8 * Math.sqrt(node.support / shown[0].support);
    node.element = set(group, { color: node.colour, class: cart.includes(node.item) ? "chosen" : "" });
    node.halfWidth = Math.max(radius, label.getComputedTextLength() / 2) + 4;
    title.textContent = `${node.item}: ${percent(node.support)}`;
    set(circle, { r: radius });
    set(label, { y: radius + 11 });
  });

  if (![...nodes.keys()].some((item) => before.has(item))) {
    for (let warmth = 1; warmth > 0.01; warmth *= 0.99) move(warmth);
  }
  if (nodes.size !== before.size || [...nodes.keys()].some((item) => !before.has(item))) settle();
  draw();
}

/** Leave out links that are mostly chance, and those that would only join groups into a tangle. */
function telling(strongestFirst) {
  const best = (item) => strongestFirst.find((link) => link.items.includes(item)).correlation;
  return strongestFirst.filter(({ items, correlation }) =>
    correlation >= Math.max(0.2 * strongestFirst[0].correlation, ...items.map((item) => 0.6 * best(item))));
}

function thatFit(strongestFirst) {
  const items = new Set();
  let room = ROOM;
  return strongestFirst.filter((link) => {
    const added = link.items.filter((item) => !items.has(item));
    const needed = added.reduce((sum, item) => sum + labelOf(item).length + 6, 0);
    if (needed > room) return false;
    room -= needed;
    added.forEach((item) => items.add(item));
    return true;
  });
}

/** Long names often differ only at one end, so the middle is left out. */
function labelOf(item) {
  const letters = [...item];
  if (letters.length <= LABEL_LENGTH) return item;
  return [...letters.slice(0, LABEL_LENGTH / 2 - 1), "…", ...letters.slice(-LABEL_LENGTH / 2)].join("");
}

const nodeElement = ({ item }) =>
  svg("g", { "data-item": item }, svg("title", {}), svg("circle", {}), svg("text", {}, labelOf(item)));

/** A new item starts beside its strongest neighbour, in that one's colour, or in a free spot. */
function placeNewcomers() {
  const placed = () => [...nodes.values()].filter((node) => node.colour);
  const uses = (colour) => placed().filter((node) => node.colour === colour).length;
  const room = (spot) => Math.min(...placed().map((node) => Math.hypot(node.x - spot.x, node.y - spot.y)));
  const spots = [0.5, 0.15, 0.85].flatMap((x) => [0.5, 0.15, 0.85].map((y) => ({ x: x * width, y: y * height })));
  // Follow links from what is placed before opening a new group, so that groups stay together.
  while (placed().length < nodes.size) {
    const open = links.filter(({ ends }) => !ends[0].colour || !ends[1].colour);
    const { ends } = open.find(({ ends }) => ends[0].colour || ends[1].colour) ?? open[0];
    const near = ends.find((node) => node.colour) ?? {
      ...spots.reduce((best, spot) => (room(spot) > room(best) ? spot : best)),
      colour: COLOURS.reduce((best, colour) => (uses(colour) < uses(best) ? colour : best)),
    };
    const angle = 2.4 * placed().length;
    Object.assign(ends.find((node) => !node.colour), {
      x: near.x + 25 * Math.cos(angle),
      y: near.y + 25 * Math.sin(angle),
      colour: near.colour,
    });
  }
}

function settle() {
  const frame = () => {
    move(heat);
    draw();
    heat *= 0.97;
    if (heat > 0.02) requestAnimationFrame(frame);
    else heat = 0;
  };
  if (!heat) requestAnimationFrame(frame);
  heat = 0.6;
}

function move(warmth) {
  const all = [...nodes.values()];
  const part = (a, b, x, y) => {
    a.x -= x, a.y -= y, b.x += x, b.y += y;
  };
  for (const { ends: [a, b] } of links) {
    const [x, y] = [b.x - a.x, b.y - a.y];
    const slack = 0.1 * warmth * (Math.max(LINK_LENGTH, 0.6 * (a.halfWidth + b.halfWidth)) / (Math.hypot(x, y) || 1) - 1);
    part(a, b, slack * x, slack * y);
  }
  all.forEach((a, index) => {
    for (const b of all.slice(index + 1)) {
      const [x, y] = [b.x - a.x, b.y - a.y];
      const push = warmth * Math.min(0.2, 2500 / Math.hypot(x, y) ** 3);
      part(a, b, push * x, push * y);
      // Labels that overlap move apart the shorter way.
      const [across, down] = [a.halfWidth + b.halfWidth - Math.abs(x), 34 - Math.abs(y)];
      if (across > 0 && down > 0) {
        if (across < down) part(a, b, (Math.sign(x) || 1) * across * 0.4, 0);
        else part(a, b, 0, (Math.sign(y) || 1) * down * 0.4);
      }
    }
  });
  for (const node of all) {
    node.x += 0.008 * warmth * (width / 2 - node.x);
    node.y += 0.011 * warmth * (height / 2 - node.y);
    node.x = Math.max(node.halfWidth, Math.min(width - node.halfWidth, node.x));
    node.y = Math.max(14, Math.min(height - 26, node.y));
  }
}

function draw() {
  for (const { element, x, y } of nodes.values()) set(element, { transform: `translate(${x} ${y})` });
  for (const { element, ends: [a, b] } of links) set(element, { x1: a.x, y1: a.y, x2: b.x, y2: b.y });
}
