// Playing, pausing and stepping through a recorded trial.
"use strict";

class Controls {
  fields = $(".controls").elements;
  #askedStep = null; // it may lie between two frames

  /** The keys work while the focus is in `keysWithin`. */
  constructor(viewer, keysWithin = window) {
    this.viewer = viewer;
    this.notes = new Notes(this);
    const { fields } = this;
    const [toggle, back, forward] = [() => this.play(!viewer.playing), () => this.move(-1), () => this.move(1)];
    viewer.onDraw = () => {
      const { step } = viewer.at(Math.floor(viewer.position));
      fields.step.value = Math.floor(viewer.position);
      fields.moment.value = `Step ${step}`;
      this.notes.follow();
      if (viewer.position === viewer.end) this.play(false);
    };
    fields.play.onclick = toggle;
    fields.back.onclick = back;
    fields.forward.onclick = forward;
    fields.step.oninput = () => this.goTo(fields.step.valueAsNumber);
    fields.speed.onchange = () => (viewer.speed = Number(fields.speed.value));
    onKeys({ Space: toggle, ArrowLeft: back, ArrowRight: forward }, keysWithin);
  }

  show(animation) {
    this.viewer.load(animation);
    this.fields.step.max = this.viewer.end;
    this.play(true);
    this.notes.show(this.viewer.animation);
  }

  /** The steps that the frame stands for. A long trial has a frame only every few steps. */
  get steps() {
    if (this.#askedStep !== null) return { after: this.#askedStep - 1, last: this.#askedStep };
    const { position, animation: { stride } } = this.viewer;
    const last = Math.floor(position) * stride;
    return { after: last - stride, last };
  }

  play(playing) {
    const { viewer } = this;
    if (playing && viewer.position === viewer.end) viewer.position = 0;
    if (playing) this.#askedStep = null;
    viewer.playing = playing;
    this.fields.play.textContent = playing ? "Pause" : "Play";
  }

  goTo(frame) {
    this.play(false);
    this.#askedStep = null;
    this.viewer.redraw();
    this.viewer.position = Math.max(0, Math.min(frame, this.viewer.end));
  }

  goToStep(step) {
    this.goTo(Math.ceil(step / this.viewer.animation.stride) || 0);
    if (step <= this.steps.last && step > this.steps.after) this.#askedStep = step;
  }

  move(frames) {
    this.goTo(Math.floor(this.viewer.position) + frames);
  }
}
