// The floor from above. Plotly draws what stands still, and a canvas over it the people.

const PLAN_MARGIN = { l: 34, r: 62, t: 6, b: 24 };
const HEAT = [[0, "rgba(60,50,140,0)"], [0.15, "rgba(96,64,176,0.45)"], [0.55, "rgba(226,88,120,0.8)"], [1, "#ffe9a8"]];
const LABEL_GROUND = "rgba(20,27,36,0.85)";
const PICK_METRES = 0.25;

const spot = ([x, y]) => `[${x.toFixed(2)}, ${y.toFixed(2)}]`;

class FloorPlan {
  #people = [];
  #time = 0;
  #corners = [];

  constructor(data) {
    this.data = data;
    this.cast = new Map(data.people.map((person) => [person.number, person]));
    [this.chart, this.canvas, this.picked] = ["plan", "markers", "picked"].map((id) => document.getElementById(id));
    const pointer = document.getElementById("pointer");
    this.canvas.addEventListener("pointermove", (event) => {
      const [x, y] = this.#metres(event);
      pointer.value = `x ${x.toFixed(2)}  y ${y.toFixed(2)} m`;
      Object.assign(pointer.style, { left: `${event.offsetX}px`, top: `${event.offsetY}px` });
    });
    this.canvas.addEventListener("pointerleave", () => (pointer.value = ""));
    this.canvas.addEventListener("pointerup", (event) => this.#pick(this.#metres(event)));
    this.picked.querySelector("button").addEventListener("click", () => this.#offer([], ""));
  }

  /** Draw all that stands still, with the paths of `chosen` alone unless that is null. */
  plot(chosen) {
    const { people, zones, doors, points, cameras, heat } = this.data;
    const ticked = (id) => document.getElementById(id).checked;
    const walkers = people.filter(({ number }) => (chosen === null ? ticked("show-paths") : number === chosen));
    const corners = walkers.reduce((sum, person) => sum + person.paths.flat().length, 0);
    const opacity = clamp(15 / Math.sqrt(corners), 0.25, 0.9);
    const marks = (things, at, marker) => ({
      mode: "markers+text",
      x: things.map((thing) => at(thing)[0]),
      y: things.map((thing) => at(thing)[1]),
      text: things.map((thing) => plain(thing.name)),
      textposition: "top center",
      cliponaxis: false,
      marker,
    });
    const traces = [
      ...(ticked("show-heat") ? [heatTrace(heat)] : []),
      ...byColour(walkers).map(([color, alike]) => ({
        ...joined(alike.flatMap((person) => person.paths)),
        opacity,
        line: { color, width: 1.2 },
      })),
      ...zones.map(({ corners }, index) => ({
        ...joined([[...corners, corners[0]]]),
        line: { color: zoneColour(index), width: 1.5, dash: "4px,3px" },
      })),
      { ...joined(doors.map((door) => door.posts)), line: { color: THEME.warning, width: 4 } },
      marks(cameras, (camera) => camera.centre, { symbol: "square", size: 7, color: THEME.muted }),
      marks(points, (point) => point.at, { symbol: "x", size: 7, color: THEME.text }),
    ];
    const [[left, near], [right, far]] = this.#window();
    const axis = { ...AXIS, dtick: Math.ceil((right - left) / 16) };
    const layout = {
      margin: { ...PLAN_MARGIN, autoexpand: false },
      xaxis: { ...axis, range: [left, right] },
      yaxis: { ...axis, range: [near, far] },
      annotations: [...zones.map(zoneLabel), ...doors.map(doorArrow)],
    };
    return plot(this.chart, traces, layout, { staticPlot: true });
  }

  show(people, time) {
    [this.#people, this.#time] = [people, time];
    const pen = new Pen(this.canvas);
    const corners = this.#corners.map((corner) => this.#pixels(corner));
    pen.area(corners, THEME.text, 0.15);
    for (const corner of corners) pen.disc(corner, 3, THEME.text);
    for (const { number, place } of people) {
      pen.disc(this.#pixels(place), 10.5, THEME.card);
      pen.disc(this.#pixels(place), 9, this.cast.get(number).colour);
      pen.text(this.#pixels(place), number, THEME.ground, 700);
    }
  }

  /** A click on a person names them for corrections.toml, and any other adds a zone's corner. */
  #pick([x, y]) {
    const person = this.#people.find(({ place }) => Math.hypot(place[0] - x, place[1] - y) < PICK_METRES);
    if (person && !this.#corners.length) {
      const heading = `# person ${person.number}, for corrections.toml`;
      this.#offer([], `${heading}\ntime_s = ${this.#time.toFixed(1)}\nat = ${spot(person.place)}`);
    } else {
      const corners = [...this.#corners, [x, y]];
      this.#offer(corners, `[zones]\nnew_zone = [${corners.map(spot).join(", ")}]`);
    }
  }

  #offer(corners, toml) {
    this.#corners = corners;
    this.picked.querySelector("pre").textContent = toml;
    this.picked.hidden = !toml;
    this.show(this.#people, this.#time);
  }

  /** The plot's size in pixels, and its pixels to the metre, which are the same along x and y. */
  #frame() {
    const [[left, near], [right, far]] = this.data.extent;
    const width = this.canvas.clientWidth - PLAN_MARGIN.l - PLAN_MARGIN.r;
    const height = this.canvas.clientHeight - PLAN_MARGIN.t - PLAN_MARGIN.b;
    return { width, height, scale: Math.min(width / (right - left), height / (far - near)) };
  }

  /** The low and the high corner of the plot, in metres. */
  #window() {
    const [[left, near], [right, far]] = this.data.extent;
    const { width, height, scale } = this.#frame();
    return [-1, 1].map((side) => [(left + right + (side * width) / scale) / 2, (near + far + (side * height) / scale) / 2]);
  }

  #pixels([x, y]) {
    const [[[left], [, far]], { scale }] = [this.#window(), this.#frame()];
    return [PLAN_MARGIN.l + (x - left) * scale, PLAN_MARGIN.t + (far - y) * scale];
  }

  #metres({ offsetX, offsetY }) {
    const [[[left], [, far]], { scale }] = [this.#window(), this.#frame()];
    return [left + (offsetX - PLAN_MARGIN.l) / scale, far - (offsetY - PLAN_MARGIN.t) / scale];
  }
}

/** On a square-root scale, or the places where people stand would outshine all others. */
function heatTrace({ x, y, z }) {
  const roots = z.map((row) => row.map(Math.sqrt));
  const zmax = Math.max(...roots.flat(), 1);
  const ticks = [0, 0.25, 1].map((share) => Number((0.9 * share * zmax ** 2).toPrecision(2)));
  const colorbar = { title: { text: "s/m²" }, thickness: 6, len: 0.5, outlinewidth: 0, tickvals: ticks.map(Math.sqrt), ticktext: ticks };
  return { type: "heatmap", x, y, z: roots, zmin: 0, zmax, zsmooth: "fast", colorscale: HEAT, colorbar };
}

function zoneLabel({ name, corners }, index) {
  const [x, y] = corners.reduce((best, corner) => (corner[1] - corner[0] > best[1] - best[0] ? corner : best));
  const font = { color: zoneColour(index) };
  return { x, y, text: plain(name), font, xanchor: "left", yanchor: "top", bgcolor: LABEL_GROUND, showarrow: false };
}

/** An arrow that points the way that counts as in. */
function doorArrow({ name, posts: [first, second], inward }) {
  const [x, y] = [0, 1].map((axis) => (first[axis] + second[axis]) / 2);
  const [ax, ay] = [x + 0.9 * inward[0], y + 0.9 * inward[1]];
  const arrow = { arrowside: "start", startarrowhead: 2, arrowwidth: 1.2, arrowcolor: THEME.warning, bgcolor: LABEL_GROUND };
  return { x, y, ax, ay, axref: "x", ayref: "y", text: plain(name), font: { color: THEME.warning }, ...arrow };
}
