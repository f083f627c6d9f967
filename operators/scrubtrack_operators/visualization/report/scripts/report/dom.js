// Finding and making elements. Strings only ever become text, never markup.

/**
 * The element that must be there.
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`The page has no ${selector}`);
}

/** @param {string} selector @param {ParentNode} within */
export function findAll(selector, within = document) {
  return [.../** @type {NodeListOf<HTMLElement>} */ (within.querySelectorAll(selector))];
}

/**
 * Listen for clicks on whatever matches `selector`, now or later.
 * @param {string} selector
 * @param {(element: HTMLElement, event: MouseEvent) => unknown} listener
 */
export function onClick(selector, listener) {
  document.addEventListener("click", (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) listener(element, event);
  });
}

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
export function svg(tag, attributes = {}, children = []) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
  for (const child of children) element.append(child);
  return element;
}

/** @param {number[]} at @param {string} words @param {string} classes */
export const label = ([x, y], words, classes = "") =>
  svg("text", { x, y, class: classes }, [words]);

/** The path data of a line through points. @param {number[][]} points */
export const trace = (points) =>
  points.map(([x, y], index) => `${index ? "L" : "M"}${x.toFixed(1)} ${y.toFixed(1)}`).join("");

/** A drawing surface that is not on the page. @param {number} width @param {number} height */
export function canvas(width, height) {
  const element = Object.assign(document.createElement("canvas"), { width, height });
  return /** @type {CanvasRenderingContext2D} */ (element.getContext("2d"));
}

const ruler = canvas(1, 1);
ruler.font = `500 12px ${getComputedStyle(document.body).fontFamily}`;

/** In pixels, as a figure's label. @param {string} words */
export const textWidth = (words) => ruler.measureText(words).width;

/** The way that each arrow key points, with y up. @type {Record<string, XY | undefined>} */
export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, 1],
  ArrowDown: [0, -1],
};
