// Try it: simplerace score .
import { readFileSync } from "node:fs";
import { run } from "./simplerace.js";

// Load your model here, once. All trials share it, so they only read it.
const model = readFileSync(new URL("model.txt", import.meta.url), "utf8");
const [speedLimit, patience] = model.trim().split(/\s+/).map(Number);

// Every trial gets its own Bot, and many run at once: keep what changes on `this`.
class Bot {
  stepsOnWaypoint = 0;

  /** @param {import("./simplerace.js").Sensors} s */
  act(s) {
    this.stepsOnWaypoint = s.passed || s.opponent_passed ? 0 : this.stepsOnWaypoint + 1;
    // Too long on one waypoint means that we circle it, and slowing down tightens the turn.
    const limit = this.stepsOnWaypoint > patience ? speedLimit / 3 : speedLimit;
    return {
      motor: s.speed < limit ? 1 : 0, // -1 is backward
      steer: s.angle_to_waypoint > 0 ? -1 : 1, // -1 is left, as a positive angle is
    };
  }
}

await run(Bot);
