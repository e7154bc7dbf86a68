// Tells the platform that dynamic registration is over, so that it closes this frame or window.
"use strict";

document.getElementById("finish").addEventListener("click", () => {
  (window.opener ?? window.parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*");
});
