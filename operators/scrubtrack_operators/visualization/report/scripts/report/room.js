// The room in 3D. A few dozen lines need no WebGL, which hospitals' remote desktops often lack.

import { ARROWS, label, svg, trace } from "report/dom.js";
import { Figure } from "report/figure.js";
import { LabelPlacer } from "report/labels.js";
import { MEASURED, NOT_LOCATED } from "report/motion.js";
import { clamp, multiples } from "report/numbers.js";

const DOOR_HEIGHT_M = 2.1;
const MOST_LINES = 30;

export class RoomView {
  #yaw = -0.45;
  #pitch = 0.5;
  #zoom = 1;
  #state;
  #figure = new Figure("room", () => this.#draw());

  /** @param {import("report/state.js").State} state */
  constructor(state) {
    this.#state = state;
    const { element } = this.#figure;
    element.addEventListener("pointerdown", (event) => element.setPointerCapture(event.pointerId));
    element.addEventListener("pointermove", ({ buttons, movementX, movementY }) => {
      if (buttons) this.#move(movementX / 150, movementY / 150, 0);
    });
    element.addEventListener("wheel", (event) => {
      if (document.activeElement !== element && !event.ctrlKey) return; // the page scrolls
      event.preventDefault();
      this.#move(0, 0, -event.deltaY / 800);
    });
    element.addEventListener("keydown", (event) => {
      const [right, up] = ARROWS[event.key] ?? [0, 0];
      const closer = { "+": 1, "=": 1, "-": -1 }[event.key] ?? 0;
      if (event.ctrlKey || event.metaKey || !(right || up || closer)) return;
      event.preventDefault();
      this.#move(right / 8, -up / 8, closer / 6);
    });
    state.on(["data"], () => this.#draw());
    state.on(["time", "choice"], () => this.#drawPeople());
  }

  /** @param {number} turn @param {number} tilt @param {number} closer */
  #move(turn, tilt, closer) {
    this.#yaw -= turn;
    this.#pitch = clamp(this.#pitch + tilt, 0.02, Math.PI / 2);
    this.#zoom = clamp(this.#zoom * Math.exp(closer), 0.5, 6);
    this.#draw();
  }

  /** From the floor frame to x, y and the pixels to the metre there. @param {number[]} point */
  #project = (point) => {
    const { width, height } = this.#figure;
    const [[left, near], [right, far]] = this.#state.data.extent;
    const size = Math.max(Math.hypot(right - left, far - near), 7);
    const away = 1.8 * size;
    const focal = (this.#zoom * away * Math.min(0.94 * width, 1.55 * height)) / size;
    const [x, y, z] = [
      point[0] - (left + right) / 2,
      point[1] - (near + far) / 2,
      (point[2] ?? 0) - 0.8,
    ];
    const across = x * Math.cos(this.#yaw) + y * Math.sin(this.#yaw);
    const along = y * Math.cos(this.#yaw) - x * Math.sin(this.#yaw);
    const up = along * Math.sin(this.#pitch) + z * Math.cos(this.#pitch);
    const depth = away + along * Math.cos(this.#pitch) - z * Math.sin(this.#pitch);
    const scale = focal / Math.max(depth, 0.1);
    return [width / 2 + across * scale, height / 2 - up * scale, scale];
  };

  /** @param {number[][][]} lines @param {Record<string, string | number>} attributes */
  #path(lines, attributes) {
    const d = lines.map((line) => trace(line.map(this.#project))).join("");
    return svg("path", { d, ...attributes });
  }

  #draw() {
    const { extent, zones, doors, points, cameras } = this.#state.data;
    const [[left, near], [right, far]] = extent;
    const spacing = Math.ceil(Math.max(right - left, far - near) / MOST_LINES);
    const grid = [
      ...multiples(left, right, spacing).map((x) => [near, far].map((y) => [x, y])),
      ...multiples(near, far, spacing).map((y) => [left, right].map((x) => [x, y])),
    ];
    const frames = doors.map(({ posts: [first, second] }) => {
      return [first, [...first, DOOR_HEIGHT_M], [...second, DOOR_HEIGHT_M], second, first];
    });
    this.#figure.still.replaceChildren(
      this.#path([[extent[0], [right, near], extent[1], [left, far]]], { class: "floor" }),
      this.#path(grid, { class: "grid" }),
      ...zones.map(({ corners }) => this.#path([[...corners, corners[0]]], { class: "zone" })),
      this.#path(frames, { class: "door frame" }),
      this.#path(
        points.map(({ at }) => [at.slice(0, 2), at]),
        { class: "camera" },
      ),
      ...points.map(({ at }) => this.#path([[at, at]], { class: "spot" })),
      ...cameras.flatMap(({ name, centre, corners }) => {
        const [x, y] = this.#project(centre);
        const edges = corners.map((corner) => [centre, corner]);
        return [
          this.#path([[centre, centre.slice(0, 2)]], { class: "grid" }),
          this.#path([[...corners, corners[0]], ...edges], { class: "camera" }),
          label([x, y - 12], name, "middle"),
        ];
      }),
    );
    this.#drawPeople();
  }

  #drawPeople() {
    const scale = (/** @type {Pose} */ pose) => this.#project(pose.place)[2];
    const farthestFirst = this.#state.poses.toSorted((a, b) => scale(a) - scale(b));
    const labels = new LabelPlacer();
    const name = (/** @type {Pose} */ { person, place, joints }) => {
      const top = Math.max(...joints.map((joint) => joint[2]));
      const [x, y] = this.#project([...place, top + 0.36]);
      const words = this.#state.chosen ? person.label : `${person.number}`;
      return labels.place(words, "strong", () => [0, 14, 28].map((up) => [x, y - up]));
    };
    this.#figure.moving.replaceChildren(
      ...farthestFirst.map((pose) => this.#body(pose)),
      ...farthestFirst.filter(({ person }) => !this.#state.isMuted(person.number)).map(name),
    );
  }

  /** @param {Pose} pose */
  #body({ person, joints, place, trail }) {
    const { data } = this.#state;
    const scale = this.#project(place)[2];
    const limbs = data.bones
      .map((bone) => bone.map((index) => joints[index]))
      .filter((ends) => ends.every((end) => end[3] !== NOT_LOCATED));
    const head = joints[data.joints.indexOf("head")];
    /** @param {Joint[]} ends @param {number} width_m */
    const stroke = (ends, width_m) =>
      this.#path([ends], {
        "stroke-width": width_m * scale,
        opacity: ends.every((end) => end[3] === MEASURED) ? 1 : 0.3,
      });
    const shadows = limbs.map((ends) => ends.map(([x, y]) => [x, y]));
    const opacity = this.#state.isMuted(person.number) ? 0.25 : 1;
    return svg(
      "g",
      { class: "body", stroke: person.colour, opacity, "data-person": person.number },
      [
        this.#path(shadows, { class: "shadow", "stroke-width": 0.09 * scale }),
        this.#path([[...trail, place]], { "stroke-width": 2, opacity: 0.35 }),
        ...limbs.map((ends) => stroke(ends, 0.065)),
        ...(head[3] === NOT_LOCATED ? [] : [stroke([head, head], 0.21)]),
      ],
    );
  }
}
