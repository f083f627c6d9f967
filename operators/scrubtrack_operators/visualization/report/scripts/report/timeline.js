// Everything over time, a row each: phases, people, doors, and head counts.

import { ARROWS, label, onClick, svg, textWidth } from "report/dom.js";
import { Figure } from "report/figure.js";
import { clamp, clock, multiples } from "report/numbers.js";

const AXIS_PX = 24;
const GROUP_GAP_PX = 12;
const LINE_PX = 17;
const RIGHT_PX = 46;
const SHORTEST_S = 5;
const TICKS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];

/**
 * @typedef {object} Row
 * @property {string} name
 * @property {number} height
 * @property {number} [baseline] how far down its rule lies. By default, halfway.
 * @property {(top: number, height: number) => Element[]} draw
 * @property {Person} [person]
 */

export class Timeline {
  #state;
  #figure = new Figure("timeline", () => this.#draw());
  #left = 0;
  /** The times on show. @type {Span} */
  #window;
  /** @type {{top: number, row: Row}[]} */
  #placed = [];

  /** @param {import("report/state.js").State} state */
  constructor(state) {
    this.#state = state;
    this.#window = [state.data.start_s, state.data.end_s];
    const { element } = this.#figure;
    element.addEventListener("pointerdown", (event) => {
      const [x, y] = this.#figure.pointer(event);
      if (x < this.#left)
        state.toggle(this.#placed.findLast(({ top }) => top <= y)?.row.person?.number);
      else this.#scrub(event);
    });
    element.addEventListener("pointermove", (event) => event.buttons && this.#scrub(event));
    element.addEventListener("keydown", (event) => this.#press(event));
    onClick("[data-zoom]", ({ dataset }) => this.#zoom(Number(dataset.zoom)));
    state.on(["data", "choice"], () => this.#draw());
    state.on(["time"], () => {
      if (state.time < this.#window[0] || state.time > this.#window[1]) this.#zoom(1);
      else this.#drawPlayhead();
    });
  }

  /** @param {PointerEvent} event */
  #scrub(event) {
    const [from, to] = this.#window;
    const share = (this.#figure.pointer(event)[0] - this.#left) / (this.#x(to) - this.#left);
    if (share >= 0 && share <= 1) this.#state.seek(from + share * (to - from));
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    const [later, up] = ARROWS[event.key] ?? [0, 0];
    const factor = { "+": 2, "=": 2, "-": 0.5 }[event.key];
    if (event.ctrlKey || event.metaKey || !(later || up || factor)) return;
    event.preventDefault();
    const { data, time, chosen } = this.#state;
    if (later) this.#state.seek(time + (later * (this.#window[1] - this.#window[0])) / 100);
    if (up)
      this.#state.choose(data.people[(chosen ? data.people.indexOf(chosen) : -1) - up]?.number);
    if (factor) this.#zoom(factor);
  }

  /** Show less or more time, around the playhead. @param {number} factor */
  #zoom(factor) {
    const { start_s, end_s } = this.#state.data;
    const length = clamp((this.#window[1] - this.#window[0]) / factor, SHORTEST_S, end_s - start_s);
    const from = clamp(this.#state.time - length / 2, start_s, end_s - length);
    this.#window = [from, from + length];
    this.#draw();
  }

  /** Times that are not on show go to the edge. @param {number} time */
  #x(time) {
    const [from, to] = this.#window;
    const width = this.#figure.width - this.#left - RIGHT_PX;
    return Math.round(10 * (this.#left + clamp((time - from) / (to - from), 0, 1) * width)) / 10;
  }

  /** @param {Span[]} spans @param {number} top @param {number} height @param {Record<string, string | number>} attributes */
  #bars(spans, top, height, attributes) {
    const boxes = spans
      .filter(([from, to]) => to > this.#window[0] && from < this.#window[1] && to > from)
      .map(([from, to]) => [this.#x(from), Math.max(this.#x(to) - this.#x(from), 1)])
      .map(([x, width]) => `M${x} ${top}h${width}v${height}h${-width}Z`);
    return svg("path", { d: boxes.join(""), ...attributes });
  }

  /** A row for each name, so that labels never collide however phases overlap. @returns {Row[]} */
  #phaseRows() {
    const { phases } = this.#state.data;
    return [...new Set(phases.map((each) => each.phase))].map((name) => {
      const own = phases.filter((each) => each.phase === name);
      const spans = own.map(({ start_s, end_s }) => /** @type {Span} */ ([start_s, end_s]));
      const isInferred = own.some((each) => each.inferred);
      const classes = isInferred ? "phase inferred" : "phase";
      return {
        name: isInferred ? `${name} (inferred)` : name,
        height: LINE_PX,
        draw: (top, height) => [this.#bars(spans, top + 4, height - 8, { class: classes })],
      };
    });
  }

  /** @returns {Row[]} */
  #peopleRows() {
    const { people, is_stills } = this.#state.data;
    return (is_stills ? [] : people).map((person) => ({
      name: person.label,
      person,
      height: people.length > 60 ? Math.max(600 / people.length, 1) : LINE_PX,
      draw: (top, height) => {
        const opacity = this.#state.isMuted(person.number) ? 0.25 : 1;
        const box = /** @type {const} */ ([top + 0.18 * height, 0.64 * height]);
        return [
          this.#bars(person.present, ...box, { fill: person.colour, opacity }),
          this.#bars(person.filled, ...box, { class: "filled" }),
        ];
      },
    }));
  }

  /** @returns {Row[]} */
  #doorRows() {
    const { doors, crossings, people } = this.#state.data;
    const [from, to] = this.#window;
    /** @param {Crossing} crossing @param {number} y */
    const mark = ({ person, time_s, direction, observed }, y) => {
      const { colour, label: who } = people.find((each) => each.number === person) ?? {};
      const way = direction === "in" ? -1 : 1;
      const d = `M${this.#x(time_s) - 4} ${y + way}h8l-4 ${7 * way}Z`;
      const opacity = this.#state.isMuted(person) ? 0.2 : 1;
      const look = { stroke: `${colour}`, fill: observed ? `${colour}` : "none", opacity };
      const title = `${who}: ${direction} at ${clock(time_s)}${observed ? "" : ", inferred"}`;
      return svg("path", { class: "crossing", d, ...look }, [svg("title", {}, [title])]);
    };
    return doors.map(({ name }) => ({
      name,
      height: 24,
      draw: (top, height) =>
        crossings
          .filter(({ door, time_s }) => door === name && from <= time_s && time_s <= to)
          .map((crossing) => mark(crossing, top + height / 2)),
    }));
  }

  /** @returns {Row[]} */
  #countRows() {
    const { counts, zones, is_stills } = this.#state.data;
    /** @param {string} name @param {(number | null)[]} values @param {number} height @param {string} classes @returns {Row} */
    const row = (name, values, height, classes) => ({
      name,
      height,
      baseline: height - 2,
      draw: (top) => {
        const most = values.reduce((/** @type {number} */ a, b) => Math.max(a, b ?? 0), 0);
        const [floor, unit] = [top + height - 2, (height - 7) / (most || 1)];
        const steps = values.map((count, index) => {
          const from = counts.time_s[index];
          const [left, right] = [from, counts.time_s[index + 1] ?? from + 1].map((each) =>
            this.#x(each),
          );
          const isShown = count && right > this.#left && from < this.#window[1];
          return isShown
            ? `M${left} ${floor}v${-count * unit}H${Math.max(right, left + (is_stills ? 2 : 0.5))}V${floor}Z`
            : "";
        });
        const isKnown = values.some((count) => count !== null);
        const scale = label(
          [this.#figure.width - RIGHT_PX + 6, top + 8],
          isKnown ? `max ${most}` : "",
        );
        return [svg("path", { class: classes, d: steps.join("") }), scale];
      },
    });
    return [
      row("staff in the room", counts.staff, 54, "count"),
      ...zones.map(({ name }, index) =>
        row(`in ${name}`, counts.zones[index], 24, "count in-zone"),
      ),
    ];
  }

  #draw() {
    const groups = [this.#phaseRows(), this.#peopleRows(), this.#doorRows(), this.#countRows()];
    const named = groups.flat().filter((row) => row.height >= LINE_PX);
    const widest = Math.max(...named.map((row) => textWidth(row.name)));
    this.#left = Math.min(widest + 12, this.#figure.width / 2);
    this.#placed = [];
    let bottom = AXIS_PX - GROUP_GAP_PX;
    for (const rows of groups.filter((each) => each.length)) {
      bottom += GROUP_GAP_PX;
      for (const row of rows) {
        this.#placed.push({ top: bottom, row });
        bottom += row.height;
      }
    }
    this.#figure.setHeight(bottom + 2);
    const rows = this.#placed.map(({ top, row }) => svg("g", {}, this.#row(row, top)));
    this.#figure.still.replaceChildren(...this.#axis(), ...rows);
    this.#drawPlayhead();
  }

  /** @param {Row} row @param {number} top */
  #row({ name, height, baseline, person, draw }, top) {
    if (height < LINE_PX) return draw(top, height);
    const y = top + height / 2;
    const emphasis = person && !this.#state.isMuted(person.number) ? "strong" : "";
    const text = label([this.#left - 10, y], name, `end row-name ${emphasis}`);
    if (textWidth(name) > this.#left - 10) text.setAttribute("textLength", `${this.#left - 10}`);
    text.setAttribute("lengthAdjust", "spacingAndGlyphs");
    const d = `M${this.#left} ${top + (baseline ?? height / 2)}H${this.#x(Infinity)}`;
    return [svg("path", { class: "grid", d }), text, ...draw(top, height)];
  }

  /** The ticks, and a shade over the times without video. */
  #axis() {
    const { height, width } = this.#figure;
    const [from, to] = this.#window;
    const spacing = TICKS_S.find((each) => ((width - this.#left) * each) / (to - from) > 80);
    const edges = [from, ...this.#state.data.watched.flat(), to];
    const unwatched = edges.flatMap((edge, index) =>
      index % 2 ? [] : [/** @type {Span} */ ([edge, edges[index + 1]])],
    );
    return [
      this.#bars(this.#state.data.is_stills ? [] : unwatched, AXIS_PX - 4, height, {
        class: "unwatched",
      }),
      ...multiples(from, to, spacing ?? to - from).flatMap((time) => [
        svg("path", { class: "grid", d: `M${this.#x(time)} ${AXIS_PX - 4}V${height}` }),
        label([this.#x(time), 9], clock(time), "middle"),
      ]),
    ];
  }

  #drawPlayhead() {
    const d = `M${this.#x(this.#state.time)} ${AXIS_PX - 6}V${this.#figure.height}`;
    this.#figure.moving.replaceChildren(svg("path", { class: "playhead screen-only", d }));
  }
}
