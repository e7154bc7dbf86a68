// Draws circuit, and turns keys into its actions.
"use strict";

GAMES.circuit = (() => {
  const [VERGE, VIEW] = [6, 55]; // metres; the view reaches this far from its middle
  const SHIFT_UP_AT = [78, 124, 168, 214, 262];

  const ordinal = (place) => place + (["st", "nd", "rd"][place - 1] ?? "th");
  // A driver is sent only one car's sensors, and so gets the scores too.
  const metresOf = (frame) => frame.scores ?? frame.seats.map((s) => s.dist_raced);
  const colourOf = (colours, seat) => colours.seats[seat] ?? `hsl(${seat * 47} 60% 48%)`;

  /** A live driver has only its own sensors, which place other cars to within 10°. */
  function sensedCars(s) {
    return Array.from({ length: 36 }, (_, sector) => [s[`opponents_${sector}`], sector])
      .filter(([distance]) => distance < 200)
      .map(([distance, sector]) => reach(s, distance, 10 * sector - 175));
  }

  function reach({ x, y, heading }, distance, degreesRight) {
    const bearing = heading - (degreesRight * Math.PI) / 180;
    return [x + distance * Math.cos(bearing), y + distance * Math.sin(bearing)];
  }

  function draw(context, { frame, between, map, inspected, colours }) {
    const { paint, circle, line, box, fit } = brushes(context);
    const cars = frame().seats.map((s, seat) => {
      const next = frame(-1).seats[seat];
      return { ...s, x: s.x + (next.x - s.x) * between, y: s.y + (next.y - s.y) * between };
    });
    const own = inspected ?? cars.findIndex(Boolean);
    const followed = cars[own];
    const [x, y] = reach(followed, VIEW / 3, 0);
    const loop = () => (line(...map.sections.map(([x, y]) => [x, y]))(), context.closePath());
    context.lineJoin = "round";

    fit([[x - VIEW, y - VIEW], [x + VIEW, y + VIEW]], -1);
    paint(colours.ink, 0.55, map.width + 2 * VERGE + 1, loop);
    paint(colours.floor, 1, map.width + 2 * VERGE, loop);
    paint(colours.gold, 0.9, map.width + 0.8, loop, [4, 4]);
    paint(colours.grid, 1, map.width, loop);
    paint(colours.ink, 0.25, 0.3, loop, [3, 9]);
    const start = { x: map.sections[0][0], y: map.sections[0][1], heading: map.sections[0][2] };
    paint(colours.ink, 0.9, 1.2, line(...[-90, 90].map((side) => reach(start, map.width / 2, side))), [1, 1]);
    for (let ray = 0; inspected !== null && ray < 19 && followed.track_0 >= 0; ray++) {
      const end = reach(followed, followed[`track_${ray}`], 10 * ray - 90);
      paint(colourOf(colours, own), 0.5, 0.15, line([followed.x, followed.y], end));
    }
    if (cars.filter(Boolean).length === 1) {
      for (const point of sensedCars(followed)) paint(colours.seats[1 - own], 0.6, 0, circle(point, 1.6));
    }
    cars.forEach((car, seat) => {
      context.save();
      context.translate(car.x, car.y);
      context.rotate(car.heading);
      paint(colourOf(colours, seat), car.playing ? 1 : 0.5, 0, box(-2.26, -0.97, 4.52, 1.94, 0.5));
      paint("#fff", 0.85, 0, box(0.3, -0.7, 0.8, 1.4, 0.2));
      context.restore();
    });

    // The whole track, in the top left corner.
    context.save();
    const [xs, ys] = [0, 1].map((axis) => map.sections.map((section) => section[axis]));
    const [left, top] = [Math.min(...xs), Math.max(...ys)];
    const size = 4 * Math.max(Math.max(...xs) - left, top - Math.min(...ys));
    const scale = context.canvas.height / size;
    context.setTransform(scale, 0, 0, -scale, scale * (size / 30 - left), scale * (size / 30 + top));
    paint(colours.ink, 0.7, size / 200, loop);
    cars.forEach((car, seat) => paint(colourOf(colours, seat), 1, 0, circle([car.x, car.y], size / 100)));

    context.resetTransform();
    const em = context.canvas.height / 24;
    Object.assign(context, { font: `bold ${em}px system-ui`, textAlign: "right" });
    cars.forEach((car, seat) => {
      context.fillStyle = colourOf(colours, seat);
      const metres = metresOf(frame());
      const ahead = metres.filter((each) => each > metres[seat]).length;
      const place = metres.length > 1 ? `${ordinal(ahead + 1)} place, lap` : "Lap";
      context.fillText(`${place} ${car.laps + 1}`, context.canvas.width - em, 1.3 * em * (seat + 1));
    });
    context.restore();
  }

  function actionFor(keys, s) {
    const [up, down] = [keys.has("ArrowUp"), keys.has("ArrowDown")];
    const reversing = down ? s.speed_x < 1 : s.speed_x < -1;
    const gear = reversing ? -1 : 1 + SHIFT_UP_AT.filter((speed) => s.speed_x > speed).length;
    const steer = (keys.has("ArrowLeft") - keys.has("ArrowRight")) / (1 + (s.speed_x / 50) ** 2);
    const [accel, brake] = (reversing ? [down, up] : [up, down]).map(Number);
    return { accel, brake, gear, steer, clutch: 0, focus: 360, meta: 0 };
  }

  const scores = (frame) => metresOf(frame).map((each) => `${(Math.round(each) || 0).toLocaleString("en")} m`);

  return { draw, actionFor, scores };
})();
