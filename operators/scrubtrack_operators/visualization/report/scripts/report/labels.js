// Put labels where they do not cover each other.

import { label, textWidth } from "report/dom.js";

const HEIGHT_PX = 13;

export class LabelPlacer {
  /** @type {{at: XY, width: number}[]} */
  #taken = [];

  /**
   * At the first of some centres that is free, or else the first.
   * @param {string} words
   * @param {string} classes
   * @param {(width: number) => XY[]} centres
   */
  place(words, classes, centres) {
    const width = textWidth(words);
    const isFree = (/** @type {XY} */ [x, y]) =>
      this.#taken.every(
        (own) =>
          Math.abs(own.at[0] - x) > (own.width + width) / 2 || Math.abs(own.at[1] - y) > HEIGHT_PX,
      );
    const at = centres(width).find(isFree) ?? centres(width)[0];
    this.#taken.push({ at, width });
    return label(at, words, `middle halo ${classes}`);
  }

  /** Beside a spot. @param {string} words @param {XY} spot */
  beside(words, [x, y]) {
    return this.place(words, "", (width) => [
      [x, y - 12],
      [x, y + 12],
      [x + 8 + width / 2, y],
      [x - 8 - width / 2, y],
    ]);
  }

  /** Just outside an outline, where nobody who stands in it hides it. @param {string} words @param {XY[]} outline */
  around(words, outline) {
    const [left, right, top, bottom] = [0, 1].flatMap((axis) =>
      [Math.min, Math.max].map((end) => end(...outline.map((corner) => corner[axis]))),
    );
    const [x, y] = [(left + right) / 2, (top + bottom) / 2];
    return this.place(words, "zone-name", (width) => [
      [x, bottom + 8],
      [right + 4 + width / 2, y],
      [left - 4 - width / 2, y],
      [x, top - 8],
    ]);
  }
}
