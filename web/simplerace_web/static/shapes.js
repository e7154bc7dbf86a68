// Serves every game that has no script of its own. Its frames bring a picture, as in shapes.py.
"use strict";

function gameOfShapes({ controls, ranges }) {
  function draw(context, { frame, colours }) {
    const { fit } = brushes(context);
    const [left, top, right, bottom] = frame().picture.bounds;
    const margin = 0.03 * Math.max(right - left, bottom - top);
    fit([[left - margin, top - margin], [right + margin, bottom + margin]]);
    drawShapes(context, frame().picture.shapes, colours);
  }

  /** What the held keys set is added up, so that opposite keys cancel. */
  function actionFor(keys) {
    const held = [...keys].map((key) => controls[key.replace("Arrow", "").toLowerCase()] ?? {});
    const sum = (name) => held.reduce((total, values) => total + (values[name] ?? 0), 0);
    return Object.fromEntries(ranges.map(([name, low, high]) => [name, Math.max(low, Math.min(high, sum(name)))]));
  }

  return { draw, actionFor, scores: (frame) => frame.picture.scores };
}
