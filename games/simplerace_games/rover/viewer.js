// Draws what the rover has seen, and turns keys into its actions.
"use strict";

GAMES.rover = (() => {
  const OUTCOMES = ["", "Home", "Out of time", "Caught by a Martian", "Fell into a crater"];
  const TRAIL = 150;
  const memories = new WeakMap(); // for each animation's frames, when each object was first seen

  function terrainSeenBy(frames, step) {
    if (!memories.has(frames)) memories.set(frames, { step: -1, things: new Map() });
    const memory = memories.get(frames);
    for (const frame of frames.filter((each) => each.step > memory.step)) {
      for (const thing of frame.objects.filter(([kind]) => kind === "boulder" || kind === "crater")) {
        if (!memory.things.has(`${thing}`)) memory.things.set(`${thing}`, { thing, step: frame.step });
      }
      memory.step = frame.step;
    }
    return [...memory.things.values()].filter((each) => each.step <= step).map((each) => each.thing);
  }

  function draw(context, { frame, frames, between, colours }) {
    const { paint, circle, line, box, fit } = brushes(context);
    const [now, next] = [frame(), frame(-1).seats[0]];
    const s = now.seats[0];
    const part = s.running && next.running ? between : 0;
    const [x, y] = [s.x + (next.x - s.x) * part, s.y + (next.y - s.y) * part];
    const [half, heading] = [s.size / 2, (s.heading * Math.PI) / 180];
    const dot = s.size / 400; // so that small things show on a large map
    const arrow = (x, y, angle, size) =>
      line(...[0, 2.5, -2.5].map((turn) => [x + size * Math.cos(angle + turn), y + size * Math.sin(angle + turn)]));
    fit([[-1.02 * half, -1.02 * half], [1.02 * half, 1.02 * half]], -1);
    paint(colours.floor, 1, 0, box(-half, -half, s.size, s.size, 3 * dot));

    const shift = (s.front_view - s.rear_view) / 2;
    const [long, short] = [s.front_view - shift, Math.sqrt(s.front_view * s.rear_view)];
    const middle = [x + shift * Math.cos(heading), y + shift * Math.sin(heading)];
    if (s.running) paint(colours.seats[1], 0.14, 0, () => context.ellipse(...middle, long, short, heading, 0, 7));
    paint(colours.gold, 1, 0, circle([0, 0], 5));
    const remembered = terrainSeenBy(frames, now.step);
    for (const [alpha, things] of [[0.35, remembered], [1, now.objects]]) {
      for (const [kind, x, y, radius, degrees] of things) {
        if (kind === "boulder") paint(colours.ink, 0.7 * alpha, 0, circle([x, y], Math.max(radius, dot)));
        if (kind === "crater") paint("#b5651d", alpha, 1.5 * dot, circle([x, y], radius));
        if (kind === "martian") paint("#2a9d4b", 1, 0, arrow(x, y, (degrees * Math.PI) / 180, 5 * dot));
      }
    }
    const trail = [[x, y]];
    for (let ago = 1; ago < TRAIL && (frame(ago).seats[0].running || trail.length === 1); ago++) {
      const then = frame(ago).seats[0];
      if (then.running) trail.push([then.x, then.y]);
    }
    paint(colours.seats[0], 0.6, 1.2 * dot, line(...trail));
    paint(colours.seats[0], 1, 0, arrow(x, y, heading, 6 * dot));

    const ended = s.running ? 0 : Array.from({ length: 10 }, (_, ago) => frame(ago).seats[0].outcome).find(Boolean);
    const run = s.runs + (ended || (!s.playing && !s.running) ? 0 : 1);
    context.save();
    context.scale(dot, -dot);
    Object.assign(context, { fillStyle: colours.ink, font: "14px system-ui" });
    context.fillText(`Run ${run}${ended ? `: ${OUTCOMES[ended]}, scoring ${s.run_score.toLocaleString("en")} ms` : ""}`, -190, -178);
    context.restore();
  }

  return {
    draw,
    scores: ({ seats }) => [`${seats[0].score.toLocaleString("en")} ms`],
    secondsLeft: ({ seats: [s] }) => (s.time_limit - s.time) / 1000,
    actionFor: (keys) => ({
      pedal: keys.has("ArrowUp") - keys.has("ArrowDown"),
      steering: 2 * (keys.has("ArrowLeft") - keys.has("ArrowRight")),
    }),
  };
})();
