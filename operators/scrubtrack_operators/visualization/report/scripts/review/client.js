// Send edits to the server, and show the recording as each leaves it.

import { find } from "report/dom.js";
import { state } from "report/recording.js";

/** @typedef {{data: Recording, parts: Record<string, string>, message: string}} Answer */

const status = find("#status", HTMLOutputElement);
let isBusy = false;

/** @param {string} message @param {"busy" | "saved" | "fault"} kind */
export function say(message, kind = "fault") {
  status.value = message;
  status.className = kind;
}

/** Replace parts of the page, keeping the keyboard's place. @param {Answer["parts"]} parts */
function swap(parts) {
  for (const [name, html] of Object.entries(parts)) {
    const part = find(`[data-part="${name}"]`, HTMLElement);
    const hadFocus = part.contains(document.activeElement);
    part.innerHTML = html; // from the server's templates, which escape all text
    if (hadFocus) {
      part.tabIndex = -1;
      part.focus({ preventScroll: true });
    }
  }
}

/**
 * A second edit is not taken while one is under way, since it was made on what is about to change.
 * @param {object} edit
 * @returns whether it was saved.
 */
export async function send(edit) {
  if (isBusy) return false;
  isBusy = true;
  say("Saving…", "busy");
  try {
    const panel = find("#panel", HTMLElement);
    const scope = find("#scope", HTMLSelectElement).value;
    const response = await fetch("edits", {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ result: panel.dataset.result, scope, edit }),
    });
    if (!response.ok) {
      say(`Not saved. ${(await response.json()).error}`);
      return false;
    }
    /** @type {Answer} */
    const answer = await response.json();
    swap(answer.parts);
    await state.replace(answer.data);
    say(answer.message, "saved");
    return true;
  } catch {
    say("The server has stopped or failed. See what `scrubtrack review` printed, and reload.");
    return false;
  } finally {
    isBusy = false;
  }
}
