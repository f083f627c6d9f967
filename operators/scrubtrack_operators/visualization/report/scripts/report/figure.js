// A drawing that fits its place on the screen and on paper, and can be saved.

import { find, onClick, svg } from "report/dom.js";
import { saveFigure } from "report/download.js";

/** What moves lies on a layer of its own, so that playing does not repaint what stands still. */
export class Figure {
  width = 0;
  height = 0;
  still = svg("g");
  moving = svg("g");
  #sheets = [svg("svg", {}, [this.still]), svg("svg", { class: "moving" }, [this.moving])];

  /** `draw` is called once the figure has a size, and whenever that changes.
   * @param {string} id @param {() => void} draw */
  constructor(id, draw) {
    this.element = find(`#${id}`, HTMLElement);
    this.element.append(...this.#sheets);
    onClick(`[data-figure="${id}"]`, (button) => saveFigure(this, button.dataset.format ?? "svg"));
    const fit = () => {
      if (!this.element.clientWidth) return;
      this.width = this.element.clientWidth;
      this.setHeight(this.element.clientHeight);
      draw();
    };
    // In the next frame, since drawing may change the height again.
    new ResizeObserver(() => requestAnimationFrame(fit)).observe(this.element);
    addEventListener("relayout", fit);
  }

  /** @param {number} height */
  setHeight(height) {
    this.height = height;
    for (const sheet of this.#sheets) sheet.setAttribute("viewBox", `0 0 ${this.width} ${height}`);
  }

  /** Where in the drawing the pointer is. @param {MouseEvent} event @returns {XY} */
  pointer({ clientX, clientY }) {
    const { left, top } = this.element.getBoundingClientRect();
    return [clientX - left, clientY - top];
  }
}

/** Draw every figure now, rather than when the browser next reports their sizes. */
export const relayout = () => dispatchEvent(new Event("relayout"));

// Browsers run no script while they lay out for paper, so the page takes the paper's width first.
for (const name of ["beforeprint", "afterprint"]) {
  addEventListener(name, () => {
    document.body.classList.toggle("printing", name === "beforeprint");
    relayout();
  });
}
