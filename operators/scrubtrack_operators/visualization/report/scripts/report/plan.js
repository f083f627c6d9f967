// The floor from above: where people went and stayed, the room's zones and doors, and who is where.

import { ARROWS, find, label, svg, trace } from "report/dom.js";
import { Figure } from "report/figure.js";
import { heatMap, heatScale } from "report/heat.js";
import { LabelPlacer } from "report/labels.js";
import { clamp, distance, midpoint, multiples, step, toCentimetre } from "report/numbers.js";

const MARGIN = { left: 26, right: 8, top: 6, bottom: 42 };
const PICK_PX = 18;
const KEY_STEP_M = 0.25;
export const FINE_STEP_M = 0.05;

export class FloorPlan {
  figure = new Figure("plan", () => this.#draw());
  /** What a click or the Enter key does at a place. @type {((place: XY) => void) | undefined} */
  onPick;
  /** @type {(() => void) | undefined} */
  onDrawn;
  #state;
  #markers = svg("g");
  #crosshair = svg("path", { class: "crosshair screen-only" });
  /** @type {XY} */
  #cursor = [0, 0];

  /** @param {import("report/state.js").State} state */
  constructor(state) {
    this.#state = state;
    const { element, moving } = this.figure;
    moving.append(this.#markers, this.#crosshair);
    element.addEventListener("pointermove", (event) => this.#point(this.metres(event)));
    element.addEventListener("click", (event) => this.#pick(this.metres(event)));
    element.addEventListener("focus", () => this.#point(this.#cursor));
    element.addEventListener("keydown", (event) => {
      const way = ARROWS[event.key];
      if (event.target !== element || !(way || event.key === "Enter")) return;
      event.preventDefault();
      if (way) this.#point(step(this.#cursor, way, event.shiftKey ? FINE_STEP_M : KEY_STEP_M));
      else this.#pick(this.#cursor);
    });
    find("#layers", HTMLElement).addEventListener("change", () => this.#draw());
    state.on(["data", "choice"], () => this.#draw());
    state.on(["time"], () => this.#drawMarkers());
  }

  /** The pixels to the metre, and where the floor's origin is drawn. */
  #frame() {
    const [low, high] = this.#state.data.extent;
    const width = this.figure.width - MARGIN.left - MARGIN.right;
    const height = this.figure.height - MARGIN.top - MARGIN.bottom;
    const scale = Math.min(width / (high[0] - low[0]), height / (high[1] - low[1]));
    const [x, y] = midpoint(low, high);
    return {
      scale,
      x: MARGIN.left + width / 2 - x * scale,
      y: MARGIN.top + height / 2 + y * scale,
    };
  }

  /** @param {number[]} place @returns {XY} */
  pixels = (place) => {
    const { scale, x, y } = this.#frame();
    return [x + place[0] * scale, y - place[1] * scale];
  };

  /** The place under the pointer. @param {MouseEvent} event */
  metres(event) {
    const [{ scale, x, y }, at] = [this.#frame(), this.figure.pointer(event)];
    return toCentimetre([(at[0] - x) / scale, (y - at[1]) / scale]);
  }

  /** @param {XY} place */
  #point(place) {
    this.#cursor = toCentimetre(place);
    const [x, y] = this.pixels(place);
    this.#crosshair.setAttribute("d", `M${x - 9} ${y}h18M${x} ${y - 9}v18`);
    find("#pointer", HTMLOutputElement).value =
      `x ${place[0].toFixed(2)}, y ${place[1].toFixed(2)} m`;
  }

  /** @param {XY} place */
  #pick(place) {
    if (this.onPick) return this.onPick(place);
    const away = (/** @type {Pose} */ pose) => distance(pose.place, place) * this.#frame().scale;
    const [nearest] = this.#state.poses.toSorted((a, b) => away(a) - away(b));
    this.#state.choose(nearest && away(nearest) < PICK_PX ? nearest.person.number : undefined);
  }

  #draw() {
    const { data, chosen } = this.#state;
    const isOn = (id = "") => find(`#${id}`, HTMLInputElement).checked;
    this.figure.still.replaceChildren(
      ...this.#axes(),
      ...(isOn("show-heat") ? this.#heat() : []),
      ...this.#paths(chosen ? [chosen] : isOn("show-paths") ? data.people : []),
      ...this.#fixtures(),
    );
    this.#drawMarkers();
    this.onDrawn?.();
  }

  #axes() {
    const [low, high] = this.#state.data.extent;
    const [[left, bottom], [right, top]] = [this.pixels(low), this.pixels(high)];
    const spacing = Math.ceil(26 / this.#frame().scale);
    return [
      svg("path", { class: "floor", d: `M${left} ${top}H${right}V${bottom}H${left}Z` }),
      ...multiples(low[0], high[0], spacing).flatMap((metres) => {
        const [x] = this.pixels([metres, 0]);
        const line = svg("path", { class: "grid", d: `M${x} ${top}V${bottom}` });
        return [line, label([x, bottom + 11], `${metres}`, "middle x-tick")];
      }),
      ...multiples(low[1], high[1], spacing).flatMap((metres) => {
        const [, y] = this.pixels([0, metres]);
        const line = svg("path", { class: "grid", d: `M${left} ${y}H${right}` });
        return [line, label([left - 6, y], `${metres}`, "end y-tick")];
      }),
      label([left - 12, bottom + 11], "m", "end"),
    ];
  }

  #heat() {
    const { data, chosen } = this.#state;
    const { href, peak } = heatMap(
      chosen ? [chosen] : data.people.filter((each) => each.staff),
      data.grid,
    );
    const [x, y] = this.pixels([data.extent[0][0], data.extent[1][1]]);
    const cell = data.grid.cell_m * this.#frame().scale;
    const stretched = { preserveAspectRatio: "none" };
    const [width, height, line] = [
      cell * data.grid.columns,
      cell * data.grid.rows,
      this.figure.height - 9,
    ];
    const most = Number(peak.toPrecision(2)).toLocaleString("en");
    return [
      svg("image", { class: "heat", href, x, y, width, height, ...stretched }),
      label([x, line], "0"),
      svg("image", {
        href: heatScale(),
        x: x + 12,
        y: line - 4,
        width: 64,
        height: 8,
        ...stretched,
      }),
      label([x + 82, line], `${most} s/m², ${chosen ? `person ${chosen.number}` : "all staff"}`),
    ];
  }

  /** The more there is to draw, the fainter. @param {Person[]} people */
  #paths(people) {
    const corners = people.reduce((sum, person) => sum + person.paths.flat().length, 0);
    const opacity = clamp((this.#state.chosen ? 30 : 12) / Math.sqrt(corners), 0.12, 0.95);
    return people.map(({ number, paths, colour }) => {
      const d = paths.map((path) => trace(path.map(this.pixels))).join("");
      return svg("path", { class: "walk", d, stroke: colour, opacity, "data-person": number });
    });
  }

  #fixtures() {
    const { zones, doors, proposed_doors, points, cameras } = this.#state.data;
    const labels = new LabelPlacer();
    /** @param {number[]} at @param {string} name @param {string} classes */
    const spot = (at, name, classes) => {
      const [x, y] = this.pixels(at);
      return [svg("path", { class: classes, d: `M${x} ${y}h0` }), labels.beside(name, [x, y])];
    };
    return [
      ...zones.flatMap(({ name, corners }) => {
        const outline = corners.map(this.pixels);
        return [
          svg("path", { class: "zone", d: `${trace(outline)}Z` }),
          labels.around(name, outline),
        ];
      }),
      ...cameras.flatMap(({ centre, name }) => spot(centre, name, "spot square")),
      ...points.flatMap(({ at, name }) => spot(at, name, "spot")),
      ...doors.flatMap((door) => this.door(door, "")),
      ...proposed_doors.flatMap((door) => this.door({ ...door, name: "door?" }, "proposed")),
    ];
  }

  /** Its line, and an arrow that points the way that counts as in. @param {Door} door @param {string} classes */
  door({ name, posts, inward }, classes) {
    const middle = this.pixels(midpoint(...posts));
    const [right, down] = [inward[0], -inward[1]];
    const tip = step(middle, [right, down], 17);
    const barb = (side = 1) => step(step(tip, [right, down], -5), [down, -right], 4 * side);
    const anchor = Math.abs(right) < 0.5 ? "middle" : right < 0 ? "end" : "";
    return [
      svg("path", { class: `door ${classes}`, d: trace(posts.map(this.pixels)) }),
      svg("path", {
        class: "door arrow",
        d: trace([middle, tip]) + trace([barb(1), tip, barb(-1)]),
      }),
      label(
        step(tip, [right, down], anchor === "middle" ? 10 : 5),
        name,
        `door-name halo ${anchor}`,
      ),
    ];
  }

  #drawMarkers() {
    const markers = this.#state.poses.map(({ person, place }) => {
      const [cx, cy] = this.pixels(place);
      const opacity = this.#state.isMuted(person.number) ? 0.35 : 1;
      return svg("g", { class: "marker", opacity, "data-person": person.number }, [
        svg("circle", { cx, cy, r: 10, fill: person.colour }, [svg("title", {}, [person.label])]),
        label([cx, cy], `${person.number}`, "middle"),
      ]);
    });
    this.#markers.replaceChildren(...markers);
  }
}
