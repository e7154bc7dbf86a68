// A trial's notes: shapes on the field, lines of text in a list, and plots along the slider.
"use strict";

const LINES_A_PAGE = 200;
const MOST_CURVES = 6;
const CURVE_COLUMNS = 500;

/** How many of these items, which are in the order of their steps, belong to this step or an earlier one. */
function countUpTo(items, step) {
  let [low, high] = [0, items.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (items[middle].step <= step) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Each seat that has notes, in either run, with its notes sorted by kind. */
function authorsOf(animation) {
  const runs = animation.other ? [animation, animation.other] : [animation];
  const authors = runs.flatMap((run, number) => (run.notes ?? []).flatMap((notes, seat) => {
    if (!notes.length) return [];
    const name = animation.labels ? `${run.names[seat]} in ${animation.labels[number]}` : run.names[seat];
    const colour = `var(--${(number ? ["green"] : ["red", "blue"])[seat] ?? "soft"})`;
    const author = { run, seat, name, colour, lines: [], shapes: [], plots: [] };
    for (const [step, kind, ...values] of notes.toSorted((a, b) => a[0] - b[0])) {
      if (kind === "note") author.lines.push({ step, author, text: String(values[0]) });
      else if (kind === "plot") author.plots.push({ step, author, name: String(values[0]), value: Number(values[1]) });
      else author.shapes.push({ step, shape: [kind, ...values] });
    }
    return [author];
  }));
  if (authors.length === 1 && !animation.other) authors[0].name = "";
  return authors;
}

function inColourOf(author, tag, text) {
  const made = element(tag, text);
  made.style.color = author.colour;
  return made;
}

class Notes {
  #controls;
  #authors = [];
  #steps = { after: -1, last: 0 };
  #switch = $("[name=drawings]");
  #lines;
  #curves = new Curves();

  constructor(controls) {
    const [{ viewer }, search] = [controls, $("#notes input")];
    this.#controls = controls;
    this.#lines = new Lines(controls);
    viewer.drawOver = (context, run, colours) => this.#switch.checked && this.#draw(context, run, colours);
    this.#switch.onchange = () => viewer.redraw();
    search.oninput = () => this.#find();
  }

  /** It needs only the animation's `notes` and `names`, as a bot may fail before there are frames. */
  show(animation) {
    this.#authors = authorsOf(animation);
    this.#switch.parentNode.hidden = !this.#authors.some(({ shapes }) => shapes.length);
    this.#lines.load(this.#authors.flatMap(({ lines }) => lines));
    this.#curves.load(this.#authors.flatMap(({ plots }) => plots), this.#controls.viewer);
    $("#notes").hidden = !this.#authors.some(({ lines }) => lines.length) && !this.#curves.areTooMany;
    this.#steps = { after: -1, last: 0 };
    this.#find();
  }

  /** Moves the list and the curves to the frame that is shown. */
  follow() {
    const steps = this.#controls.steps;
    if (steps.last === this.#steps.last && steps.after === this.#steps.after) return;
    this.#steps = steps;
    this.#lines.follow(steps);
    this.#curves.follow(steps.last);
  }

  #find() {
    const words = $("#notes").hidden ? "" : $("#notes input").value.toLowerCase();
    this.#lines.find(words, this.#steps);
    this.#curves.choose(words);
    this.#curves.follow(this.#steps.last);
  }

  /** Of the steps that a frame stands for, draws the last that has shapes. */
  #draw(context, run, colours) {
    const { after, last } = this.#controls.steps;
    for (const { shapes, seat } of this.#authors.filter((author) => author.run === run)) {
      const end = countUpTo(shapes, last);
      if (!end || shapes[end - 1].step <= after) continue;
      const own = shapes.slice(countUpTo(shapes, shapes[end - 1].step - 1), end).map(({ shape }) => shape);
      const isOtherRun = run !== this.#controls.viewer.animation;
      const coloured = isOtherRun ? own.map((shape) => shape.with(-1, seat ? "grey" : "green")) : own;
      context.save();
      GAMES[run.game].turnTo?.(context, seat);
      drawShapes(context, coloured, colours, 0.75); // so that what they mark shows through
      context.restore();
    }
  }
}

/** The list of text. It holds a page at a time, since a trial can have 100,000 lines. */
class Lines {
  #list = $("#notes ol");
  #all = [];
  #found = [];
  #start = 0;
  #steps;
  #isPointedAt = false;
  #viewer;

  constructor(controls) {
    const panel = $("#notes .lines");
    this.#viewer = controls.viewer;
    // A click is lost if its row moves between the press and the release.
    panel.onpointerenter = () => (this.#isPointedAt = true);
    panel.onpointerleave = () => (this.#isPointedAt = false);
    panel.onpointerdown = panel.onkeydown = ({ type, key }) => {
      if (this.#viewer.animation && (type === "pointerdown" || key === "Tab")) controls.play(false);
    };
    this.#list.onclick = ({ target }) => {
      const row = target.closest("li");
      if (row && this.#viewer.animation) controls.goToStep(Number(row.dataset.step));
    };
    $("#notes [name=earlier]").onclick = () => this.#turnPage(-1);
    $("#notes [name=later]").onclick = () => this.#turnPage(1);
  }

  load(lines) {
    this.#all = lines.sort((a, b) => a.step - b.step);
  }

  find(words, steps) {
    this.#found = this.#all.filter(({ text }) => text.toLowerCase().includes(words));
    this.#steps = steps;
    this.#showPage(0);
    this.#list.scrollTop = 0;
    if (!words) this.follow(steps);
  }

  /** Marks the lines of these steps, and brings them, or else the line before them, into view. */
  follow(steps) {
    this.#steps = steps;
    this.#mark();
    if (!this.#found.length || (this.#isPointedAt && this.#viewer.playing)) return;
    const [list, count] = [this.#list, (step) => countUpTo(this.#found, step)];
    const [first, end] = [count(steps.after), count(steps.last)];
    const at = Math.max(0, Math.min(first, end - 1));
    if (this.#isPointedAt && $("[aria-current]:hover", list)) return; // it was just clicked
    if (!list.children[at - this.#start]) this.#showPage(at - LINES_A_PAGE / 4);
    const { offsetTop, offsetHeight } = list.children[at - this.#start];
    const isInView = offsetTop >= list.scrollTop && offsetTop + offsetHeight <= list.scrollTop + list.clientHeight;
    if (!isInView) list.scrollTop = offsetTop - list.clientHeight / 3;
  }

  #turnPage(direction) {
    this.#showPage(this.#start + direction * LINES_A_PAGE);
    this.#list.scrollTop = direction > 0 ? 0 : this.#list.scrollHeight;
  }

  #showPage(start) {
    this.#start = Math.max(0, start);
    const lines = this.#found.slice(this.#start, this.#start + LINES_A_PAGE);
    this.#list.replaceChildren(...lines.map(({ step, author, text }) => {
      const [row, said] = [element("li", ""), element("samp", text)];
      row.dataset.step = step;
      if (author.name) said.prepend(inColourOf(author, "b", `${author.name}: `));
      row.append(element("button", `Step ${step}`, "link"), said);
      return row;
    }));
    const [end, total] = [this.#start + lines.length, this.#found.length];
    const [from, to, all] = [this.#start + 1, end, total].map((each) => each.toLocaleString("en"));
    $("#notes .pages").hidden = total > 0 && total === lines.length;
    $("#notes .pages span").textContent = total ? `${from} to ${to} of ${all}` : "No line was found.";
    $("#notes [name=earlier]").disabled = this.#start === 0;
    $("#notes [name=later]").disabled = end === total;
    this.#mark();
  }

  #mark() {
    const { after, last } = this.#steps;
    for (const row of this.#list.children) {
      const step = Number(row.dataset.step);
      const current = step > after && step <= last ? "true" : null;
      if (row.ariaCurrent !== current) row.ariaCurrent = current;
    }
  }
}

/** A strip for each name that is plotted. Bots that plot the same name share its strip and its scale. */
class Curves {
  #box = $(".curves");
  #byName = new Map();
  #values = []; // each has the points of one curve, and the element that shows its value
  #lastStep = 1;

  load(plots, { animation }) {
    this.#byName = Map.groupBy(animation ? plots : [], ({ name }) => name);
    const frames = Math.max(animation?.frames.length ?? 0, animation?.other?.frames.length ?? 0);
    this.#lastStep = Math.max(1, (frames - 1) * (animation?.stride ?? 1));
  }

  get areTooMany() {
    return this.#byName.size > MOST_CURVES;
  }

  /** Shows the first curves. If there are too many, those whose names hold these words come first. */
  choose(words) {
    const all = [...this.#byName.keys()];
    const wanted = this.areTooMany ? all.filter((name) => name.toLowerCase().includes(words)) : [];
    const names = [...new Set([...wanted, ...all])].slice(0, MOST_CURVES);
    this.#values = [];
    $("ul", this.#box).replaceChildren(...names.map((name) => this.#strip(name)));
    $("p", this.#box).textContent = this.areTooMany ? `These are ${MOST_CURVES} of ${all.length} curves. Search the notes for another's name.` : "";
    this.#box.hidden = !names.length;
    $(".screen").style.setProperty("--curves", names.length);
  }

  follow(step) {
    $("i", this.#box).style.left = `${(100 * step) / this.#lastStep}%`;
    for (const { points, shown } of this.#values) {
      const value = points[countUpTo(points, step) - 1]?.value;
      shown.textContent = value === undefined ? "none" : Number.isInteger(value) ? value : Number(value.toPrecision(5));
    }
  }

  #strip(name) {
    const [strip, all] = [$("template", this.#box).content.firstElementChild.cloneNode(true), this.#byName.get(name)];
    const [low, high] = [Math.min, Math.max].map((pick) => all.reduce((best, { value }) => pick(best, value), all[0].value));
    const blank = $("svg", strip).removeChild($("path", strip));
    $("span", strip).textContent = name;
    strip.title = `${name}, from ${low} to ${high}`;
    for (const [author, points] of Map.groupBy(all, ({ author }) => author)) {
      const [path, shown] = [blank.cloneNode(), inColourOf(author, "b", "")];
      path.setAttribute("d", this.#path(points, low, high));
      path.style.color = author.colour;
      shown.title = author.name;
      $("svg", strip).append(path);
      $("div", strip).append(shown);
      this.#values.push({ points, shown });
    }
    return strip;
  }

  /** Each column keeps its lowest and highest point, so that a long curve is quick to draw and loses no spike. */
  #path(points, low, high) {
    const y = (value) => (high > low ? (high / 2 - value / 2) / (high / 2 - low / 2) : 0.5); // halved, or it may overflow
    const columns = Map.groupBy(points, ({ step }) => Math.floor((CURVE_COLUMNS * step) / this.#lastStep));
    const kept = [...columns.values()].flatMap((column) => {
      const sorted = column.toSorted((a, b) => a.value - b.value);
      return [sorted[0], sorted.at(-1)].sort((a, b) => a.step - b.step);
    });
    return `M${kept.map(({ step, value }) => `${(step / this.#lastStep).toFixed(4)} ${y(value).toFixed(3)}`).join("L")}`;
  }
}
