// The room in 3D. A few dozen lines need no WebGL, which hospitals' remote desktops often lack.

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

class Stage {
  #yaw = -0.45;
  #pitch = 0.48;
  #zoom = 1;
  #people = [];
  #chosen = null;

  constructor(canvas, data) {
    this.canvas = canvas;
    this.data = data;
    this.cast = new Map(data.people.map((person) => [person.number, person]));
    canvas.addEventListener("pointerdown", (event) => canvas.setPointerCapture(event.pointerId));
    canvas.addEventListener("pointermove", (event) => {
      if (!event.buttons) return;
      this.#yaw -= event.movementX / 150;
      this.#pitch = clamp(this.#pitch + event.movementY / 150, 0.02, Math.PI / 2);
      this.#draw();
    });
    canvas.addEventListener("wheel", (event) => {
      event.preventDefault();
      this.#zoom = clamp(this.#zoom * Math.exp(-event.deltaY / 800), 0.5, 6);
      this.#draw();
    });
  }

  show(people, chosen) {
    [this.#people, this.#chosen] = [people, chosen];
    this.#draw();
  }

  #draw() {
    const pen = new Pen(this.canvas);
    const project = this.#lens(pen);
    this.#drawFloor(pen, project);
    this.#drawCameras(pen, project);
    const scale = (person) => project(person.place)[2];
    for (const person of this.#people.slice().sort((a, b) => scale(a) - scale(b))) {
      this.#drawPerson(pen, project, person);
    }
  }

  /** From a point of the floor frame to [x, y, pixels to the metre there]. */
  #lens({ width, height }) {
    const [[left, near], [right, far]] = this.data.extent;
    const size = Math.max(Math.hypot(right - left, far - near), 7);
    const distance = 1.6 * size;
    const focal = (this.#zoom * distance * Math.min(0.98 * width, 1.55 * height)) / size;
    return ([x, y, z = 0]) => {
      [x, y, z] = [x - (left + right) / 2, y - (near + far) / 2, z - 1];
      const across = x * Math.cos(this.#yaw) + y * Math.sin(this.#yaw);
      const away = y * Math.cos(this.#yaw) - x * Math.sin(this.#yaw);
      const up = away * Math.sin(this.#pitch) + z * Math.cos(this.#pitch);
      const depth = distance + away * Math.cos(this.#pitch) - z * Math.sin(this.#pitch);
      const scale = focal / Math.max(depth, 0.1);
      return [width / 2 + across * scale, height / 2 - up * scale, scale];
    };
  }

  #drawFloor(pen, project) {
    const [[left, near], [right, far]] = this.data.extent;
    const line = (points, ...style) => pen.line(points.map(project), ...style);
    pen.area([[left, near], [right, near], [right, far], [left, far]].map(project), "#1a2431");
    for (let x = Math.ceil(left); x < right; x++) line([[x, near], [x, far]], THEME.line);
    for (let y = Math.ceil(near); y < far; y++) line([[left, y], [right, y]], THEME.line);
    this.data.zones.forEach(({ corners }, index) => {
      pen.area(corners.map(project), zoneColour(index), 0.1);
      line([...corners, corners[0]], zoneColour(index), 1, 0.6);
    });
    for (const { posts: [first, second] } of this.data.doors) {
      line([first, [...first, 2.1], [...second, 2.1], second], THEME.warning, 2, 0.7);
    }
    for (const { at } of this.data.points) {
      line([at.slice(0, 2), at], THEME.muted, 1, 0.5);
      pen.disc(project(at), 2.5, THEME.text);
    }
  }

  #drawCameras(pen, project) {
    for (const { name, centre, corners } of this.data.cameras) {
      const [apex, picture] = [project(centre), corners.map(project)];
      pen.line([apex, project(centre.slice(0, 2))], THEME.muted, 1, 0.12);
      pen.area(picture, THEME.muted, 0.2);
      pen.line([...picture, picture[0]], THEME.muted);
      for (const corner of picture) pen.line([apex, corner], THEME.muted, 1, 0.6);
      pen.text([apex[0], apex[1] - 13], name, THEME.muted);
    }
  }

  #drawPerson(pen, project, { number, joints, place, trail }) {
    const { colour, label } = this.cast.get(number);
    const strength = this.#chosen === null || this.#chosen === number ? 1 : 0.3;
    const opacity = (...ends) => strength * (ends.every((end) => end[3] === MEASURED) ? 1 : 0.3);
    const scale = project(place)[2];
    pen.line([...trail, place].map(project), colour, 2, 0.35 * strength);
    for (const bone of this.data.bones) {
      const ends = bone.map((index) => joints[index]);
      if (ends.some((end) => end[3] === NOT_LOCATED)) continue;
      pen.line(ends.map(([x, y]) => project([x, y])), "#000", 0.09 * scale, 0.2);
      pen.line(ends.map(project), colour, 0.06 * scale, opacity(...ends));
    }
    const head = joints[this.data.joints.indexOf("head")];
    if (head[3] !== NOT_LOCATED) pen.disc(project(head), 0.1 * scale, colour, opacity(head));
    const top = Math.max(...joints.map((joint) => joint[2]));
    pen.text(project([...place, top + 0.35]), label, colour, 600);
  }
}
