// Ties the views to one time and one chosen person. An address that ends in #t=90 opens at 90 s.

const data = JSON.parse(document.getElementById("data").textContent);
const motion = new Motion(data);
const stage = new Stage(document.getElementById("stage"), data);
const plan = new FloorPlan(data);
const player = new Player(data, show);
const timed = document.querySelectorAll(".timed");
const rows = document.querySelectorAll("#people tbody tr");
const plotWidth = (chart) => chart.clientWidth - TIME_MARGIN.l - TIME_MARGIN.r;
let chosen = null;

async function show(time) {
  const people = await motion.at(time);
  if (time !== player.time) return;
  stage.show(people, chosen);
  plan.show(people, time);
  document.getElementById("blind").hidden = data.watched.some(([from, to]) => from <= time && time < to);
  const share = (time - player.start) / (player.end - player.start);
  for (const chart of timed) {
    chart.querySelector(".cursor").style.left = `${TIME_MARGIN.l + share * plotWidth(chart)}px`;
  }
}

const refresh = () => Promise.all([plan.plot(chosen), show(player.time)]);

function choose(row) {
  chosen = row.classList.contains("chosen") ? null : Number(row.dataset.person);
  for (const each of rows) each.classList.toggle("chosen", Number(each.dataset.person) === chosen);
  refresh();
}

for (const row of rows) {
  row.addEventListener("click", () => choose(row));
  row.addEventListener("keydown", (event) => event.key === "Enter" && choose(row));
}
for (const chart of timed) {
  chart.addEventListener("pointerdown", (event) => {
    const share = (event.clientX - chart.getBoundingClientRect().left - TIME_MARGIN.l) / plotWidth(chart);
    if (!event.target.closest(".legend")) player.seek(player.start + share * (player.end - player.start));
  });
}
document.querySelector(".switches").addEventListener("change", refresh);
addEventListener("resize", refresh);

await player.seek(Number(new URLSearchParams(location.hash.slice(1)).get("t")) || player.start);
await Promise.all([plan.plot(chosen), plotCounts(data), plotPresence(data), plotQuality(data)]);
document.body.dataset.ready = Math.round(performance.now());
