// The buttons of the pages that a platform shows in a frame.
"use strict";

// Tells the platform that dynamic registration is over, so that it closes this frame or window.
document.getElementById("finish")?.addEventListener("click", () => {
  (window.opener ?? window.parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*");
});

// Moodle takes a login once, and answers a second press with an error page.
document.getElementById("open")?.addEventListener("click", (event) => {
  event.target.hidden = true;
  document.getElementById("opened").hidden = false;
});
