"use strict";

const viewer = new Viewer();
const socket = openSocket($("[data-socket]").dataset.socket, (message) =>
  message.game ? viewer.load(message) : viewer.add(message),
);
socket.onclose = (event) => viewer.say(event.wasClean ? "The match is over" : "Connection lost");
