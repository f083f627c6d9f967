// The poses, unpacked a minute at a time from the chunks that motion.py writes.

export const [NOT_LOCATED, MEASURED] = [0, 2];
const BIAS = 128;
const MINUTES_KEPT = 6;
const TRAIL_S = 4;

/** @typedef {{track: number, time: number, span: number, joints: Joint[]}} Row */

/** The latest last. @type {Map<number, Promise<Row[]>>} */
const minutes = new Map();

/** Everybody at `time`. @param {Recording} data @param {number} time */
export async function posesAt(data, time) {
  const minute = Math.floor(time / data.chunk_s);
  const chunks = await Promise.all([-1, 0, 1].map((step) => rowsOf(data, minute + step)));
  const near = chunks.flatMap((rows) => rows.filter((row) => Math.abs(row.time - time) < TRAIL_S));
  /** By person, since two tracks of one may overlap. @type {Map<Person, Pose>} */
  const poses = new Map();
  for (const track of new Set(near.map((row) => row.track))) {
    const rows = near.filter((row) => row.track === track);
    const shown = rows.findLastIndex((row) => row.time <= time + 0.005);
    const person = personOf(data, track, time);
    if (!person || shown < 0 || !lastsUntil(rows[shown], time)) continue;
    const joints = between(rows[shown], rows[shown + 1], time);
    const trail = rows.slice(0, shown + 1).map((row) => placeOf(data, row.joints));
    poses.set(person, { person, joints, place: placeOf(data, joints), trail });
  }
  return [...poses.values()];
}

/** Who a track is at a time. @param {Recording} data @param {number} track @param {number} time */
export function personOf({ pieces, people }, track, time) {
  const piece = pieces.find(
    ([own, start, end]) => own === track && (start ?? time) <= time && time < (end ?? Infinity),
  );
  return people.find((person) => person.number === piece?.[3]);
}

/** @param {Recording} data @param {Joint[]} joints @returns {XY} */
function placeOf(data, joints) {
  const preferred = ["stomach", "torso"].map((name) => joints[data.joints.indexOf(name)]);
  const located = preferred.find((joint) => joint[3] !== NOT_LOCATED);
  const used = located ? [located] : joints.filter((joint) => joint[3] !== NOT_LOCATED);
  const mean = (axis = 0) => used.reduce((sum, joint) => sum + joint[axis], 0) / used.length;
  return [mean(0), mean(1)];
}

/** @param {Recording} data @param {number} minute */
function rowsOf(data, minute) {
  const rows = minutes.get(minute) ?? unpack(data, minute);
  minutes.delete(minute);
  minutes.set(minute, rows);
  if (minutes.size > MINUTES_KEPT) minutes.delete([...minutes.keys()][0]);
  return rows;
}

/** @param {Recording} data @param {number} minute @returns {Promise<Row[]>} */
async function unpack(data, minute) {
  const chunk = document.getElementById(`minute${minute}`);
  if (!chunk) return [];
  const bytes = Uint8Array.from(atob(chunk.textContent ?? ""), (letter) => letter.charCodeAt(0));
  const stream = new Response(bytes).body?.pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const [values, rows] = [new Int16Array(planes.length / 2), Number(chunk.dataset.rows)];
  for (let at = 0; at < values.length; at++) {
    const change = planes[at] + 256 * planes[values.length + at] - BIAS;
    values[at] = change + (at % rows ? values[at - 1] : 0);
  }
  return Array.from({ length: rows }, (_, row) => {
    const whole = (column = 0) => values[column * rows + row];
    const real = (column = 0) => whole(column) / 100;
    /** @param {number} at @returns {Joint} */
    const joint = (at) => [real(at), real(at + 1), real(at + 2), whole(at + 3)];
    return {
      track: whole(0),
      time: minute * data.chunk_s + real(1),
      span: real(2),
      joints: data.joints.map((_, index) => joint(3 + 4 * index)),
    };
  });
}

/** @param {Row} row @param {number} time */
const lastsUntil = (row, time) => time < row.time + row.span + 0.015;

/** @param {Row} row @param {Row | undefined} next @param {number} time @returns {Joint[]} */
function between(row, next, time) {
  if (!next || next.time <= row.time || !lastsUntil(row, next.time)) return row.joints;
  const share = (time - row.time) / (next.time - row.time);
  return row.joints.map((from, index) => {
    const to = next.joints[index];
    if (from[3] === NOT_LOCATED || to[3] === NOT_LOCATED) return from;
    const along = (axis = 0) => from[axis] + share * (to[axis] - from[axis]);
    return [along(0), along(1), along(2), from[3]];
  });
}
