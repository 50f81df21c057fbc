// Builds elements. Users' text only ever becomes a text node or an attribute's value.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) =>
  filled(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function filled(element, attributes, children) {
  element.append(...children);
  return set(element, attributes);
}

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/** Give `parent` one child for each entry. Children that stay keep their focus and their clicks. */
export function sync(parent, entries, identify, create, update = () => {}) {
  const wanted = new Map(entries.map((entry) => [JSON.stringify(identify(entry)), entry]));
  const kept = new Map([...parent.children].map((child) => [child.dataset.id, child]));
  for (const [id, child] of kept) if (!wanted.has(id)) child.remove();
  [...wanted].forEach(([id, entry], place) => {
    const child = kept.get(id) ?? set(create(entry), { "data-id": id });
    if (parent.children[place] !== child) parent.insertBefore(child, parent.children[place]);
    update(child, entry);
  });
}

/** A button that puts the item in the cart, or takes it out. */
export const itemButton = (item) =>
  html("button", { type: "button", class: "item", "data-item": item }, item);

/** Fill a table's body: a row is its items, a note, and then the cells that `cellsOf` gives. */
export function syncRows(body, entries, cellsOf) {
  const create = ({ items, kind = "", note }) => {
    const first = html("td", {}, html("span", { class: "items" }, ...items.map(itemButton)));
    if (note) first.append(html("small", {}, note));
    return html("tr", { class: kind }, first);
  };
  sync(body, entries, ({ items, kind, note }) => [items, kind, note], create, (row, entry) =>
    cellsOf(entry).forEach((content, place) =>
      (row.cells[place + 1] ?? row.insertCell()).replaceChildren(content),
    ),
  );
}

export const WITHHELD = "?";

export const whole = (number) => number?.toLocaleString("en") ?? WITHHELD;
export const percent = (share) =>
  share === null ? WITHHELD : `${(100 * share).toFixed(share < 0.001 ? 3 : 1)}%`;

export function times(ratio, withheld) {
  if (ratio === null) return withheld ? WITHHELD : "∞";
  return `${ratio < 1e5 ? ratio.toFixed(ratio < 100 ? 1 : 0) : ratio.toExponential(0)}×`;
}

/** Support over the recent past, from zero up. The line breaks where the support is not known. */
export function sparkline(points) {
  const [width, height] = [72, 22];
  const highest = Math.max(...points.map((point) => point.support ?? 0));
  if (!highest) return "";
  const span = points.at(-1).seq - points[0].seq || 1;
  const runs = [[]];
  for (const { seq, support } of points) {
    if (support === null) runs.push([]);
    else runs.at(-1).push([(width * (seq - points[0].seq)) / span, height * (1 - support / highest)]);
  }
  const drawn = (line) => [
    svg("polygon", { points: [[line[0][0], height], ...line, [line.at(-1)[0], height]].join(" ") }),
    svg("polyline", { points: [line[0], ...line].join(" ") }), // so that a lone point is a dot
  ];
  return svg(
    "svg",
    { class: "spark", viewBox: `0 0 ${width} ${height}`, role: "img" },
    svg("title", {}, `Highest known support: ${percent(highest)}`),
    ...runs.filter((line) => line.length).flatMap(drawn),
  );
}
