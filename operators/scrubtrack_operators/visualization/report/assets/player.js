// The time on show, and the controls that move it.

class Player {
  #playing = false;
  #frame;

  /** `onTime` is called whenever the time changes. */
  constructor({ start_s, end_s }, onTime) {
    Object.assign(this, { start: start_s, end: end_s, time: start_s, onTime });
    [this.button, this.slider, this.speed] = ["play", "scrub", "speed"].map((id) => document.getElementById(id));
    Object.assign(this.slider, { min: start_s, max: end_s, value: start_s });
    this.slider.addEventListener("input", () => this.seek(this.slider.valueAsNumber));
    this.button.addEventListener("click", () => (this.#playing ? this.#pause() : this.#play()));
  }

  seek(time) {
    this.time = this.slider.value = clamp(time, this.start, this.end - 0.001);
    document.getElementById("clock").value = `${clock(this.time)}.${Math.floor((10 * Math.abs(this.time)) % 10)}`;
    return this.onTime(this.time);
  }

  #play() {
    if (this.end - this.time < 0.01) this.seek(this.start);
    [this.#playing, this.button.textContent] = [true, "Pause"];
    let last;
    const advance = (now) => {
      const time = this.time + (Number(this.speed.value) * (now - (last ?? now))) / 1000;
      last = now;
      this.seek(time);
      if (time < this.end) this.#frame = requestAnimationFrame(advance);
      else this.#pause();
    };
    this.#frame = requestAnimationFrame(advance);
  }

  #pause() {
    [this.#playing, this.button.textContent] = [false, "Play"];
    cancelAnimationFrame(this.#frame);
  }
}
