"use strict";

const viewer = new Viewer();
const socket = openSocket($("[data-socket]").dataset.socket, (message) => {
  if (message.game) viewer.load(message);
  else if (message.ending) viewer.finish(message.ending);
  else viewer.add(message);
});
socket.onclose = () => {
  document.querySelectorAll(".under-way").forEach((each) => each.remove());
  if (!viewer.animation?.ending) viewer.say("The connection was lost. Load the page again.");
};
