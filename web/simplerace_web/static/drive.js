// The browser plays as a real-time bot of the JSON protocol, whose actions come from the keys.
"use strict";

const LETTERS = { KeyW: "ArrowUp", KeyA: "ArrowLeft", KeyS: "ArrowDown", KeyD: "ArrowRight" };
const COUNTDOWN_MS = 600;

const form = $("#drive");
const viewer = new Viewer();
const held = new Set();
const tapped = new Set(); // a tap between two frames still counts for one
let socket = null;
let attempt = 0;

function press(key, down) {
  if (down) [held, tapped].forEach((keys) => keys.add(key));
  else held.delete(key);
}

onkeydown = onkeyup = (event) => {
  const key = LETTERS[event.code] ?? event.code;
  const typing = event.target.matches(socket ? "input" : "input, select");
  if ((typing && event.type === "keydown") || event.ctrlKey || event.metaKey) return;
  // In a race, Space must neither press a button nor scroll the picture away.
  if (socket && (key === "Space" || key.startsWith("Arrow"))) event.preventDefault();
  if (!key.startsWith("Arrow")) return;
  press(key, event.type === "keydown");
};
onblur = () => held.clear();
for (const button of document.querySelectorAll("[data-key]")) {
  button.onpointerdown = () => press(button.dataset.key, true);
  button.onpointerup = button.onpointerleave = () => press(button.dataset.key, false);
  button.oncontextmenu = (event) => event.preventDefault();
}

form.oninput = () => {
  const fields = $("fieldset", form);
  fields.hidden = fields.disabled = !("room" in form.opponent.selectedOptions[0].dataset);
  const command = $("code", fields);
  command.textContent = command.textContent.replace(/--room .*/, () => `--room ${form.room.value}`);
};

function race(choices) {
  const { game } = form.dataset;
  let welcome, seat, failure;
  socket = openSocket(`/sockets/drive?${new URLSearchParams({ ...choices, game })}`, (message) => {
    if (message.type === "welcome") welcome = message;
    if (message.type === "waiting") {
      viewer.say(choices.room ? "Waiting for your opponent…" : `Waiting for ${choices.opponent} to start, which can take a minute…`);
    }
    if (message.type === "start") {
      seat = message.seat;
      const names = message.names.map((name, at) => (at === seat ? `You: ${name}` : name));
      const [columns, rate] = [welcome.sensors, Number(form.dataset.rate)];
      viewer.load({ game, rate, columns, rules: message.rules, map: message.map, names });
      viewer.say("");
    }
    if (message.type === "frame") {
      const sensors = { ...message.first_person, ...message.third_person };
      const action = GAMES[game].actionFor(new Set([...held, ...tapped]), sensors);
      tapped.clear();
      socket.send(JSON.stringify({ type: "act", tick: message.tick, ...action }));
      const seats = [];
      seats[seat] = welcome.sensors.map((name) => Number(sensors[name]));
      viewer.add({ step: message.step, seats, objects: message.objects?.map(Object.values), picture: message.picture, scores: message.scores });
    }
    if (message.type === "ending" && !failure) {
      const seats = [];
      seats[seat] = message.frame.seats[seat];
      viewer.add({ ...message.frame, seats });
      viewer.finish(message.ending);
    }
    if (message.type === "error") failure = `Stopped: ${message.message}`;
  });
  socket.onclose = () => {
    if (!viewer.animation?.ending) viewer.say(failure ?? "Connection lost, or too many races at once. Try again");
    socket = null;
  };
}

form.onsubmit = async (event) => {
  event.preventDefault();
  if (socket) Object.assign(socket, { onclose: null, onmessage: null }).close();
  const seed = new URLSearchParams(location.search).get("seed") ?? "";
  const choices = { ...Object.fromEntries(new FormData(form)), seed };
  const own = ++attempt;
  $(".primary", form).textContent = "Start again";
  viewer.clear();
  viewer.screen.focus({ preventScroll: true });
  $(".driving").scrollIntoView({ block: "nearest" });
  for (const count of [3, 2, 1]) {
    viewer.say(count);
    await new Promise((resolve) => setTimeout(resolve, COUNTDOWN_MS));
    if (own !== attempt) return;
  }
  tapped.clear();
  race(choices);
};

$(".picture").onclick = () => socket ?? form.requestSubmit();
viewer.say("Press Start, or tap here");
