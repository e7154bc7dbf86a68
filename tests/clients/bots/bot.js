// `sensible`; with an argument, `hockey`, `rover` or the `probe` of conversations.json.
import { run } from "./simplerace.js";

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

class Probe {
  calls = 0;

  constructor(trial) {
    this.turn = trial.number + trial.seat / 2 + trial.rules.steps;
  }

  act(s) {
    const depth = s.depth === 13 ? s.unlucky : s.depth;
    return { turn: this.turn, push: depth + 10 * s.wet + 100 * ++this.calls };
  }
}

const bot = { probe: Probe, hockey, rover }[process.argv[2]] ?? sensible;
await run(bot, bot === rover ? { game: "rover" } : {});
