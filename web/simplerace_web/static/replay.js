"use strict";

const animations = JSON.parse($("#animations").textContent);
const trials = $("select[name=trial]");
const viewer = new Viewer();
const controls = new Controls(viewer);

function show(trial) {
  const animation = animations.find((each) => each.trial === Number(trial)) ?? animations[0];
  trials.value = animation.trial;
  controls.show(animation);
}

function followLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  show(link.get("trial") ?? animations[0].trial);
  viewer.inspect(link.get("car"));
  if (link.has("step")) controls.goToStep(Number(link.get("step")));
  if (link.has("play")) controls.play(true);
  if (location.hash) viewer.screen.scrollIntoView({ block: "nearest" });
}

controls.fields.share.hidden = location.protocol === "about:"; // a notebook's frame has no address
controls.fields.share.onclick = () => {
  controls.move(0);
  const car = viewer.inspected === null ? "" : `&car=${viewer.inspected}`;
  history.replaceState(null, "", `#trial=${trials.value}&step=${viewer.at(viewer.position).step}${car}`);
  copy(controls.fields.share, location.href);
};
trials.onchange = () => show(trials.value);
onhashchange = followLink;
// A link to where we are already changes no hash.
addEventListener("click", ({ target }) => target.closest("a")?.href === location.href && followLink());
followLink();
