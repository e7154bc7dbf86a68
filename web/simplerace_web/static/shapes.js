// Serves every game that has no script of its own. Its frames bring a picture, as in shapes.py.
"use strict";

function gameOfShapes({ controls, ranges }) {
  function draw(context, { frame, colours }) {
    const { paint, circle, line, fit } = brushes(context);
    const [left, top, right, bottom] = frame().picture.bounds;
    const margin = 0.03 * Math.max(right - left, bottom - top);
    const scale = fit([[left - margin, top - margin], [right + margin, bottom + margin]]);
    const [red, blue] = colours.seats;
    const [green, grey] = colours.others;
    const named = { red, blue, green, grey, gold: colours.gold, ink: colours.ink, floor: colours.floor };
    for (const [kind, ...rest] of frame().picture.shapes) {
      const colour = named[rest.at(-1)] ?? rest.at(-1);
      if (kind === "circle") paint(colour, 1, 0, circle(rest, Math.abs(rest[2])));
      if (kind === "rect") paint(colour, 1, 0, () => context.rect(...rest.slice(0, 4)));
      if (kind === "line") paint(colour, 1, Math.max(rest[1], 1 / scale), line(...rest[0]));
      if (kind === "polygon") paint(colour, 1, 0, line(...rest[0]));
      if (kind === "text") {
        const [x, y, text, height] = rest;
        context.save();
        context.transform(height / 100, 0, 0, height / 100, x, y); // browsers enlarge tiny fonts
        Object.assign(context, { fillStyle: colour, font: "100px sans-serif", textAlign: "center", textBaseline: "middle" });
        context.fillText(text, 0, 0);
        context.restore();
      }
    }
  }

  /** What the held keys set is added up, so that opposite keys cancel. */
  function actionFor(keys) {
    const held = [...keys].map((key) => controls[key.replace("Arrow", "").toLowerCase()] ?? {});
    const sum = (name) => held.reduce((total, values) => total + (values[name] ?? 0), 0);
    return Object.fromEntries(ranges.map(([name, low, high]) => [name, Math.max(low, Math.min(high, sum(name)))]));
  }

  return { draw, actionFor, scores: (frame) => frame.picture.scores };
}
