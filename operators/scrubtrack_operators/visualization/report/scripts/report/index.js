// The index: its table, and a figure that sets the recordings side by side.

import { find, findAll, label, svg, textWidth } from "report/dom.js";
import { Figure, relayout } from "report/figure.js";
import { multiples } from "report/numbers.js";
import { startTables } from "report/tables.js";

const ROW_PX = 54;
const table = find("#recordings", HTMLTableElement);

/** The recordings that have a value under `heading`, lowest first. @param {HTMLElement} heading */
function dots(heading) {
  const column = findAll("thead th", table).indexOf(heading);
  return [...table.tBodies[0].rows]
    .filter((row) => row.cells[column].dataset.number && !row.matches(".excluded"))
    .map((row) => ({
      row,
      cell: row.cells[column],
      value: Number(row.cells[column].dataset.number),
    }))
    .sort((a, b) => a.value - b.value);
}

/** One measure: a dot for each recording, and a line at the median.
 * @param {HTMLElement} heading @param {number} top @param {number} left @param {number} right */
function strip(heading, top, left, right) {
  const own = dots(heading);
  const unit = Number(heading.dataset.compare);
  const most = (own.at(-1)?.value ?? 0) / unit || 1;
  const x = (value = 0) => left + ((right - left) * value) / most;
  const power = 10 ** Math.floor(Math.log10(most / 5));
  const spacing =
    [1, 2, 5, 10].map((each) => each * power).find((each) => most / each <= 8) ?? most;
  const middle = [Math.floor, Math.ceil].map(
    (round) => own[round((own.length - 1) / 2)].value / unit,
  );
  const marks = own.map(({ row, cell, value }, index) => {
    const name = row.cells[0].dataset.text;
    // Neighbours take turns above and below the line, so that equal values stay apart.
    const cy = top + 16 + (own.length > 1 ? 5 * [0, -1, 1, -2, 2][index % 5] : 0);
    const classes = `dot ${row.matches(".doubtful") ? "doubtful" : ""}`;
    const title = svg("title", {}, [`${name}: ${cell.textContent}`]);
    const dot = svg("circle", { class: classes, cx: x(value / unit), cy, r: 4.5 }, [title]);
    const href = row.querySelector("a")?.getAttribute("href");
    return href ? svg("a", { href, tabindex: -1 }, [dot]) : dot;
  });
  return svg("g", {}, [
    label([left - 20, top + 16], heading.dataset.caption ?? "", "end strong"),
    svg("path", { class: "grid", d: `M${left} ${top + 16}H${right}` }),
    ...multiples(0, most, spacing).flatMap((tick) => [
      svg("path", { class: "grid", d: `M${x(tick)} ${top + 2}v28` }),
      label([x(tick), top + 40], Number(tick.toPrecision(6)).toLocaleString("en"), "middle"),
    ]),
    svg("path", { class: "playhead", d: `M${x((middle[0] + middle[1]) / 2)} ${top}v32` }),
    ...marks,
  ]);
}

startTables();
const headings = findAll("th[data-compare]", table).filter((heading) => dots(heading).length > 1);
if (headings.length) {
  find("#comparing", HTMLElement).hidden = false;
  const figure = new Figure("comparison", () => {
    const left = 24 + Math.max(...headings.map((each) => textWidth(each.dataset.caption ?? "")));
    figure.setHeight(headings.length * ROW_PX);
    const strips = headings.map((each, row) =>
      strip(each, row * ROW_PX + 2, left, figure.width - 24),
    );
    figure.still.replaceChildren(...strips);
  });
  relayout();
}
document.body.dataset.ready = `${Math.round(performance.now())}`;
