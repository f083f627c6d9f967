// The colours of style.css, and a pen for the two views that are redrawn at every frame.

const pageStyle = getComputedStyle(document.documentElement);
const THEME = Object.fromEntries(
  ["ground", "card", "line", "text", "muted", "accent", "warning"].map((name) => [
    name,
    pageStyle.getPropertyValue(`--${name}`).trim(),
  ]),
);
const ZONE_COLOURS = ["#4fd1c5", "#c4a7ff", "#f6c177", "#8fb8ff", "#f49ac1", "#b5e48c"];
const zoneColour = (index) => ZONE_COLOURS[index % ZONE_COLOURS.length];

/** Clears `canvas`, and draws on it in CSS pixels. */
class Pen {
  constructor(canvas) {
    [this.width, this.height] = [canvas.clientWidth, canvas.clientHeight];
    [canvas.width, canvas.height] = [this.width * devicePixelRatio, this.height * devicePixelRatio];
    this.context = canvas.getContext("2d");
    this.context.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.context, { lineCap: "round", lineJoin: "round", textAlign: "center", textBaseline: "middle" });
  }

  line(points, colour, width = 1, opacity = 1) {
    this.#trace(points);
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width, globalAlpha: opacity }).stroke();
  }

  area(points, colour, opacity = 1) {
    this.#trace(points);
    Object.assign(this.context, { fillStyle: colour, globalAlpha: opacity }).fill();
  }

  disc([x, y], radius, colour, opacity = 1) {
    this.context.beginPath();
    this.context.arc(x, y, radius, 0, 2 * Math.PI);
    Object.assign(this.context, { fillStyle: colour, globalAlpha: opacity }).fill();
  }

  text([x, y], words, colour, weight = 400) {
    const font = `${weight} 11px ${pageStyle.fontFamily}`;
    Object.assign(this.context, { font, fillStyle: colour, globalAlpha: 1 }).fillText(words, x, y);
  }

  #trace(points) {
    this.context.beginPath();
    for (const [x, y] of points) this.context.lineTo(x, y);
  }
}
