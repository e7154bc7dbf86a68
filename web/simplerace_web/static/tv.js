// Plays the ladder's recent close matches one after another, and needs no input.
"use strict";

const PAUSE_MS = 4000;
const viewer = new Viewer();
viewer.speed = 2;
const lastShown = new Map(); // by match
const pause = () => new Promise((resolve) => setTimeout(resolve, PAUSE_MS));

async function get(path) {
  const response = await fetch(url(path));
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}

async function playNext() {
  const { matches, top } = await get("/parts/tv");
  fillTable(".wins", top.map(({ rank, team, rating }) => [`${rank}. ${team}`, Math.round(rating)]));
  for (const id of lastShown.keys()) if (!matches.some((each) => each.id === id)) lastShown.delete(id);
  const [match] = matches.toSorted((one, other) => (lastShown.get(one.id) ?? 0) - (lastShown.get(other.id) ?? 0));
  if (!match) return viewer.say("No match has been played yet");
  lastShown.set(match.id, Date.now());
  const animation = await get(`/parts/animations/${match.id}/${match.typical_trial}`);
  const { teams, wins, trials } = match;
  $(".result").textContent = `Of ${trials} trials, ${teams[0]} won ${wins[0]} and ${teams[1]} won ${wins[1]}. This is a typical one.`;
  viewer.screen.dataset.match = match.id;
  viewer.say("");
  viewer.load(animation);
  await new Promise((resolve) => (viewer.onDraw = () => viewer.position === viewer.end && resolve()));
}

(async () => {
  for (;;) {
    await playNext().catch(() => viewer.say("Waiting for the server"));
    await pause();
  }
})();
