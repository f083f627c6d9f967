// A recording's page: its views, tied to one time and one chosen person.

import { find } from "report/dom.js";
import { relayout } from "report/figure.js";
import { startPersonForm } from "report/person_form.js";
import { FloorPlan } from "report/plan.js";
import { startPlayer } from "report/player.js";
import { RoomView } from "report/room.js";
import { ShapeForm } from "report/shape_form.js";
import { State } from "report/state.js";
import { startTables } from "report/tables.js";
import { Timeline } from "report/timeline.js";

export const state = new State(JSON.parse(find("#data", HTMLElement).textContent ?? ""));

/** @param {Submit} submit takes the user's edits. */
export async function startRecording(submit) {
  startTables();
  new RoomView(state);
  new Timeline(state);
  new ShapeForm(state, new FloorPlan(state), submit);
  startPersonForm(state, submit);
  relayout();
  await startPlayer(state);
  document.body.dataset.ready = `${Math.round(performance.now())}`;
}
