// Shows an animation, which is described in viewer_frames.py. It knows no game: each adds itself to GAMES.
"use strict";

const GAMES = {};
const LIVE_FRAMES_KEPT = 200;
const LIGHT = { floor: "#f3f1ea", grid: "#e2dfd4", ink: "#171a20", gold: "#dd9a00", seats: ["#d2303a", "#1f62d6"], others: ["#17743f", "#8a8f99"] };
const DARK = { floor: "#202732", grid: "#2e3745", ink: "#e8ebf0", gold: "#f5b92e", seats: ["#ff6b70", "#62a5ff"], others: ["#5bd48c", "#7a8494"] };

/** What the games draw with. `paint` strokes a path, or fills it if the width is 0. */
function brushes(context) {
  return {
    paint(colour, alpha, width, path, dashes = []) {
      Object.assign(context, { fillStyle: colour, strokeStyle: colour, globalAlpha: alpha });
      context.lineWidth = width;
      context.setLineDash(dashes);
      context.beginPath();
      path();
      if (width) context.stroke();
      else context.fill();
    },
    circle: ([x, y], radius) => () => context.arc(x, y, radius, 0, 2 * Math.PI),
    line: (...points) => () => points.forEach((point) => context.lineTo(...point)),
    box: (...shape) => () => context.roundRect(...shape),
    /** Brings these points into view. `down` is -1 where y grows upward. Returns pixels a unit. */
    fit(points, down = 1) {
      if (context.shared) points = context.shared.points = [...context.shared.points, ...points]; // with another run
      const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
      const [left, right, low, high] = [xs, ys].flatMap((all) => [Math.min(...all), Math.max(...all)]);
      const { width, height } = context.canvas;
      const scale = Math.min(width / (right - left), height / (high - low));
      const shift = [width - scale * (left + right), height - down * scale * (low + high)];
      context.setTransform(scale, 0, 0, down * scale, shift[0] / 2, shift[1] / 2);
      return scale;
    },
  };
}

/** Draws the shapes of shapes.py in the context's coordinates. Text stays upright, however those are turned. */
function drawShapes(context, shapes, colours, alpha = 1) {
  const { paint, circle, line } = brushes(context);
  const view = context.getTransform();
  const scale = Math.hypot(view.a, view.b);
  const [red, blue] = colours.seats;
  const [green, grey] = colours.others;
  const named = { red, blue, green, grey, gold: colours.gold, ink: colours.ink, floor: colours.floor };
  for (const [kind, ...rest] of shapes) {
    const colour = named[rest.at(-1)] ?? rest.at(-1);
    if (kind === "circle") paint(colour, alpha, 0, circle(rest, Math.abs(rest[2])));
    if (kind === "rect") paint(colour, alpha, 0, () => context.rect(...rest.slice(0, 4)));
    if (kind === "line") paint(colour, alpha, Math.max(rest[1], 1 / scale), line(...rest[0]));
    if (kind === "polygon") paint(colour, alpha, 0, line(...rest[0]));
    if (kind === "text") {
      const [x, y, text, height] = rest;
      const [middle, size] = [view.transformPoint({ x, y }), (scale * height) / 100]; // browsers enlarge tiny fonts
      context.save();
      context.setTransform(size, 0, 0, size, middle.x, middle.y);
      Object.assign(context, { fillStyle: colour, globalAlpha: 1, font: "100px sans-serif", textAlign: "center", textBaseline: "middle" });
      context.fillText(text, 0, 0);
      context.restore();
    }
  }
}

/** A recorded trial's frames, in the form in which a live match sends them. */
function unpackFrames({ frames, stride, names, columns, actions }) {
  function rowsOf(base64, width) {
    const bytes = new DataView(Uint8Array.from(atob(base64), (each) => each.charCodeAt(0)).buffer);
    const value = (index) => Math.round(1000 * bytes.getFloat32(4 * index, true)) / 1000;
    const row = (_, at) => Array.from({ length: width }, (_, column) => value(at * width + column));
    return Array.from({ length: bytes.byteLength / 4 / width }, row);
  }
  const seen = rowsOf(frames.sensors, columns.length - actions.length);
  const chosen = rowsOf(frames.actions, actions.length);
  const rows = seen.map((row, at) => [...row, ...chosen[at]]);
  return Array.from({ length: rows.length / names.length }, (_, index) => ({
    step: Math.min(index * stride, frames.last_step),
    seats: rows.slice(index * names.length, (index + 1) * names.length),
    objects: frames.objects[index],
    picture: frames.pictures[index] && { ...frames.pictures[index], shapes: frames.pictures[index].shapes.map((at) => frames.shapes[at]) },
  }));
}

class Viewer {
  animation = null;
  position = 0; // in frames; between two, the game draws what lies between them
  speed = 1;
  playing = true;
  live = false;
  inspected = null; // a seat
  onDraw = () => {};
  drawOver = () => {}; // gets the context as the game's script left it, in the game's coordinates
  #last = 0;
  #drawn = "";
  #ending = null;
  #layer = null;

  constructor() {
    this.screen = $(".screen");
    this.canvas = $("canvas");
    this.chooser = $("select[name=car]");
    this.chooser?.addEventListener("change", () => this.inspect(this.chooser.value));
    requestAnimationFrame((now) => this.#tick(now));
  }

  load(animation) {
    this.animation = { stride: 1, ...animation, frames: animation.frames ? unpackFrames(animation) : [] };
    if (animation.other) this.animation.other = { ...animation.other, frames: unpackFrames(animation.other) };
    this.live = !animation.frames;
    this.position = 0;
    this.#drawn = "";
    this.#showEnding(null);
    $(".scoreboard").classList.toggle("solo", animation.names.length === 1);
    // A seat has its own colour, unless the animation lends it another's.
    this.animation.colours ??= [0, 1];
    this.screen.querySelectorAll(".side").forEach((side, seat) => {
      side.style.color = `var(--${["red", "blue"][this.animation.colours[seat]]})`;
    });
    if (this.chooser && this.chooser.dataset.names !== JSON.stringify(animation.names)) {
      this.chooser.dataset.names = JSON.stringify(animation.names);
      this.chooser.length = 1;
      animation.names.forEach((name, seat) => this.chooser.add(new Option(name, seat)));
      this.inspect(this.inspected);
    }
  }

  clear() {
    this.animation = null;
    this.#showEnding(null);
  }

  /** Takes a live match's next frame. */
  add(frame) {
    const { frames } = this.animation;
    if (frames.push(frame) > LIVE_FRAMES_KEPT) {
      frames.shift();
      this.position -= 1;
    }
  }

  /** Says how a live match ended, once its last frame is drawn. */
  finish(ending) {
    this.animation.ending = ending;
    this.redraw();
  }

  redraw() {
    this.#drawn = "";
  }

  #showEnding(ending) {
    if (ending === this.#ending) return;
    this.#ending = ending;
    this.say(ending?.headline ?? "");
    $(".ending").hidden = !ending;
    $(".ending h2").textContent = ending?.headline ?? "";
    $(".ending ul").replaceChildren(...(ending?.lines ?? []).map((line) => element("li", line)));
  }

  inspect(seat) {
    this.inspected = /^\d$/.test(seat) && seat < this.animation?.names.length ? Number(seat) : null;
    this.chooser.value = this.inspected ?? "";
  }

  say(text) {
    $(".notice").textContent = text;
  }

  get end() {
    return Math.max(this.animation.frames.length, this.animation.other?.frames.length ?? 0) - 1;
  }

  /** A frame's step, and for each seat that it has, the sensors and actions by name. A sensor keeps a shared name. */
  at(index, { frames } = this.animation) {
    const frame = frames[Math.max(0, Math.min(index, frames.length - 1))];
    const named = (row) => row && Object.fromEntries(this.animation.columns.map((n, i) => [n, row[i]]).reverse());
    return (frame.named ??= { ...frame, seats: frame.seats.map(named) });
  }

  #tick(now) {
    requestAnimationFrame((next) => this.#tick(next));
    const seconds = Math.min(now - this.#last, 100) / 1000;
    this.#last = now;
    if (!this.animation?.frames.length) return;
    if (this.playing) this.position += (seconds * this.animation.rate * this.speed) / this.animation.stride;
    // Live, we run a frame or two behind, so that there is always one to glide towards.
    this.position = Math.min(Math.max(this.position, this.live ? this.end - 2 : 0, 0), this.end);
    const { clientWidth, clientHeight } = this.canvas;
    const step = this.at(Math.floor(this.position)).step;
    const state = [this.position, step, this.inspected, clientWidth, clientHeight, isDark()].join();
    if (state !== this.#drawn && clientWidth) {
      this.#drawn = state;
      this.#draw(clientWidth, clientHeight);
      this.onDraw();
    }
  }

  #draw(width, height) {
    const { canvas, animation } = this;
    const pixels = [width, height].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== pixels[0] || canvas.height !== pixels[1]) {
      [canvas.width, canvas.height] = pixels;
    }
    const index = Math.floor(this.position);
    const game = GAMES[animation.game];
    const theme = isDark() ? DARK : LIGHT;
    const seats = animation.colours.map((colour) => theme.seats[colour]);
    if (animation.other) this.#drawBoth(theme, seats);
    else this.#drawRun(canvas, animation, { ...theme, seats });

    const frame = this.at(index);
    const scores = game.scores(frame);
    this.screen.dataset.step = frame.step;
    this.screen.querySelectorAll(".side").forEach((side, seat) => {
      $(".name", side).textContent = animation.names[seat] ?? "";
      $("b", side).textContent = scores[seat] ?? "";
    });
    const seconds = game.secondsLeft?.(frame) ?? (animation.rules.steps - frame.step) / animation.rate;
    $("time", this.screen).textContent = `${seconds.toFixed(1)} s left`;
    this.#showReadings((animation.frames[index] ?? animation.frames.at(-1)).seats[this.inspected]);
    this.#showEnding((index === this.end && animation.ending) || null);
  }

  #drawRun(canvas, run, colours, shared = null) {
    const [context, index] = [canvas.getContext("2d"), Math.floor(this.position)];
    context.resetTransform();
    context.clearRect(0, 0, canvas.width, canvas.height);
    context.shared = shared;
    GAMES[run.game].draw(context, {
      frame: (ago = 0) => this.at(index - ago, run),
      between: this.position - index,
      rules: run.rules,
      map: run.map,
      frames: run.frames,
      inspected: run === this.animation ? this.inspected : null,
      dark: isDark(),
      colours,
    });
    this.drawOver(context, run, colours);
  }

  /** Two runs of one trial, in a view that holds both. Where they agree, the two pictures blend into one. */
  #drawBoth(theme, seats) {
    const { canvas, animation } = this;
    const layer = Object.assign((this.#layer ??= document.createElement("canvas")), { width: canvas.width, height: canvas.height });
    const [shared, colours] = [{ points: [] }, { ...theme, gold: theme.others[0], seats: theme.others }];
    this.#drawRun(layer, animation.other, colours, shared); // only to learn what its view must hold
    this.#drawRun(canvas, animation, { ...theme, seats }, shared);
    this.#drawRun(layer, animation.other, colours, shared);
    const context = canvas.getContext("2d");
    context.resetTransform();
    Object.assign(context, { globalAlpha: 0.9, globalCompositeOperation: isDark() ? "lighten" : "darken" });
    context.drawImage(layer, 0, 0);
    context.globalCompositeOperation = "source-over";
    const scores = GAMES[animation.game].scores(this.at(Math.floor(this.position), animation.other));
    $(".other-run output").value = animation.other.names.map((name, seat) => `${name} ${scores[seat] ?? ""}`).join(", ");
  }

  #showReadings(row) {
    const readings = $(".readings");
    if (readings) readings.hidden = !row;
    for (const cell of row ? readings.querySelectorAll("[data-column]") : []) {
      const value = row[cell.dataset.column];
      cell.textContent = Number.isInteger(value) ? value : value.toFixed(3);
    }
  }
}

/** These keys do the same whichever control was clicked last, unless it is a search box. Enter still presses a button. */
function onKeys(actions, within = window) {
  within.onkeydown = within.onkeyup = (event) => {
    if (!actions[event.code] || event.altKey || event.ctrlKey || event.metaKey || event.target.type === "search") return;
    event.preventDefault();
    if (event.type === "keydown") actions[event.code]();
  };
}

/** Each row is a name and a figure. */
function fillTable(selector, rows) {
  const lines = rows.map(([name, figure]) => {
    const line = element("tr", "");
    line.append(element("th", name), element("td", figure));
    return line;
  });
  $(`${selector} tbody`).replaceChildren(...lines);
}

function openSocket(path, onMessage) {
  const socket = new WebSocket(location.origin.replace(/^http/, "ws") + url(path));
  socket.onmessage = (event) => onMessage(JSON.parse(event.data));
  return socket;
}
