// `sensible`; with an argument, `hockey`, `rover` or the `probe` of conversations.json.
import { circle, line, note, plot, polygon, rect, run, text } from "./simplerace.js";

const sensible = (s) => ({
  motor: s.speed > 14 ? -1 : s.speed > 7 ? 0 : 1,
  steer: s.angle_to_waypoint > 0 ? -1 : 1,
});

function hockey(s) {
  const [x, y] = [(s.puck_x - s.left_x) / 8, (s.puck_y - s.left_y) / 8];
  return { left_force_x: x, left_force_y: y, right_force_x: x, right_force_y: y };
}

const rover = ({ objects }) => ({
  pedal: objects.reduce((sum, each) => sum + (each.kind === "crater" ? each.x : 0), 0),
  steering: objects.length,
});

function show(depth) {
  if (depth === 20) {
    note("café 20");
    plot("depth", depth);
    circle(1, 2, 3);
    rect(1, 2, 3, 4, "red");
    line([[1, 2], [3, 4]], 5, "#00ff00");
    polygon([[1, 2], [3, 4]]);
    text(1, 2, "here", 3, "blue");
  }
  if (depth === 21) {
    note("a\ud800");
    note("é".repeat(100_000));
    plot("depth", NaN);
    polygon(null);
    polygon(Array(5000).fill([0, 0]));
  }
  for (let count = 0; depth === 22 && count < 3000; count++) note("x".repeat(100));
}

class Probe {
  calls = 0;

  constructor(trial) {
    this.turn = trial.number + trial.seat / 2 + trial.rules.steps;
  }

  act(s) {
    const depth = s.depth === 13 ? s.unlucky : s.depth;
    show(depth);
    return { turn: this.turn, push: depth + 10 * s.wet + 100 * ++this.calls };
  }
}

const bot = { probe: Probe, hockey, rover }[process.argv[2]] ?? sensible;
await run(bot, bot === rover ? { game: "rover" } : {});
