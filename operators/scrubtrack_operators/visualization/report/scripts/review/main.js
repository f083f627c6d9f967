// A recording's page under `scrubtrack review`, which saves each edit.

import { find, onClick } from "report/dom.js";
import { clock } from "report/numbers.js";
import { startRecording, state } from "report/recording.js";
import { startCameras } from "review/cameras.js";
import { say, send } from "review/client.js";

const phaseForm = find("#phase", HTMLFormElement);
const phaseField = (name = "") => find(`[name=${name}]`, HTMLInputElement, phaseForm);
/** The phase that the form adjusts, if it does not add one. @type {object | null} */
let replaces = null;

onClick("[data-edit]", ({ dataset }) => send(JSON.parse(dataset.edit ?? "")));
// That section says which recordings a drawing is saved for.
onClick("[data-draw]", () => find("details:has(#scope)", HTMLElement).setAttribute("open", ""));
onClick("[data-now]", ({ dataset }) => {
  phaseField(dataset.now).value = clock(state.time, 1);
});
onClick("[data-phase]", ({ dataset }) => {
  const phase = JSON.parse(dataset.phase ?? "");
  phaseField("phase").value = phase.phase;
  phaseField("start").value = clock(phase.start_s, 3).replace(/\.?0+$/, "");
  phaseField("end").value = clock(phase.end_s, 3).replace(/\.?0+$/, "");
  replaces = phase;
  find("[type=submit]", HTMLElement, phaseForm).textContent = "Change";
  phaseField("phase").focus();
});
phaseForm.addEventListener("reset", () => {
  replaces = null;
  find("[type=submit]", HTMLElement, phaseForm).textContent = "Add";
});
phaseForm.addEventListener("submit", async (event) => {
  event.preventDefault();
  const typed = Object.fromEntries(new FormData(phaseForm));
  if (!(await send({ action: "phase", ...typed, replaces }))) return;
  phaseForm.reset();
  phaseField("start").value = `${typed.end}`; // the next phase usually begins there
});
onClick("[data-include]", ({ dataset }) => {
  const reason = find("#reason", HTMLInputElement).value;
  send({ action: "decide", include: JSON.parse(dataset.include ?? ""), reason });
});
addEventListener("keydown", (event) => {
  const isTyping = event.target instanceof HTMLInputElement && event.target.type === "text";
  if (isTyping || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
  event.preventDefault();
  find(event.shiftKey ? "#redo" : "#undo", HTMLElement).click();
});

startCameras(state, say);
await startRecording(send);
