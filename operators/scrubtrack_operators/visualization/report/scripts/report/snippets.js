// Edits as TOML, for a page that can't save. Each is a table of its own, so it is valid at the end
// of any file.

import { find } from "report/dom.js";

/** @param {number[] | null} numbers */
const list = (numbers) => `[${numbers?.join(", ")}]`;

/** JSON's escapes are TOML's. @param {string} name */
const key = (name) => (/^[\w-]+$/.test(name) ? name : JSON.stringify(name));

/** @param {PersonAt} person */
const fields = ({ time_s, at }) => [`time_s = ${time_s.toFixed(2)}`, `at = ${list(at)}`];

/** @param {Edit} edit */
function lines(edit) {
  if (edit.action === "draw") {
    const places = `[${edit.places.map(list).join(", ")}]`;
    const values = {
      zones: [`corners = ${places}`],
      doors: [`posts = ${places}`, `inside = ${list(edit.inside)}`],
      points: [`at = ${list([...edit.places[0], edit.height_m])}`],
    };
    return [`[${edit.table}.${key(edit.name)}]`, ...values[edit.table]];
  }
  if (edit.action === "merge") {
    const people = edit.people.map((person) => `{ ${fields(person).join(", ")} }`);
    return ["[[merge]]", `people = [${people.join(", ")}]`];
  }
  const role = edit.action === "role" ? [`role = ${JSON.stringify(edit.role)}`] : [];
  return [`[[${edit.action}]]`, ...fields(edit.person), ...role];
}

/** @returns {Submit} */
export function startSnippets() {
  const card = find("#snippet", HTMLElement);
  const text = find("pre", HTMLElement, card);
  find("[name=copy]", HTMLElement, card).addEventListener("click", () => {
    getSelection()?.selectAllChildren(text);
    navigator.clipboard?.writeText(text.textContent ?? "").catch(() => "It is selected, at least.");
  });
  find("[name=close]", HTMLElement, card).addEventListener("click", () => {
    card.hidden = true;
  });
  return (edit) => {
    const file = edit.action === "draw" ? "room's scrubtrack.toml" : "recording's corrections.toml";
    find(".hint", HTMLElement, card).textContent = `Add this at the end of the ${file}.`;
    // The file may not end in a line break.
    text.textContent = `\n${lines(edit).join("\n")}\n`;
    card.hidden = false;
    card.scrollIntoView({ block: "nearest" });
    return false;
  };
}
