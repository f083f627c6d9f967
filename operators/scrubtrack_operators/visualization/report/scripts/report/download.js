// Figures and tables as files.

import { canvas, find, svg } from "report/dom.js";

const PNG_SCALE = 3;
const STYLES = `fill fill-opacity stroke stroke-opacity stroke-width stroke-dasharray stroke-linecap
  stroke-linejoin opacity paint-order font-family font-size font-weight font-style text-anchor
  dominant-baseline`.split(/\s+/);
const FORMULA = /^(\s*[=+\-@]|[\t\r])/;

/** @param {string} name @param {Blob} content */
function save(name, content) {
  const download = `${find("h1", HTMLElement).textContent}-${name}`.replaceAll("/", "-");
  const href = URL.createObjectURL(content);
  Object.assign(document.createElement("a"), { download, href }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A copy that needs no style sheet. @param {Element} original @returns {Node} */
function withStyles(original) {
  const copy = /** @type {Element} */ (original.cloneNode());
  const style = getComputedStyle(original);
  for (const name of STYLES) copy.setAttribute(name, style.getPropertyValue(name));
  for (const name of ["class", "style", "tabindex"]) copy.removeAttribute(name);
  for (const child of original.childNodes) {
    if (!(child instanceof Element)) copy.append(child.cloneNode());
    else if (!child.matches(".screen-only")) copy.append(withStyles(child));
  }
  return copy;
}

/**
 * Save a figure on white, whatever the page's colours.
 * @param {import("report/figure.js").Figure} figure
 * @param {string} format "svg" or "png".
 */
export async function saveFigure({ element, width, height }, format) {
  element.style.colorScheme = "light";
  const layers = [...element.querySelectorAll(":scope > svg > g")].map(withStyles);
  element.style.colorScheme = "";
  const paper = svg("rect", { width, height, fill: "white" });
  const whole = svg("svg", { width, height, viewBox: `0 0 ${width} ${height}` }, [
    paper,
    ...layers,
  ]);
  const text = new XMLSerializer().serializeToString(whole);
  if (format === "svg") {
    return save(`${element.id}.svg`, new Blob([text], { type: "image/svg+xml" }));
  }
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(text)}`;
  await image.decode();
  const context = canvas(width * PNG_SCALE, height * PNG_SCALE);
  context.drawImage(image, 0, 0, width * PNG_SCALE, height * PNG_SCALE);
  context.canvas.toBlob((png) => png && save(`${element.id}.png`, png));
}

/** Text that a spreadsheet would run gets an apostrophe in front. @param {string} text */
const quoted = (text) => `"${text.replace(FORMULA, "'$1").replaceAll('"', '""')}"`;

/** Save the values, in the units of the columns' names. @param {HTMLTableElement} table */
export function saveTable(table) {
  /** @param {HTMLElement} cell */
  const field = ({ dataset, textContent }) =>
    dataset.number ?? quoted(dataset.column ?? dataset.text ?? textContent?.trim() ?? "");
  const lines = [...table.rows].map((row) => `${[...row.cells].map(field).join(",")}\r\n`);
  // Without the byte order mark, Excel garbles accents.
  save(`${table.id}.csv`, new Blob(["\ufeff", ...lines], { type: "text/csv" }));
}
