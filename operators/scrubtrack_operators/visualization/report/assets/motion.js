// The poses, unpacked a minute at a time from the chunks that motion.py writes.

const [NOT_LOCATED, FILLED, MEASURED] = [0, 1, 2];
const BIAS = 128;
const MINUTES_KEPT = 6;

class Motion {
  #minutes = new Map();

  constructor({ chunk_s, joints }) {
    this.chunkSeconds = chunk_s;
    this.joints = joints;
  }

  /** Everybody at `time`, as {number, joints: [x, y, z, state][], place: [x, y], trail}. */
  async at(time, trailSeconds = 4) {
    const minute = Math.floor(time / this.chunkSeconds);
    const chunks = await Promise.all([-1, 0, 1].map((step) => this.#minute(minute + step)));
    const near = chunks.flat().filter((pose) => pose.time > time - trailSeconds && pose.time < time + 3);
    const people = [];
    for (const number of new Set(near.map((pose) => pose.number))) {
      const poses = near.filter((pose) => pose.number === number);
      const shown = poses.findLastIndex((pose) => pose.time <= time + 0.005);
      if (shown < 0 || !lastsUntil(poses[shown], time)) continue;
      const joints = between(poses[shown], poses[shown + 1], time);
      const trail = poses.slice(0, shown + 1).map((pose) => this.#place(pose.joints));
      people.push({ number, joints, place: this.#place(joints), trail });
    }
    return people;
  }

  #place(joints) {
    const preferred = ["stomach", "torso"].map((name) => joints[this.joints.indexOf(name)]);
    return [...preferred, ...joints].find((joint) => joint[3] !== NOT_LOCATED).slice(0, 2);
  }

  #minute(minute) {
    const poses = this.#minutes.get(minute) ?? this.#unpack(minute);
    this.#minutes.delete(minute);
    this.#minutes.set(minute, poses);
    if (this.#minutes.size > MINUTES_KEPT) this.#minutes.delete(this.#minutes.keys().next().value);
    return poses;
  }

  async #unpack(minute) {
    const chunk = document.getElementById(`minute${minute}`);
    if (!chunk) return [];
    const bytes = Uint8Array.from(atob(chunk.textContent), (letter) => letter.charCodeAt(0));
    const stream = new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"));
    const planes = new Uint8Array(await new Response(stream).arrayBuffer());
    const [values, rows] = [new Int16Array(planes.length / 2), Number(chunk.dataset.rows)];
    for (let at = 0; at < values.length; at++) {
      const change = planes[at] + 256 * planes[values.length + at] - BIAS;
      values[at] = change + (at % rows ? values[at - 1] : 0);
    }
    return Array.from({ length: rows }, (_, row) => {
      const column = (index) => values[index * rows + row];
      const joint = (at) => [column(at) / 100, column(at + 1) / 100, column(at + 2) / 100, column(at + 3)];
      return {
        number: column(0),
        time: minute * this.chunkSeconds + column(1) / 100,
        span: column(2) / 100,
        joints: this.joints.map((_, index) => joint(3 + 4 * index)),
      };
    });
  }
}

const lastsUntil = (pose, time) => time < pose.time + pose.span + 0.015;

function between(pose, next, time) {
  if (!next || !lastsUntil(pose, next.time)) return pose.joints;
  const share = (time - pose.time) / (next.time - pose.time);
  return pose.joints.map((from, index) => {
    const to = next.joints[index];
    if (from[3] === NOT_LOCATED || to[3] === NOT_LOCATED) return from;
    return [...[0, 1, 2].map((axis) => from[axis] + share * (to[axis] - from[axis])), from[3]];
  });
}
