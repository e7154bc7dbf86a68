/** What one car of simplerace knows before a step. Flags are 0 or 1. */
export interface Sensors {
  /** along the heading; negative in reverse (px/step) */
  speed: number;
  /** to the waypoint; positive is left (rad) */
  angle_to_waypoint: number;
  /** to the waypoint (565 px) */
  distance_to_waypoint: number;
  /** to the waypoint after it; positive is left (rad) */
  angle_to_next_waypoint: number;
  /** to the waypoint after it (565 px) */
  distance_to_next_waypoint: number;
  /** to the opponent, 0 when solo; positive is left (rad) */
  angle_to_opponent: number;
  /** to the opponent, 1 when solo (565 px) */
  distance_to_opponent: number;
  /** there is another car */
  opponent_present: number;
  /** this car took a waypoint in the last step */
  passed: number;
  /** the opponent took one in the last step */
  opponent_passed: number;
  /** the cars collided in the last step */
  collided: number;
  /** position, growing to the right (px) */
  x: number;
  /** position, growing downward (px) */
  y: number;
  /** velocity along x (px/step) */
  vx: number;
  /** velocity along y (px/step) */
  vy: number;
  /** clockwise from +x; may be just past ±π (rad) */
  heading: number;
  /** change of heading (rad/step) */
  spin: number;
  /** as `x`; 0 when solo (px) */
  opponent_x: number;
  /** as `y`; 0 when solo (px) */
  opponent_y: number;
  /** as `vx`; 0 when solo (px/step) */
  opponent_vx: number;
  /** as `vy`; 0 when solo (px/step) */
  opponent_vy: number;
  /** as `heading`; 0 when solo (rad) */
  opponent_heading: number;
  /** as `spin`; 0 when solo (rad/step) */
  opponent_spin: number;
  /** the waypoint that counts now (px) */
  waypoint_x: number;
  /** the waypoint that counts now (px) */
  waypoint_y: number;
  /** the waypoint after it (px) */
  next_waypoint_x: number;
  /** the waypoint after it (px) */
  next_waypoint_y: number;
  /** taken by this car so far (waypoints) */
  score: number;
  /** taken by the opponent so far (waypoints) */
  opponent_score: number;
}

export interface Action {
  /** -1 backward, 0 neutral, 1 forward */
  motor: number;
  /** -1 left, 0 straight, 1 right */
  steer: number;
}

export interface Trial {
  number: number;
  seat: number;
  rules: Record<string, number>;
  map?: Record<string, any>;
}

/** A function, or a class of which every trial gets an instance. */
export type Bot<S = Sensors, A = Action> =
  | ((sensors: S) => A)
  | (new (trial: Trial) => { act(sensors: S): A });

export interface Options {
  /** HOST:PORT or tls://HOST:PORT. SIMPLERACE_SERVER overrides it. */
  server?: string;
  /** SIMPLERACE_TOKEN overrides it. */
  token?: string;
  name?: string;
  game?: string;
  /** The most trials at once. */
  lanes?: number;
  /** The protocol's `play`, such as `{ opponent: "gp", trials: 10 }`. */
  play?: Record<string, unknown>;
}

/** The protocol's `done` message. */
export interface Done {
  trials: number;
  mean: number;
  ci95: number | null;
  opponent_mean: number | null;
  late_steps: number;
  rules_version: number;
  standard: boolean;
  seed?: string;
  competition_score?: number;
  conditions?: Record<string, { mean: number; ci95: number | null }>;
}

/** The server refused or ended the run, or was not there. */
export class SimpleraceError extends Error {
  /** One of the protocol's error codes. */
  code: string;
}

/** Plays until the server is done. For another game, give its sensors and actions as types. */
export function run<S = Sensors, A = Action>(bot: Bot<S, A>, options?: Options): Promise<Done>;

// These show in the replay, at the step and in the trial that the bot is in. They do nothing if
// nobody will look. Shapes are in the game's own coordinates. A colour is "#rrggbb", red, blue,
// green, gold, grey, floor or ink, which is the default.
export type Point = readonly [x: number, y: number];
export function note(text: unknown): void;
/** Adds this step's point to the curve of that name. */
export function plot(name: string, number: number): void;
export function circle(x: number, y: number, radius: number, colour?: string): void;
/** Its top left corner is at x and y. */
export function rect(x: number, y: number, width: number, height: number, colour?: string): void;
export function line(points: readonly Point[], width: number, colour?: string): void;
export function polygon(points: readonly Point[], colour?: string): void;
/** Its middle is at x and y. */
export function text(x: number, y: number, text: string, height: number, colour?: string): void;
