// The cameras' pictures at the playhead. The server obscures them and draws the poses.

import { find, findAll, onClick } from "report/dom.js";

// A little larger than they are shown, which keeps the lines fine and the numbers legible.
const SHARPNESS = 1.3;
const MAX_SIZE_PX = 1920;

/** @param {import("report/state.js").State} state @param {(message: string) => void} complain */
export function startCameras(state, complain) {
  const grid = document.getElementById("pictures");
  if (!grid) return;
  let [isLoading, isStale] = [false, false];

  /** @param {HTMLElement} tile */
  async function load(tile) {
    const query = new URLSearchParams({
      camera: tile.dataset.camera ?? "",
      time_s: `${state.shown}`,
      size: `${Math.min(Math.round(SHARPNESS * Math.max(tile.clientWidth, tile.clientHeight)), MAX_SIZE_PX)}`,
    });
    const response = await fetch(`picture?${query}`);
    if (!response.ok) throw new Error((await response.json()).error);
    const image = find("img", HTMLImageElement, tile);
    URL.revokeObjectURL(image.src);
    image.src = URL.createObjectURL(await response.blob());
    tile.dataset.time = query.get("time_s") ?? "";
  }

  // One round at a time, always of the latest moment, so that a slow link skips and never lags.
  async function refresh() {
    isStale = true;
    if (isLoading) return;
    isLoading = true;
    while (isStale) {
      isStale = false;
      const shown = findAll("[data-camera]").filter((tile) => tile.clientWidth);
      await Promise.all(shown.map(load)).catch((error) => {
        for (const image of findAll("[data-camera] img")) image.removeAttribute("src");
        complain(`The pictures could not be loaded. ${error.message}`);
      });
    }
    isLoading = false;
  }

  onClick("[data-camera]", (tile) => {
    tile.setAttribute("aria-pressed", `${tile.getAttribute("aria-pressed") !== "true"}`);
    refresh();
  });
  find("#view-switch", HTMLElement).addEventListener("change", () => {
    const showsRoom = find("#show-room", HTMLInputElement).checked;
    for (const part of findAll("[data-view]"))
      part.hidden = (part.dataset.view === "room") !== showsRoom;
    refresh();
  });
  state.on(["time"], refresh);
}
