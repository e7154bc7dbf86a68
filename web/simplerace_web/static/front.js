"use strict";

const form = $("#race");
form.onsubmit = async (event) => {
  event.preventDefault();
  const bots = new FormData(form).getAll("bots").filter(Boolean);
  $(".starting").hidden = false;
  const answer = await post(form, "/api/races", JSON.stringify({ game: form.dataset.game, bots }));
  $(".starting").hidden = true;
  if (answer) location.assign(answer.watch);
};

const viewer = new Viewer();
viewer.playing = !matchMedia("(prefers-reduced-motion)").matches;
viewer.onDraw = () => (viewer.position %= viewer.end);
fetch(url(`/parts/sample?game=${form.dataset.game}`)).then(
  async (response) => viewer.load(await response.json()),
  () => viewer.say("The server did not answer"),
);
