// Plays a student's Python in a worker. The code can make the worker say anything, so an answer
// is read only as JSON, and only its known fields are passed on, each with its own type.

class Runner {
  static MOST_ANSWER_CHARACTERS = 50_000_000;
  static MOST_SEEDS = 100; // whose scores are kept
  #config;
  #worker;
  #queue;
  #pending = new Set(); // for each unanswered call, the function that resolves it
  #scores = new Map(); // by seed: the last score, and the last one of other code

  constructor(config) {
    this.#config = config;
    this.#start();
  }

  /** `onEarly` gets the start of a trial that takes long to play. */
  async run({ code, opponent, seed, onEarly }) {
    const show = (early) => early.game === this.#config.game && onEarly?.(early);
    const answer = await this.#call({ action: "run", code, opponent: opponent ?? null, seed }, show);
    if (answer.stopped === true) return { stopped: true };
    const notes = Array.isArray(answer.notes) ? answer.notes : [];
    return {
      animation: answer.animation?.game === this.#config.game ? answer.animation : null,
      notes: [notes.filter((each) => Array.isArray(each) && Number.isInteger(each[0]))], // of the first seat
      error: Runner.#error(answer.error),
    };
  }

  async score({ code, seed }) {
    const { last, other } = this.#scores.get(seed) ?? {};
    const earlier = last?.code === code ? other : last;
    const answer = await this.#call({ action: "score", code, seed, earlier: earlier?.scores ?? null });
    if (answer.stopped === true) return { stopped: true };
    if (Array.isArray(answer.scores)) {
      this.#scores.delete(seed);
      this.#scores.set(seed, { last: { code, scores: answer.scores.map(Runner.#number) }, other: earlier });
      if (this.#scores.size > Runner.MOST_SEEDS) this.#scores.delete(this.#scores.keys().next().value);
    }
    const conditions = Object.entries(answer.conditions ?? {}).map(([name, each]) => [name, Runner.#estimate(each)]);
    const { change } = answer;
    return {
      ...Runner.#estimate(answer),
      trials: Runner.#number(answer.trials) ?? 0,
      conditions: Object.fromEntries(conditions),
      change: change ? { ...Runner.#estimate(change), sentence: Runner.#text(change.sentence) } : null,
      error: Runner.#error(answer.error),
    };
  }

  stop() {
    if (this.#pending.size) this.#restart({ stopped: true });
  }

  #restart(answer) {
    this.#worker.terminate();
    for (const resolve of this.#pending) resolve(answer);
    this.#pending.clear();
    this.#start();
  }

  #start() {
    this.#worker = new Worker(url(this.#config.worker), { type: "module" });
    this.ready = this.#load(this.#worker);
    this.#queue = this.ready.catch(() => {}); // each call reports the failure
  }

  async #load(worker) {
    const { python, libraries, game } = this.#config;
    const failed = new Promise((resolve) => (worker.onerror = () => resolve({ crash: "its script did not load" })));
    const response = await fetch(url(python));
    if (!response.ok) throw new Error(`the server answered ${response.status}`);
    const message = { python: await response.arrayBuffer(), libraries: new URL(url(libraries), location).href, game };
    const { crash } = await Promise.race([Runner.#ask(worker, message), failed]);
    if (crash) throw new Error(crash);
  }

  /** Calls take turns. If Python itself fails, the next call gets a new one. */
  #call(request, onEarly) {
    const { game, rules, map } = this.#config;
    const [worker, ready] = [this.#worker, this.ready];
    return new Promise((resolve) => {
      this.#pending.add(resolve);
      this.#queue = this.#queue.then(async () => {
        const answer = await ready.then(
          () => Runner.#ask(worker, JSON.stringify({ game, rules, map, ...request }), onEarly),
          (error) => ({ crash: error.message }),
        );
        if (worker !== this.#worker) return;
        if (answer.crash) {
          const message = `Python failed in this page (${Runner.#text(answer.crash)}). Try again, or reload the page.`;
          return this.#restart({ error: { message } });
        }
        this.#pending.delete(resolve);
        resolve(answer);
      });
    });
  }

  static #ask(worker, message, onEarly) {
    const { port1, port2 } = new MessageChannel();
    worker.postMessage(message, [port2]);
    return new Promise((resolve) => {
      port1.onmessage = ({ data }) => {
        const answer = Runner.#read(data);
        if (answer.early && onEarly) {
          const show = onEarly;
          onEarly = null; // only once, whatever the worker sends
          return show(answer.early);
        }
        port1.close();
        resolve(answer);
      };
    });
  }

  static #read(data) {
    if (data?.length > Runner.MOST_ANSWER_CHARACTERS) return { crash: "its answer was too long" };
    try {
      return { ...JSON.parse(data) };
    } catch {
      return { crash: "its answer could not be read" };
    }
  }

  static #number(value) {
    return Number.isFinite(value) ? value : null;
  }

  static #text(value) {
    return typeof value === "string" ? value : "";
  }

  static #estimate(value) {
    return { mean: Runner.#number(value?.mean), ci95: Runner.#number(value?.ci95) };
  }

  static #error(error) {
    if (!error) return null;
    return { message: Runner.#text(error.message), line: Runner.#number(error.line), step: Runner.#number(error.step) };
  }
}
