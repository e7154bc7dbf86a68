// Draws simplerace, and turns keys into its actions.
"use strict";

GAMES.simplerace = (() => {
  const SIDE = 400;
  const BEYOND = 80; // how far outside the square the view follows a car
  const TRAIL = 45;
  const FLASH = 10; // frames for which a collision or a taken waypoint shows

  /** Any one seat's sensors hold both cars. */
  function world({ seats }) {
    const own = seats.findIndex(Boolean);
    const s = seats[own];
    const cars = [];
    for (const [seat, of] of s.opponent_present ? [[own, ""], [1 - own, "opponent_"]] : [[own, ""]]) {
      const [x, y, heading, score, passed] = ["x", "y", "heading", "score", "passed"].map(
        (name) => s[of + name],
      );
      cars[seat] = { x, y, heading, score, passed };
    }
    const points = [[s.waypoint_x, s.waypoint_y], [s.next_waypoint_x, s.next_waypoint_y]];
    return { cars, points, collided: s.collided };
  }

  function glide(from, to, part) {
    const turn = Math.atan2(Math.sin(to.heading - from.heading), Math.cos(to.heading - from.heading));
    const [x, y] = [from.x + (to.x - from.x) * part, from.y + (to.y - from.y) * part];
    return { x, y, heading: from.heading + turn * part };
  }

  function draw(context, { frame, between, rules, inspected, dark, colours }) {
    const { paint, circle, line, box, fit } = brushes(context);
    const past = Array.from({ length: TRAIL }, (_, ago) => world(frame(ago)));
    const [now, next] = [past[0], world(frame(-1))];
    const cars = now.cars.map((car, seat) => glide(car, next.cars[seat], between));
    // A car that is far outside is shown at the edge, so that the square stays large.
    const near = (value) => Math.max(-BEYOND, Math.min(value, SIDE + BEYOND));
    const shown = cars.map(({ x, y }) => ({ x: near(x), y: near(y) }));
    fit([[-12, -12], [SIDE + 12, SIDE + 12], ...shown.flatMap(({ x, y }) => [[x - 30, y - 30], [x + 30, y + 30]])]);

    paint(colours.floor, 1, 0, box(0, 0, SIDE, SIDE, 6));
    for (let at = 50; at < SIDE; at += 50) {
      paint(colours.grid, 1, 0.6, line([at, 0], [at, SIDE]));
      paint(colours.grid, 1, 0.6, line([0, at], [SIDE, at]));
    }
    const radius = rules.waypoint_radius;
    paint(colours.gold, 0.35, 0.8, line(...now.points), [1, 4]);
    paint(colours.gold, 0.8, 1.2, circle(now.points[1], radius), [4, 4]);
    paint(colours.gold, 0.3, 0, circle(now.points[0], radius));
    paint(colours.gold, 1, 2, circle(now.points[0], radius));
    paint(colours.gold, 1, 0, circle(now.points[0], 3));

    cars.forEach((car, seat) => {
      const trail = [car, ...past.map((then) => then.cars[seat])].map(({ x, y }) => [x, y]);
      for (let ago = 0; ago < TRAIL; ago++) {
        paint(colours.seats[seat], 0.6 * (1 - ago / TRAIL), 2.5, line(trail[ago], trail[ago + 1]));
      }
    });
    past.slice(0, FLASH).forEach((then, ago) => {
      const age = (ago + between) / FLASH;
      then.cars.forEach((car, seat) => {
        const taken = past[ago + 1].points[0];
        if (car.passed) paint(colours.seats[seat], 1 - age, 3, circle(taken, radius * (1 + age)));
      });
      if (then.collided) {
        const [red, blue] = then.cars;
        const middle = [(red.x + blue.x) / 2, (red.y + blue.y) / 2];
        paint(dark ? "#fff" : "#171a20", 1 - age, 7, circle(middle, 10 + 18 * age), [1.5, 6]);
      }
    });
    cars.forEach((car, seat) => {
      if (seat === inspected) {
        const s = frame().seats[seat];
        const from = [car.x, car.y];
        paint(colours.seats[seat], 0.8, 0.8, line(from, now.points[0]), [3, 3]);
        paint(colours.seats[seat], 1, 1.5, line(from, [car.x + 8 * s.vx, car.y + 8 * s.vy]));
      }
      context.save();
      const { x, y } = shown[seat];
      if (x !== car.x || y !== car.y) {
        paint(colours.seats[seat], 1, 2, circle([x, y], 18), [4, 4]);
        paint(colours.seats[seat], 0.6, 2, line([x, y], [car.x, car.y]), [4, 4]);
      }
      context.translate(x, y);
      context.rotate(car.heading);
      for (const x of [-8, 3.5]) paint(dark ? "#0b0d11" : "#171a20", 1, 0, box(x, -6, 4.5, 12, 1));
      paint(colours.seats[seat], 1, 0, box(-10, -5, 20, 10, [2, 4.5, 4.5, 2]));
      paint("#fff", 0.85, 0, box(1.5, -3.5, 3.5, 7, [0.5, 2, 2, 0.5]));
      context.restore();
    });
  }

  return {
    draw,
    scores: (frame) => world(frame).cars.map((car) => car.score),
    actionFor: (keys) => ({
      motor: keys.has("ArrowUp") - keys.has("ArrowDown"),
      steer: keys.has("ArrowRight") - keys.has("ArrowLeft"),
    }),
  };
})();
