// A student's link has a token in its fragment. A browser that comes from a mail sends no cookie,
// but it does after this form, which is the site's own.
"use strict";

function signInFromLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname);
  const form = Object.assign(element("form"), { method: "post", action: url("/sign-in"), hidden: true });
  form.append(Object.assign(element("input"), { type: "hidden", name: "token", value: token }));
  document.body.append(form);
  form.submit();
}

addEventListener("DOMContentLoaded", signInFromLink);
addEventListener("hashchange", signInFromLink);
