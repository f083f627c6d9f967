// What can be done about the chosen person, and their rows in the tables.

import { find, findAll, onClick } from "report/dom.js";
import { hundredths, toCentimetre } from "report/numbers.js";
import { arrangeTables } from "report/tables.js";

/** Whether two people are ever in the room together for long. @param {Person} first @param {Person} second */
const meet = (first, second) =>
  first.present.some(([from, to]) =>
    second.present.some(([start, end]) => Math.min(to, end) - Math.max(from, start) > 2),
  );

/** @param {import("report/state.js").State} state @param {Submit} submit */
export function startPersonForm(state, submit) {
  const form = find("#person", HTMLFormElement);
  const role = find("[name=role]", HTMLInputElement, form);
  const other = find("[name=other]", HTMLSelectElement, form);
  const button = (name = "") => find(`[name=${name}]`, HTMLButtonElement, form);
  const pose = () => state.poses.find((each) => each.person === state.chosen);

  function show() {
    const { chosen, data } = state;
    for (const row of findAll("tr[data-person]")) {
      const number = Number(row.dataset.person);
      const isListed = row.closest("#people") !== null;
      row.classList.toggle("filtered", !isListed && state.isMuted(number));
      row
        .querySelector("[data-choose]")
        ?.setAttribute("aria-pressed", `${number === chosen?.number}`);
    }
    arrangeTables();
    form.hidden = !chosen;
    if (!chosen) return;
    find("h3 span", HTMLElement, form).textContent = `Person ${chosen.number}`;
    find(".swatch", HTMLElement, form).style.background = chosen.colour;
    role.value = chosen.role ?? "";
    const roles = new Set(["patient", ...data.people.flatMap((person) => person.role ?? [])]);
    find("datalist", HTMLElement, form).replaceChildren(
      ...[...roles].map((each) => new Option(each)),
    );
    const others = data.people.filter((person) => person !== chosen && !meet(person, chosen));
    other.replaceChildren(...others.map((person) => new Option(person.label, `${person.number}`)));
    if (!others.length) other.append(new Option("all others were here too"));
    other.disabled = button("merge").disabled = !others.length;
    button("split").disabled = !pose();
  }

  state.on(["data", "choice"], show);
  state.on(["time"], () => {
    button("split").disabled = !pose();
  });
  onClick("[data-choose]", ({ dataset }) => state.toggle(Number(dataset.choose)));
  button("close").addEventListener("click", () => state.choose(undefined));
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const [action, person, now] = [
      event.submitter?.getAttribute("name"),
      state.chosen?.alone,
      pose(),
    ];
    const twin = state.data.people.find((each) => `${each.number}` === other.value);
    if (!person) return;
    if (action === "give") submit({ action: "role", person, role: role.value.trim() });
    if (action === "drop") submit({ action, person });
    if (action === "merge" && twin) submit({ action, people: [person, twin.alone] });
    if (action === "split" && now) {
      submit({ action, person: { time_s: hundredths(state.shown), at: toCentimetre(now.place) } });
    }
  });
}
