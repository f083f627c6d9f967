// The controls that move the time: play, the slider, and addresses such as #t=90&person=3.

import { ARROWS, find, onClick } from "report/dom.js";
import { clock } from "report/numbers.js";

/** @param {import("report/state.js").State} state */
export function startPlayer(state) {
  const button = find("#play", HTMLButtonElement);
  const slider = find("#scrub", HTMLInputElement);
  const speed = find("#speed", HTMLSelectElement);
  const { start_s, end_s } = state.data;
  let request = 0;

  function pause() {
    cancelAnimationFrame(request);
    request = 0;
    button.textContent = "Play";
  }

  /** @param {number} [last] when the frame before was drawn. */
  function advance(last) {
    request = requestAnimationFrame((now) => {
      const time = state.time + (Number(speed.value) * (now - (last ?? now))) / 1000;
      state.seek(time);
      if (time < end_s) advance(now);
      else pause();
    });
  }

  /** @param {string} hash */
  function follow(hash) {
    const wanted = new URLSearchParams(hash.slice(1));
    if (wanted.has("person")) state.choose(Number(wanted.get("person")));
    const time = Number(wanted.get("t") || Number.NaN);
    return state.seek(Number.isFinite(time) ? time : state.time);
  }

  button.addEventListener("click", () => {
    if (request) return pause();
    if (end_s - state.time < 0.01) state.seek(start_s);
    button.textContent = "Pause";
    advance();
  });
  Object.assign(slider, { min: start_s, max: end_s });
  slider.addEventListener("input", () => state.seek(slider.valueAsNumber));
  slider.addEventListener("keydown", (event) => {
    const later = ARROWS[event.key]?.[0];
    if (!later) return;
    event.preventDefault();
    const { is_stills, watched } = state.data;
    const still = watched[watched.findIndex(([from]) => from === state.shown) + later];
    state.seek(is_stills && still ? still[0] : state.time + later * (event.shiftKey ? 0.1 : 1));
  });
  addEventListener("hashchange", () => follow(location.hash));
  // A link to where the address already points would change nothing by itself.
  onClick('a[href^="#t="]', (link, event) => {
    event.preventDefault();
    history.replaceState(null, "", link.getAttribute("href"));
    follow(location.hash);
    find("#plan", HTMLElement).scrollIntoView({ block: "nearest" });
  });
  state.on(["time"], () => {
    slider.valueAsNumber = state.time;
    slider.setAttribute("aria-valuetext", clock(state.shown));
    find("#clock", HTMLOutputElement).value = clock(state.shown, 1);
    const isWatched = state.data.watched.some(
      ([from, to]) => from <= state.shown && state.shown < to,
    );
    find("#blind", HTMLElement).hidden = isWatched;
  });
  return follow(location.hash);
}
