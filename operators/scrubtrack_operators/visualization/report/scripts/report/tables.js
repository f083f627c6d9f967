// Tables that sort by any column, save as CSV, and are one stop for the Tab key.

import { ARROWS, find, findAll, onClick } from "report/dom.js";
import { saveTable } from "report/download.js";

/** By table, which outlasts its being replaced. @type {Map<string, {key: string, way: number}>} */
const orders = new Map();
const collator = new Intl.Collator(undefined, { numeric: true });

/** Unknown values come last either way. @param {HTMLTableElement} table */
function sort(table) {
  const order = orders.get(table.id);
  const headings = findAll("thead th", table);
  const column = headings.findIndex((each) => each.dataset.column === order?.key);
  if (!order || column < 0) return;
  for (const each of headings) each.removeAttribute("aria-sort");
  headings[column].setAttribute("aria-sort", order.way > 0 ? "ascending" : "descending");
  const rows = [...table.tBodies[0].rows].map((row) => {
    const { dataset, textContent } = row.cells[column];
    return { row, value: dataset.number ?? dataset.text ?? textContent?.trim() ?? "" };
  });
  /** @type {(first: string, second: string) => number} */
  const compare = headings[column].matches(".words")
    ? collator.compare
    : (first, second) => Number(first) - Number(second);
  rows.sort((a, b) => Number(!a.value) - Number(!b.value) || order.way * compare(a.value, b.value));
  for (const { row } of rows) table.tBodies[0].append(row);
}

/** Put tables, new or old, in their chosen order. */
export function arrangeTables() {
  for (const table of document.querySelectorAll("table")) {
    sort(table);
    const controls = findAll("tbody tr:not(.filtered) :is(a, button)", table);
    const firstRow = controls[0]?.closest("tr");
    for (const control of controls) control.tabIndex = control.closest("tr") === firstRow ? 0 : -1;
  }
}

/** The up and down arrows move along a column. @param {KeyboardEvent} event */
function moveFocus(event) {
  const cell = event.target instanceof Element && event.target.closest("td");
  const up = ARROWS[event.key]?.[1];
  if (!cell || !up) return;
  const selector = `tr:not(.filtered) > :nth-child(${cell.cellIndex + 1}) :is(a, button)`;
  const column = findAll(selector, cell.closest("tbody") ?? cell);
  column[column.findIndex((control) => cell.contains(control)) - up]?.focus();
  event.preventDefault();
}

export function startTables() {
  onClick("th[data-column]", (heading) => {
    const way = heading.getAttribute("aria-sort") === "ascending" ? -1 : 1;
    orders.set(heading.closest("table")?.id ?? "", { key: heading.dataset.column ?? "", way });
    arrangeTables();
  });
  onClick("[data-table]", ({ dataset }) => saveTable(find(`#${dataset.table}`, HTMLTableElement)));
  document.addEventListener("keydown", moveFocus);
  arrangeTables();
}
