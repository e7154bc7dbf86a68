// Draws hockey, and turns keys into its actions.
"use strict";

GAMES.hockey = (() => {
  const [HALF_WIDTH, HALF_LENGTH, RADIUS, DEPTH, FORCE] = [0.5, 0.75, 0.025, 0.05, 0.2];
  const TRAIL = 120;

  /** As the first seat that the frame has sees it: a person always plays upward. */
  function world({ seats }) {
    const own = seats.findIndex(Boolean);
    const s = seats[own];
    const players = [];
    for (const [seat, of] of s.opponent_present ? [[own, ""], [1 - own, "opponent_"]] : [[own, ""]]) {
      players[seat] = ["left", "right"].map((skate) => [s[`${of}${skate}_x`], s[`${of}${skate}_y`]]);
    }
    return { own, players, puck: [s.puck_x, s.puck_y], score: s.score };
  }

  function draw(context, { frame, rules, inspected, colours }) {
    const { paint, circle, line, box, fit } = brushes(context);
    const { own, players, puck, score } = world(frame());
    fit([[-0.55, -0.83], [0.55, 0.83]], -1);
    const rink = box(-HALF_WIDTH, -HALF_LENGTH, 2 * HALF_WIDTH, 2 * HALF_LENGTH, 0.004);
    paint(colours.floor, 1, 0, rink);
    for (const y of [-0.25, 0.25]) paint(colours.grid, 1, 0.006, line([-HALF_WIDTH, y], [HALF_WIDTH, y]));
    paint(colours.grid, 1, 0.006, circle([0, 0], 0.12));
    paint(colours.ink, 0.5, 0.006, rink);
    for (const [seat, end] of [[own, -1], [1 - own, 1]]) {
      const mouth = box(-rules.goal_width / 2, end * (HALF_LENGTH - 0.004), rules.goal_width, end * 0.06, 0.004);
      paint(colours.floor, 1, 0, mouth);
      paint(colours.seats[seat], score === end ? 1 : 0.4, 0, mouth);
    }
    const trail = Array.from({ length: TRAIL / 4 }, (_, ago) => world(frame(4 * ago)).puck);
    trail.forEach((point, ago) => paint(colours.gold, 1 - ago / trail.length, 0, circle(point, 0.004)));
    players.forEach((skates, seat) => {
      paint(colours.seats[seat], 1, DEPTH, line(...skates));
      const s = seat === inspected && frame().seats[seat];
      ["left", "right"].forEach((skate, at) => {
        const [[x, y], size] = [skates[at], seat === own ? 1 : -1];
        paint(colours.floor, 1, 0, circle([x, y], 0.006));
        if (!s) return;
        const push = [x + size * s[`${skate}_force_x`], y + size * s[`${skate}_force_y`]];
        paint(colours.ink, 0.8, 0.005, line([x, y], push));
      });
    });
    paint(colours.ink, 1, 0, circle(puck, RADIUS));
  }

  /** The keys push both skates, and what force is left turns the blade. */
  function actionFor(keys, s) {
    const x = 0.13 * (keys.has("ArrowRight") - keys.has("ArrowLeft"));
    const y = 0.13 * (keys.has("ArrowUp") - keys.has("ArrowDown"));
    const [dx, dy] = [s.right_x - s.left_x, s.right_y - s.left_y];
    const spin = (dx * (s.right_vy - s.left_vy) - dy * (s.right_vx - s.left_vx)) / 0.15 ** 2;
    const off = Math.atan2(s.puck_x, HALF_LENGTH - s.puck_y) - Math.atan2(dy, dx);
    const twist = Math.max(-0.06, Math.min(0.06, 0.1 * Math.atan(Math.tan(off)) - 0.04 * spin)) / 0.15;
    const within = (force) => Math.max(-FORCE, Math.min(FORCE, force));
    return {
      left_force_x: within(x + twist * dy),
      left_force_y: within(y - twist * dx),
      right_force_x: within(x - twist * dy),
      right_force_y: within(y + twist * dx),
    };
  }

  function scores(frame) {
    const { own, players, score } = world(frame);
    return players.map((_, seat) => (players.length > 1 ? Number(score === (seat === own ? 1 : -1)) : score));
  }

  /** Each player senses the rink from its own end. */
  const turnTo = (context, seat) => context.rotate(seat * Math.PI);

  return { draw, scores, actionFor, turnTo };
})();
