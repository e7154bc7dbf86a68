"use strict";

const animations = JSON.parse($("#animations").textContent);
const controls = $(".controls").elements;
const trials = $("select[name=trial]");
const viewer = new Viewer();

function play(playing) {
  if (playing && viewer.position === viewer.end) viewer.position = 0;
  viewer.playing = playing;
  controls.play.textContent = playing ? "Pause" : "Play";
}

function goTo(frame) {
  play(false);
  viewer.position = Math.max(0, Math.min(frame, viewer.end));
}

function show(trial) {
  const animation = animations.find((each) => each.trial === Number(trial)) ?? animations[0];
  trials.value = animation.trial;
  viewer.load(animation);
  controls.step.max = viewer.end;
  play(true);
}

function followLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  show(link.get("trial") ?? animations[0].trial);
  viewer.inspect(link.get("car"));
  if (link.has("step")) goTo(Math.ceil(Number(link.get("step")) / viewer.animation.stride) || 0);
  if (link.has("play")) play(true);
  if (location.hash) viewer.screen.scrollIntoView({ block: "nearest" });
}

const move = (steps) => goTo(Math.floor(viewer.position) + steps);

viewer.onDraw = () => {
  controls.step.value = Math.floor(viewer.position);
  controls.moment.value = `Step ${viewer.at(Math.floor(viewer.position)).step}`;
  if (viewer.position === viewer.end) play(false);
};
controls.play.onclick = () => play(!viewer.playing);
controls.back.onclick = () => move(-1);
controls.forward.onclick = () => move(1);
controls.step.oninput = () => goTo(controls.step.valueAsNumber);
controls.speed.onchange = () => (viewer.speed = Number(controls.speed.value));
controls.share.onclick = () => {
  move(0);
  const car = viewer.inspected === null ? "" : `&car=${viewer.inspected}`;
  history.replaceState(null, "", `#trial=${trials.value}&step=${viewer.at(viewer.position).step}${car}`);
  copy(controls.share, location.href);
};
trials.onchange = () => show(trials.value);
onKeys({ Space: () => play(!viewer.playing), ArrowLeft: () => move(-1), ArrowRight: () => move(1) });
onhashchange = followLink;
// A link to where we are already changes no hash.
addEventListener("click", ({ target }) => target.closest("a")?.href === location.href && followLink());
followLink();
