// Draw a zone, a door or a point on the floor plan, or adjust one, by pointer or keyboard.

import { ARROWS, find, findAll, onClick, svg, trace } from "report/dom.js";
import { distance, midpoint, step, toCentimetre } from "report/numbers.js";
import { FINE_STEP_M } from "report/plan.js";

const SHAPES = {
  zones: { noun: "zone", fewest: 3, most: Infinity, hint: "Click its corners in order." },
  doors: { noun: "door", fewest: 2, most: 2, hint: "Click its two posts. The arrow points in." },
  points: { noun: "point", fewest: 1, most: 1, hint: "Click the spot below it." },
};

/**
 * @typedef {object} Draft
 * @property {ShapeTable} table
 * @property {string | null} replaces
 * @property {XY[]} places
 * @property {XY} inside a spot on the room's side of a door.
 */

export class ShapeForm {
  /** @type {Draft | undefined} */
  #draft;
  #state;
  #plan;
  #form = find("#shape", HTMLFormElement);
  #name = find("[name=name]", HTMLInputElement, this.#form);
  #height = find("[name=height]", HTMLInputElement, this.#form);
  #outline = svg("g", { class: "draft screen-only" });
  #handles = svg("g", { class: "screen-only" });

  /**
   * @param {import("report/state.js").State} state
   * @param {import("report/plan.js").FloorPlan} plan
   * @param {Submit} submit
   */
  constructor(state, plan, submit) {
    this.#state = state;
    this.#plan = plan;
    plan.figure.moving.append(this.#outline, this.#handles);
    plan.onDrawn = () => this.#draw();
    onClick("[data-draw]", ({ dataset }) => {
      this.#open(/** @type {ShapeTable} */ (dataset.draw), dataset.name ?? null);
    });
    onClick("#shape [name=cancel]", () => this.#close());
    onClick("#shape [name=flip]", () => {
      const door = this.#door();
      if (this.#draft && door) this.#draft.inside = step(midpoint(...door.posts), door.inward, -1);
      this.#drawOutline();
    });
    addEventListener("keydown", (event) => event.key === "Escape" && this.#close());
    this.#form.addEventListener("submit", async (event) => {
      event.preventDefault();
      if (this.#draft && (await submit(this.#edit(this.#draft)))) this.#close();
    });
  }

  /** Begin a new shape, or adjust the one with this name. @param {ShapeTable} table @param {string | null} name */
  #open(table, name) {
    const { data } = this.#state;
    const { noun, most, hint } = SHAPES[table];
    /** @type {Draft} */
    const draft = { table, replaces: name, places: [], inside: midpoint(...data.extent) };
    const old = data[table].find((each) => each.name === name);
    if (old && "corners" in old) draft.places = [...old.corners];
    if (old && "at" in old) draft.places = [[old.at[0], old.at[1]]];
    if (old && "posts" in old) {
      Object.assign(draft, {
        places: [...old.posts],
        inside: step(midpoint(...old.posts), old.inward, 1),
      });
    }
    let number = 1;
    while (data[table].some((each) => each.name.toLowerCase() === `${noun}_${number}`)) number++;
    this.#name.value = name ?? `${noun}_${number}`;
    this.#height.valueAsNumber = old && "at" in old ? old.at[2] : 1;
    find("h3", HTMLElement, this.#form).textContent = `${old ? "Adjust the" : "New"} ${noun}`;
    find(".hint", HTMLElement, this.#form).textContent = old ? "Drag its handles." : hint;
    for (const part of findAll("[data-for]", this.#form)) part.hidden = part.dataset.for !== table;

    this.#draft = draft;
    this.#form.hidden = false;
    this.#plan.onPick = (place) => {
      if (draft.places.length < most && !(old && table === "zones")) draft.places.push(place);
      this.#draw();
    };
    this.#draw();
    this.#form.scrollIntoView({ block: "nearest" });
    this.#plan.figure.element.focus();
  }

  #close() {
    [this.#draft, this.#plan.onPick, this.#form.hidden] = [undefined, undefined, true];
    this.#draw();
  }

  /** @param {Draft} draft @returns {Draw} */
  #edit({ table, replaces, places }) {
    const door = this.#door();
    const inside = door ? toCentimetre(step(midpoint(...door.posts), door.inward, 1)) : null;
    const [name, height_m] = [this.#name.value.trim(), this.#height.valueAsNumber];
    return { action: "draw", table, name, replaces, places, inside, height_m };
  }

  /** The draft, if it is a door with both posts. @returns {Door | undefined} */
  #door() {
    if (this.#draft?.table !== "doors" || this.#draft.places.length < 2) return;
    const {
      places: [first, second],
      inside,
    } = this.#draft;
    const width = distance(first, second) || 1;
    const [x, y] = [(first[1] - second[1]) / width, (second[0] - first[0]) / width];
    const isLeft = (inside[0] - first[0]) * x + (inside[1] - first[1]) * y > 0;
    return { name: "in", posts: [first, second], inward: isLeft ? [x, y] : [-x, -y] };
  }

  #drawOutline() {
    const [door, corners] = [this.#door(), this.#draft?.places.map(this.#plan.pixels) ?? []];
    const polygon = corners.length ? [svg("path", { class: "zone", d: `${trace(corners)}Z` })] : [];
    this.#outline.replaceChildren(...(door ? this.#plan.door(door, "") : polygon));
  }

  #draw() {
    this.#drawOutline();
    this.#handles.replaceChildren();
    if (!this.#draft) return;
    const { table, places } = this.#draft;
    const isWhole = places.length >= SHAPES[table].fewest;
    find("[type=submit]", HTMLButtonElement, this.#form).disabled = !isWhole;
    this.#handles.append(...places.map((_, index) => this.#handle(places, index)));
  }

  /** Drag it or use the arrows. A double click or Insert adds a corner, and Delete removes it.
   * @param {XY[]} places @param {number} index */
  #handle(places, index) {
    const handle = svg("circle", { class: "handle", r: 6, tabindex: 0, role: "button" });
    /** @param {XY} place */
    const moveTo = (place) => {
      places[index] = toCentimetre(place);
      const [x, y] = this.#plan.pixels(place);
      handle.setAttribute("transform", `translate(${x} ${y})`);
      handle.setAttribute("aria-label", `Corner at ${places[index].join(", ")}`);
    };
    /** @param {number} removed @param {XY[]} added */
    const splice = (removed, ...added) => {
      places.splice(index + 1 - removed, removed, ...added);
      this.#draw();
      this.#plan.figure.element.focus();
    };
    const addCorner = () => {
      const next = places[(index + 1) % places.length];
      if (this.#draft?.table === "zones") splice(0, toCentimetre(midpoint(places[index], next)));
    };
    moveTo(places[index]);
    handle.addEventListener("click", (event) => event.stopPropagation());
    handle.addEventListener("dblclick", addCorner);
    handle.addEventListener("pointerdown", (event) => handle.setPointerCapture(event.pointerId));
    handle.addEventListener("pointermove", (event) => {
      if (!handle.hasPointerCapture(event.pointerId)) return;
      moveTo(this.#plan.metres(event));
      this.#drawOutline();
    });
    handle.addEventListener("keydown", (event) => {
      const way = ARROWS[event.key];
      if (way) moveTo(step(places[index], way, FINE_STEP_M));
      else if (event.key === "Insert" || event.key === "+") addCorner();
      else if (event.key === "Delete" || event.key === "Backspace") splice(1);
      else return;
      event.preventDefault();
      this.#drawOutline();
    });
    return handle;
  }
}
