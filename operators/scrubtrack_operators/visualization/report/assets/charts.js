// The figures over time and by camera, drawn by Plotly.

const CONFIG = { displayModeBar: false, responsive: true, showTips: false };
const AXIS = { gridcolor: THEME.line, zeroline: false, fixedrange: true };
const TIME_MARGIN = { l: 96, r: 12, t: 22, b: 26 };

/** Plotly reads tags in its labels, and users' names must stay text. */
const plain = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

function clock(seconds) {
  const [whole, two] = [Math.floor(Math.abs(seconds)), (value) => String(value).padStart(2, "0")];
  return `${seconds < 0 ? "−" : ""}${Math.floor(whole / 3600)}:${two(Math.floor(whole / 60) % 60)}:${two(whole % 60)}`;
}

function plot(id, traces, layout, config = {}) {
  const look = {
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    font: { family: pageStyle.fontFamily, size: 11, color: THEME.muted },
    hoverlabel: { bgcolor: THEME.ground, bordercolor: THEME.line, font: { color: THEME.text } },
    showlegend: false,
  };
  return Plotly.newPlot(id, traces, { ...look, ...layout }, { ...CONFIG, ...config });
}

/** Several lines as the `x` and `y` of one trace. */
function joined(lines) {
  const points = lines.flatMap((line) => [...line, [null, null]]);
  return { mode: "lines", x: points.map(([x]) => x), y: points.map(([, y]) => y) };
}

/** The time axis that two charts share, with the times without video shaded. */
function timeLayout({ start_s, end_s, watched, phases }) {
  const steps = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400];
  const step = steps.find((each) => (end_s - start_s) / each <= 10) ?? end_s - start_s;
  const tickvals = [];
  for (let at = Math.ceil(start_s / step) * step; at <= end_s; at += step) tickvals.push(at);
  const edges = [start_s, ...watched.flat(), end_s];
  const blind = edges.map((edge, at) => (at % 2 ? `H${edge}V0Z` : `M${edge},0V1`)).join("");
  const divider = { type: "line", yref: "paper", y0: 0, y1: 1, line: { color: THEME.muted, width: 1, dash: "dot" } };
  return {
    margin: { ...TIME_MARGIN, autoexpand: false },
    xaxis: { ...AXIS, range: [start_s, end_s], tickvals, ticktext: tickvals.map(clock), showgrid: false },
    shapes: [
      { type: "path", path: blind, yref: "paper", fillcolor: THEME.warning, opacity: 0.15, line: { width: 0 } },
      ...phases.map((phase) => ({ ...divider, x0: phase.start_s, x1: phase.start_s })),
    ],
  };
}

function plotCounts(data) {
  const { time_s, staff, zones } = data.counts;
  // In a time lapse, a frame's second is narrower than a pixel.
  const sparse = data.watched.every(([from, to]) => to - from < (data.end_s - data.start_s) / 200);
  // A count holds for its whole second, also the last before the video stops.
  const stairs = (counts, name, color) => ({
    mode: sparse ? "markers" : "lines",
    marker: { color, size: 4 },
    x: time_s.flatMap((second) => [second, second + 1]),
    y: counts.flatMap((count) => [count, count]),
    name: plain(name),
    line: { color, width: 1.5 },
    hoverinfo: "y+name",
  });
  const traces = [
    stairs(staff, "room", THEME.text),
    ...zones.map((counts, index) => stairs(counts, data.zones[index].name, zoneColour(index))),
  ];
  const most = staff.reduce((a, b) => Math.max(a, b ?? 0), 1);
  return plot("counts", traces, {
    ...timeLayout(data),
    height: 160,
    hovermode: "x",
    showlegend: true,
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
    yaxis: { ...AXIS, range: [-0.2, most + 0.3], dtick: Math.ceil(most / 4) },
  });
}

/** Plotly's time goes by traces, and a long recording has hundreds of identities but few colours. */
function byColour(people) {
  const colours = new Set(people.map((person) => person.colour));
  return [...colours].map((colour) => [colour, people.filter((person) => person.colour === colour)]);
}

function plotPresence(data) {
  const people = data.people.map((person, row) => ({ ...person, row }));
  const rowPixels = clamp(600 / people.length, 2, 15);
  const briefest = (data.end_s - data.start_s) / 1000;
  const lines = ({ bars, row }, measured) =>
    bars.filter((bar) => bar[2] === measured).map(([from, to]) => [[from, row], [Math.max(to, from + briefest), row]]);
  const traces = byColour(people).flatMap(([color, alike]) =>
    [true, false].map((measured) => ({
      ...joined(alike.flatMap((person) => lines(person, measured))),
      line: { color, width: 0.6 * rowPixels },
      opacity: measured ? 1 : 0.35,
      hoverinfo: "skip",
    })),
  );
  const labelled = people.filter(({ row }) => row % Math.ceil(12 / rowPixels) === 0);
  const caption = { yref: "paper", y: 1, xanchor: "left", yanchor: "bottom", showarrow: false };
  return plot("presence", traces.filter((trace) => trace.x.length), {
    ...timeLayout(data),
    height: 60 + rowPixels * people.length,
    annotations: data.phases.map((each) => ({ ...caption, x: each.start_s, text: plain(each.phase) })),
    yaxis: {
      ...AXIS,
      range: [people.length - 0.4, -0.6],
      tickvals: labelled.map((person) => person.row),
      ticktext: labelled.map((person) => `${plain(person.label)}  `),
    },
  });
}

function plotCameras(id, cameras, value, caption, color) {
  const rows = cameras.map((_, row) => row);
  const x = cameras.map((camera) => value(camera) ?? 0);
  const bars = { type: "bar", orientation: "h", textposition: "outside", hoverinfo: "skip", width: 0.45 };
  return plot(id, [{ ...bars, x, y: rows, text: cameras.map(caption), marker: { color } }], {
    height: 16 + 28 * cameras.length,
    margin: { l: 60, r: 12, t: 4, b: 4 },
    barcornerradius: 3,
    xaxis: { ...AXIS, visible: false, range: [0, 1.3 * Math.max(...x, 1e-3)] },
    yaxis: {
      ...AXIS,
      showgrid: false,
      automargin: true,
      autorange: "reversed",
      tickvals: rows,
      ticktext: cameras.map((camera) => `${plain(camera.name)}  `),
    },
  });
}

function plotQuality({ cameras }) {
  const error = ({ error_m, error_px }) =>
    error_m === null ? "saw nobody" : `${(1000 * error_m).toFixed(0)} mm, ${error_px.toFixed(1)} px`;
  const coverage = (camera) => `${(100 * camera.coverage).toFixed(1)}%`;
  return Promise.all([
    plotCameras("errors", cameras, (camera) => camera.error_m, error, THEME.warning),
    plotCameras("coverage", cameras, (camera) => camera.coverage, coverage, THEME.accent),
  ]);
}
