// Playing, pausing and stepping through a recorded trial.
"use strict";

class Controls {
  fields = $(".controls").elements;
  onStep = () => {};

  /** The keys work while the focus is in `keysWithin`. */
  constructor(viewer, keysWithin = window) {
    this.viewer = viewer;
    const { fields } = this;
    const [toggle, back, forward] = [() => this.play(!viewer.playing), () => this.move(-1), () => this.move(1)];
    viewer.onDraw = () => {
      const { step } = viewer.at(Math.floor(viewer.position));
      fields.step.value = Math.floor(viewer.position);
      fields.moment.value = `Step ${step}`;
      if (viewer.position === viewer.end) this.play(false);
      this.onStep(step);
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
  }

  play(playing) {
    const { viewer } = this;
    if (playing && viewer.position === viewer.end) viewer.position = 0;
    viewer.playing = playing;
    this.fields.play.textContent = playing ? "Pause" : "Play";
  }

  goTo(frame) {
    this.play(false);
    this.viewer.position = Math.max(0, Math.min(frame, this.viewer.end));
  }

  goToStep(step) {
    this.goTo(Math.ceil(step / this.viewer.animation.stride) || 0);
  }

  move(frames) {
    this.goTo(Math.floor(this.viewer.position) + frames);
  }
}
