// Write a simplerace bot in JavaScript. simplerace.d.ts describes what this exports.
import { once } from "node:events";
import net from "node:net";
import tls from "node:tls";
import { Decoder, Encoder } from "@msgpack/msgpack";

/** @typedef {Record<string, any>} Message */

const MAX_BYTES = 1 << 20;
const CONNECT_MS = 10_000;

export class SimpleraceError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(`${message} (${code})`);
    this.name = "SimpleraceError";
    this.code = code;
    this.stack = `${this.name}: ${this.message}`; // our frames would only hide the cause
  }
}

/** @param {any} bot @param {import("./simplerace.js").Options} options */
export async function run(bot, options = {}) {
  if (typeof bot !== "function") {
    throw new TypeError("run takes a function or a class: run(Bot), not run(new Bot())");
  }
  const { server, token, ...wishes } = options;
  const given = process.env.SIMPLERACE_TOKEN;
  const address = process.env.SIMPLERACE_SERVER || server || "127.0.0.1:9000";
  const socket = await connect(address);
  const encoder = new Encoder();
  /** @param {Message} message */
  const send = (message) => {
    const body = encoder.encodeSharedRef(message);
    const whole = Buffer.allocUnsafe(4 + body.length);
    whole.set(body, whole.writeUInt32BE(body.length));
    socket.write(whole);
  };
  try {
    const name = bot.name.slice(0, 64) || "bot";
    send({ type: "hello", protocol: 1, name, lanes: 1000, token: given || token, ...wishes });
    const done = await converse(arrivals(socket, address), send, bot, wishes.game);
    // A launcher shows the score itself. A team's token begins with sr_.
    if (!given || given.startsWith("sr_")) {
      const { mean, trials, late_steps } = done;
      console.error(`Mean score ${mean.toFixed(2)}; trials: ${trials}, late steps: ${late_steps}`);
    }
    return done;
  } finally {
    socket.destroy();
  }
}

/** @param {string} address */
async function connect(address) {
  try {
    const url = new URL(address.includes("://") ? address : `tcp://${address}`);
    const host = url.hostname.replace(/^\[|\]$/g, "");
    const target = { host, port: Number(url.port || 9000) };
    const secure = url.protocol === "tls:";
    const socket = secure ? tls.connect(target) : net.connect(target);
    const timer = setTimeout(() => socket.destroy(new Error("no answer")), CONNECT_MS);
    await once(socket, secure ? "secureConnect" : "connect").finally(() => clearTimeout(timer));
    return socket.setNoDelay();
  } catch (error) {
    const remedy = "Start simplerace-server there, or use `simplerace score`";
    throw new SimpleraceError("closed", `cannot connect to ${address}: ${error}. ${remedy}`);
  }
}

/**
 * Yields all the messages that have arrived, a list at a time.
 * @param {net.Socket} socket @param {string} address
 */
async function* arrivals(socket, address) {
  const decoder = new Decoder();
  let buffer = Buffer.alloc(0);
  try {
    for await (const chunk of socket) {
      buffer = buffer.length ? Buffer.concat([buffer, chunk]) : chunk;
      /** @type {Message[]} */
      const messages = [];
      while (buffer.length >= 4) {
        const end = 4 + buffer.readUInt32BE();
        if (end > 4 + MAX_BYTES) throw new RangeError();
        if (buffer.length < end) break;
        messages.push(/** @type {Message} */ (decoder.decode(buffer.subarray(4, end))));
        buffer = buffer.subarray(end);
      }
      yield messages;
    }
  } catch {
    if (!socket.errored || socket.errored.name === "AbortError") {
      throw new SimpleraceError("bad_message", `${address} is not a simplerace port for bots`);
    }
  }
  const remedy = "if that server uses TLS, write tls:// before its address";
  throw new SimpleraceError("closed", `${address} closed the connection too early; ${remedy}`);
}

/**
 * @param {AsyncIterable<Message[]>} arrivals @param {(message: Message) => void} send
 * @param {any} bot @param {string | undefined} game @returns {Promise<Message>}
 */
async function converse(arrivals, send, bot, game) {
  let lanes = new Lanes(bot, { sensors: [], actions: [] });
  let realtime = false;
  let reason = "";
  /** @type {Message | undefined} */
  let frame;
  for await (const messages of arrivals) {
    for (const message of messages) {
      const { type } = message;
      if (type === "done") return message;
      if (type === "error") throw new SimpleraceError(message.code, message.message);
      if (type === "welcome" && game && game !== message.game) {
        const advice = `this bot plays ${game}, not ${message.game}; add --game ${game}`;
        throw new SimpleraceError("bad_message", advice); // a launcher chooses the game
      }
      if (type === "welcome") lanes = new Lanes(bot, message);
      if (type === "frame" || type === "frames") frame = message;
      if (type === "waiting" && reason !== message.reason) console.error((reason = message.reason));
      if (type === "start") {
        realtime = message.clock === "realtime";
        lanes.start(message);
      }
      // In real time only the newest frame is answered, but each trial's last one always is.
      if (frame && (!realtime || type === "end" || message === messages.at(-1))) {
        send(lanes.answer(frame));
        frame = undefined;
      }
    }
  }
  throw new Error("arrivals never ends without an error");
}

/** One instance of the bot for each lane: a frame in, its reply out. */
class Lanes {
  /** @type {{ act(sensors: Record<string, number>): any }[]} */
  #instances = [];
  /** @type {Map<number, NoteTaker>} */
  #noteTakers = new Map();
  #firstTrial = 0;
  #bot;
  /** @type {string[]} */
  #sensors;
  /** @type {string[]} */
  #actions;
  /** @type {Function} */
  #sensorsAt;

  /** @param {any} bot @param {Message} welcome */
  constructor(bot, { sensors, actions }) {
    this.#bot = bot;
    this.#sensors = sensors;
    this.#actions = actions;
    // An object literal is made several times as fast as an object that is filled in a loop.
    const fields = this.#sensors.map((name, at) => `${JSON.stringify(name)}: row[first + ${at}]`);
    this.#sensorsAt = new Function("row", "first", `return { ${fields.join()} };`);
  }

  /** @param {Message} start */
  start({ trial, lanes, seat, rules, map, notes }) {
    const bot = this.#bot;
    this.#firstTrial = trial;
    this.#noteTakers.clear();
    for (const lane of notes ?? []) this.#noteTakers.set(lane, new NoteTaker(lane));
    this.#instances = Array.from({ length: lanes }, (_, lane) => {
      if (!bot.prototype?.act) return { act: bot };
      noteTaker = this.#noteTakers.get(lane);
      return new bot({ number: trial + lane, seat, rules, map });
    });
    noteTaker = undefined;
  }

  /** @param {Message} frame */
  answer(frame) {
    const reply = this.#actOn(frame);
    const notes = [...this.#noteTakers.values()].flatMap((taker) => taker.take());
    return notes.length ? { ...reply, notes } : reply;
  }

  /** @param {Message} frame */
  #actOn({ type, tick, step, rows, first_person, third_person, objects }) {
    const names = this.#sensors;
    if (type === "frame") {
      const row = Float64Array.from(names, (name) => first_person[name] ?? third_person[name]);
      const sensors = this.#sensorsAt(row, 0);
      const numbers = this.#act(0, objects ? { ...sensors, objects } : sensors, step);
      const named = this.#actions.map((name, at) => [name, numbers[at]]);
      return { type: "act", tick, ...Object.fromEntries(named) };
    }
    const table = new Float64Array(new Uint8Array(rows).buffer); // a copy, which is aligned
    const actions = new Float64Array(this.#instances.length * this.#actions.length);
    for (let lane = 0; lane < this.#instances.length; lane++) {
      const sensors = this.#sensorsAt(table, lane * names.length);
      actions.set(this.#act(lane, sensors, step), lane * this.#actions.length);
    }
    return { type: "acts", tick, rows: new Uint8Array(actions.buffer) };
  }

  /** @param {number} lane @param {Record<string, number>} sensors @param {number} step */
  #act(lane, sensors, step) {
    noteTaker = this.#noteTakers.get(lane);
    try {
      const action = this.#instances[lane].act(sensors);
      const numbers = this.#actions.map((name) => Number(action?.[name]));
      if (numbers.some(Number.isNaN)) {
        const wanted = this.#actions.join(" and ");
        throw new TypeError(`act returned ${JSON.stringify(action)}; give numbers for ${wanted}`);
      }
      return numbers;
    } catch (error) {
      // `simplerace score` reads this line to name the trial.
      console.error(`The bot failed in trial ${this.#firstTrial + lane}, step ${step}.`);
      throw error;
    } finally {
      noteTaker = undefined;
    }
  }
}

const NOTICE_BYTES = 100;
const STEP_BYTES = (8 << 10) - NOTICE_BYTES;
const TRIAL_BYTES = (1 << 20) - NOTICE_BYTES;
const MAX_TEXT = 1000;
const MAX_POINTS = 400;
const STEP_IS_FULL = "Some notes are left out, as a step keeps 8 KB of them.";
const TRIAL_IS_FULL = "The rest is left out, as a trial keeps 1 MB of notes.";

/**
 * It is set only while the bot works on a trial whose notes somebody will see.
 * @type {NoteTaker | undefined}
 */
let noteTaker;

/** Cuts a text short. The buffer mends half a surrogate pair. @param {any} value */
function asText(value) {
  const start = [...String(value).slice(0, 2 * MAX_TEXT)].slice(0, MAX_TEXT);
  return Buffer.from(start.join("")).toString();
}

/** One point too many is kept, for the server to name. @param {any[]} points */
const asPoints = (points) =>
  Array.from(points.slice(0, MAX_POINTS + 1), ([x, y]) => [Number(x), Number(y)]);

/** @param {any} colour */
const asColour = (colour) => asText(colour ?? "ink");

/** @param {string} kind @param {((value: any) => any)[]} readers one for each argument */
function noting(kind, ...readers) {
  return (/** @type {any[]} */ ...values) => {
    if (!noteTaker?.hasRoom) return;
    try {
      noteTaker.add([kind, ...readers.map((read, at) => read(values[at]))]);
    } catch {
      noteTaker.add(["note", `A ${kind} had a value of the wrong type; see simplerace.d.ts.`]);
    }
  };
}

export const note = noting("note", asText);
export const plot = noting("plot", asText, Number);
export const circle = noting("circle", Number, Number, Number, asColour);
export const rect = noting("rect", Number, Number, Number, Number, asColour);
export const line = noting("line", asPoints, Number, asColour);
export const polygon = noting("polygon", asPoints, asColour);
export const text = noting("text", Number, Number, asText, Number, asColour);

/** Counts as the server does. @param {any[]} values */
function sizeOf(values) {
  let size = 6;
  for (const value of values) {
    if (typeof value === "string") size += 3 + Buffer.byteLength(value);
    else size += Array.isArray(value) ? 3 + 19 * value.length : 9;
  }
  return size;
}

/** Collects one lane's notes until the next reply takes them. The server checks their values. */
class NoteTaker {
  hasRoom = true;
  /** @type {any[][]} */
  #notes = [];
  #stepUsed = 0;
  #trialUsed = 0;
  #trialIsFull = false;
  #lane;

  /** @param {number} lane */
  constructor(lane) {
    this.#lane = lane;
  }

  /** @param {any[]} values */
  add(values) {
    let size = sizeOf(values);
    this.#trialIsFull = this.#trialUsed + size > TRIAL_BYTES;
    if (this.#trialIsFull || this.#stepUsed + size > STEP_BYTES) {
      values = ["note", this.#trialIsFull ? TRIAL_IS_FULL : STEP_IS_FULL];
      size = sizeOf(values);
      this.hasRoom = false;
    }
    this.#stepUsed += size;
    this.#trialUsed += size;
    this.#notes.push([this.#lane, ...values]);
  }

  take() {
    this.#stepUsed = 0;
    this.hasRoom = !this.#trialIsFull;
    return this.#notes.splice(0);
  }
}
