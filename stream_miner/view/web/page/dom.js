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

/** Text that has not changed is left alone, so that it stays selected and is not read out again. */
export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Give `parent` one child for each entry. Children that stay keep their focus and their clicks. */
export function sync(parent, entries, identify, create, update = () => {}) {
  const before = [...parent.children];
  const kept = new Map(before.map((child) => [child.dataset.id, child]));
  const wanted = new Map(entries.map((entry) => [JSON.stringify(identify(entry)), entry]));
  const children = [...wanted].map(([id, entry]) => kept.get(id) ?? set(create(entry), { "data-id": id }));
  const focused = before.find((child) => child.contains(document.activeElement));
  for (const [id, child] of kept) if (!wanted.has(id)) child.remove();
  // An element loses its focus when it is moved, so the others are moved around that one.
  children.reduceRight((next, child) => {
    const inPlace = child.parentNode === parent && child.nextElementSibling === next;
    if (!inPlace && child !== focused) parent.insertBefore(child, next);
    return child;
  }, null);
  [...wanted.values()].forEach((entry, place) => update(children[place], entry));
  if (focused && !focused.isConnected) focusIn(children[before.indexOf(focused)] ?? children.at(-1), parent);
}

/** Keep a keyboard's user near to where they were. */
function focusIn(successor, parent) {
  const button = successor?.closest("button") ?? successor?.querySelector("button");
  (button ?? parent.closest("section"))?.focus({ preventScroll: true });
}

/** Keep `buttons` under the pointer while `above` would grow or shrink. A pointer at rest hides nothing for long. */
export function holdWhilePointingAt(buttons, above) {
  const restMillis = 30000;
  let timer;
  buttons.onpointerleave = () => (above.style.height = "");
  buttons.onpointermove = buttons.onpointerdown = () => {
    above.style.height = `${above.getBoundingClientRect().height}px`;
    clearTimeout(timer);
    timer = setTimeout(buttons.onpointerleave, restMillis);
  };
}

/** A button that puts the item in the cart, or takes it out. */
export const itemButton = (item) =>
  html("button", { type: "button", class: "item", "data-item": item }, item);

/** Fill a table's body: a row is its items, a note, and then the cells that `cellsOf` gives. */
export function syncRows(body, entries, cellsOf) {
  const create = ({ items }) =>
    html("tr", {}, html("td", {}, html("span", { class: "items" }, ...items.map(itemButton)), html("small", {})));
  sync(body, entries, ({ items }) => items, create, (row, entry) => {
    row.className = entry.kind ?? "";
    write(row.querySelector("small"), entry.note ?? "");
    cellsOf(entry).forEach((content, place) =>
      (row.cells[place + 1] ?? row.insertCell()).replaceChildren(content));
  });
}
