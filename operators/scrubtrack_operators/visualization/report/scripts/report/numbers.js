// Small sums and formats that several views share.

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** @param {number[]} first @param {number[]} second */
export const distance = (first, second) => Math.hypot(first[0] - second[0], first[1] - second[1]);

/** @param {XY} first @param {XY} second @returns {XY} */
export const midpoint = (first, second) => [(first[0] + second[0]) / 2, (first[1] + second[1]) / 2];

/** @param {XY} from @param {XY} way @param {number} length @returns {XY} */
export const step = ([x, y], way, length) => [x + way[0] * length, y + way[1] * length];

/** @param {number} value */
export const hundredths = (value) => Math.round(value * 100) / 100;

/** @param {XY} place @returns {XY} */
export const toCentimetre = ([x, y]) => [hundredths(x), hundredths(y)];

/** The multiples of `size` from `low` to `high`. @param {number} low @param {number} high @param {number} size */
export function multiples(low, high, size) {
  const first = Math.ceil(low / size);
  const length = Math.floor(high / size) - first + 1;
  return Array.from({ length }, (_, index) => (first + index) * size);
}

/** As H:MM:SS, with `decimals` more digits. @param {number} seconds */
export function clock(seconds, decimals = 0) {
  const size = Math.floor(Math.abs(seconds) * 10 ** decimals + 1e-6) / 10 ** decimals;
  const minutes = `${Math.floor(size / 60) % 60}`.padStart(2, "0");
  const rest = (size % 60).toFixed(decimals).padStart(decimals ? 3 + decimals : 2, "0");
  return `${seconds < 0 ? "-" : ""}${Math.floor(size / 3600)}:${minutes}:${rest}`;
}
