// Builds elements. Every string becomes a text node, so nothing that a user wrote is ever markup.

/**
 * @typedef {Node | string | null} Child
 * @typedef {Record<string, string>} Attributes
 */

/**
 * @param {Element} parent
 * @param {Attributes} attributes
 * @param {Child[]} children
 */
function furnish(parent, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) parent.setAttribute(name, value);
  for (const child of children) if (child !== null) parent.append(child);
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => HTMLElement} */
export function html(tag, attributes, ...children) {
  const element = document.createElement(tag);
  furnish(element, attributes, children);
  return element;
}

/** @type {(tag: string, attributes: Attributes, ...children: Child[]) => SVGElement} */
export function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  furnish(element, attributes, children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @type {(heads: string[], rows: Child[][]) => HTMLElement} */
export function table(heads, rows) {
  const head = html("tr", {}, ...heads.map((text) => html("th", {}, text)));
  const body = rows.map((cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell))));
  return html("table", {}, html("thead", {}, head), html("tbody", {}, ...body));
}

/** @type {Map<string, string>} */
const shown = new Map();

/**
 * Fills an element, unless it shows that data already: redrawing would take the focus and the
 * selection from the reader.
 * @template Data
 * @param {string} id
 * @param {Data} data
 * @param {(data: Data) => Child[]} draw
 */
export function show(id, data, draw) {
  const text = JSON.stringify(data);
  if (shown.get(id) === text) return;
  shown.set(id, text);
  byId(id).textContent = "";
  furnish(byId(id), {}, draw(data));
}

/** @param {number} number */
export function counted(number) {
  return number.toLocaleString("en");
}
