// Where some people spent their time, as a picture to lay on the floor plan.

import { canvas } from "report/dom.js";

// A Gaussian of one and a half cells.
const BLUR = [0.008, 0.036, 0.109, 0.214, 0.266, 0.214, 0.109, 0.036, 0.008];
// Red, green, blue and opacity. As it grows more opaque, it reads alike on light and on dark.
const RAMP = [
  [130, 100, 240, 0],
  [170, 85, 215, 105],
  [235, 70, 125, 190],
  [255, 115, 35, 240],
];

/** @param {number[]} values @param {number} stride between neighbours. @param {number} count along that axis. */
function blurred(values, stride, count) {
  return values.map((_, cell) => {
    const position = Math.floor(cell / stride) % count;
    return BLUR.reduce((sum, weight, tap) => {
      const offset = tap - (BLUR.length - 1) / 2;
      const isInside = position + offset >= 0 && position + offset < count;
      return isInside ? sum + weight * values[cell + offset * stride] : sum;
    }, 0);
  });
}

/** The address of a picture of values from 0 to 1, first row first. @param {number[]} shares @param {number} columns */
function picture(shares, columns) {
  const pixels = shares.flatMap((share) => {
    const along = share * (RAMP.length - 1);
    const low = Math.min(Math.floor(along), RAMP.length - 2);
    return RAMP[low].map((from, channel) => from + (along - low) * (RAMP[low + 1][channel] - from));
  });
  const context = canvas(columns, shares.length / columns);
  context.putImageData(new ImageData(new Uint8ClampedArray(pixels), columns), 0, 0);
  return context.canvas.toDataURL();
}

/**
 * On a square-root scale, or the places where people stand would outshine all others.
 * @param {Person[]} people
 * @param {Recording["grid"]} grid
 * @returns the picture, with its far side on top, and its peak in seconds to the square metre.
 */
export function heatMap(people, { cell_m, columns, rows }) {
  const density = Array(columns * rows).fill(0);
  for (const { heat } of people) {
    for (const [index, cell] of heat.cells.entries())
      density[cell] += heat.spent_s[index] / cell_m ** 2;
  }
  const smooth = blurred(blurred(density, 1, columns), columns, rows);
  const peak = Math.max(...smooth);
  return {
    href: picture(
      smooth.map((value) => Math.sqrt(value / (peak || 1))),
      columns,
    ),
    peak,
  };
}

/** The scale's colours from left to right. */
export const heatScale = () =>
  picture(
    Array.from({ length: 64 }, (_, index) => index / 63),
    64,
  );
