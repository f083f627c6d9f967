// What all views share: the recording, the time on show and the chosen person.

import { personOf, posesAt } from "report/motion.js";
import { clamp } from "report/numbers.js";

/** @typedef {"data" | "choice" | "time"} Change */

export class State {
  /** Everybody at the time that is `shown`. @type {Pose[]} */
  poses = [];
  /** @type {Person | undefined} */
  chosen;
  #changes = new EventTarget();

  /** @param {Recording} data */
  constructor(data) {
    this.data = data;
    this.time = data.start_s;
  }

  /** The time of what is on show. Between stills, that is the latest one's. */
  get shown() {
    const { is_stills, watched } = this.data;
    const latest = is_stills ? watched.findLast(([from]) => from <= this.time) : undefined;
    return latest ? latest[0] : this.time;
  }

  /** @param {Change[]} changes @param {() => unknown} listener */
  on(changes, listener) {
    for (const change of changes) this.#changes.addEventListener(change, listener);
  }

  /** @param {number} time */
  async seek(time) {
    const { data } = this;
    const wanted = clamp(time, data.start_s, data.end_s - 0.001);
    this.time = wanted;
    const poses = await posesAt(data, this.shown);
    if (wanted !== this.time || data !== this.data) return;
    this.poses = poses;
    this.#announce("time");
  }

  /** @param {number | undefined} number */
  choose(number) {
    this.chosen = this.data.people.find((person) => person.number === number);
    this.#announce("choice");
  }

  /** Choose somebody, or nobody if they are chosen already. @param {number | undefined} number */
  toggle(number) {
    this.choose(number === this.chosen?.number ? undefined : number);
  }

  /** Show the recording as an edit has left it. @param {Recording} data */
  replace(data) {
    // The choice goes by track, since an edit can renumber people.
    const [track, start_s] = this.data.pieces.find((each) => each[3] === this.chosen?.number) ?? [];
    this.data = data;
    this.chosen = track === undefined ? undefined : personOf(data, track, start_s ?? -Infinity);
    this.#announce("data");
    return this.seek(this.time);
  }

  /** Whether somebody else is chosen. @param {number} number */
  isMuted(number) {
    return this.chosen !== undefined && this.chosen.number !== number;
  }

  /** @param {Change} change */
  #announce(change) {
    this.#changes.dispatchEvent(new Event(change));
  }
}
