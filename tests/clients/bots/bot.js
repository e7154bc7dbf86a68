// `sensible`, or with the argument `probe`, the bot of conversations.json.
import { run } from "./simplerace.js";

const sensible = (s) => ({
  motor: s.speed > 14 ? -1 : s.speed > 7 ? 0 : 1,
  steer: s.angle_to_waypoint > 0 ? -1 : 1,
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

await run(process.argv[2] ? Probe : sensible);
