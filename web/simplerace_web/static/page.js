// What every page has: the theme, copying a command, sending forms, parts that update themselves, and finding a team.
"use strict";

const REFRESH_MS = 2000;
const PROXY_ERRORS = {
  413: "The proxy in front of the server refused a file this large. Send less, or ask the organiser to raise its limit.",
  502: "The proxy in front of the server cannot reach it. Try again in a minute, then tell the organiser.",
  504: "The proxy in front of the server gave up waiting. Reload this page to see whether what you sent arrived.",
};
PROXY_ERRORS[503] = PROXY_ERRORS[502];
const UNREADABLE_FILE = "The file cannot be read, so nothing was sent. It may have been saved again or moved after you chose it. Choose it again.";
const $ = (selector, within = document) => within.querySelector(selector);

/** The address of one of the server's paths, which a proxy may have put under a sub-path. */
const url = (path) => document.documentElement.dataset.root + path;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function isDark() {
  const { theme } = document.documentElement.dataset;
  return theme ? theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
}

function setTheme(theme) {
  try {
    if (theme) localStorage.theme = theme;
    theme = localStorage.theme;
  } catch {
    // A browser may keep no storage for a file.
  }
  if (theme) document.documentElement.dataset.theme = theme;
}

async function copy(button, text) {
  button.dataset.label ??= button.textContent;
  try {
    await navigator.clipboard.writeText(text);
  } catch {
    // The clipboard is only for pages that came over TLS or from this machine.
    return prompt("Copy this:", text);
  }
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = button.dataset.label), 1500);
}

/** Says why, links to the staff page that the remedy is on, and puts the focus in the field at fault. */
function showRefusal(form, problem, { error, fields, page }) {
  problem.textContent = `Refused: ${error}${error.endsWith("?") ? "" : "."}`;
  if (page && $("nav.staff") && page.href !== location.pathname) problem.append(" See ", Object.assign(element("a", page.title), { href: page.href }), ".");
  const wrong = [...form.querySelectorAll("[name]")].filter((field) => Object.hasOwn(fields, field.name));
  for (const field of wrong) field.ariaInvalid = "true";
  wrong[0]?.focus();
}

/** No form acts twice: a busy one is not sent, and the second click of a double click sends none. */
function guardForms() {
  addEventListener("click", (event) => event.detail > 1 && event.target.type === "submit" && event.preventDefault());
  const guard = (event) => {
    if (event.target.ariaBusy) {
      event.preventDefault();
      event.stopPropagation();
    } else if (event.target.getAttribute("method") === "post") event.target.ariaBusy = "true"; // until the next page comes
  };
  addEventListener("submit", guard, { capture: true });
  // The Back button can bring a page back as it was left.
  addEventListener("pageshow", ({ persisted }) => persisted && [...document.forms].forEach((form) => (form.ariaBusy = null)));
}

/** Keeps the form busy until the work is done, and resolves to its result. */
async function whileBusy(form, work) {
  const before = form.ariaBusy;
  form.ariaBusy = "true";
  try {
    return await work();
  } finally {
    form.ariaBusy = before;
  }
}

/** Resolves to null if the file has changed since it was chosen. Firefox's `fetch` would send it with its old length. */
function bytesOf(file) {
  const reader = new FileReader();
  reader.readAsArrayBuffer(file);
  return new Promise((resolve) => (reader.onloadend = () => resolve(reader.result)));
}

/** Resolves to the answer, or shows the refusal in the form and resolves to null. `form` may be a part of one. */
function post(form, path, body) {
  return whileBusy(form.closest("form"), () => postNow(form, path, body));
}

async function postNow(form, path, body) {
  const [button, problem] = [$("button:not([data-copy])", form) ?? $(`button[form="${form.id}"]`), $(".problem", form)];
  button.disabled = true;
  problem.textContent = "";
  for (const field of form.querySelectorAll("[aria-invalid]")) field.ariaInvalid = null;
  try {
    if (body instanceof File) body = await bytesOf(body);
    if (body === null) {
      problem.textContent = UNREADABLE_FILE;
      for (const field of form.querySelectorAll("[type=file]")) field.value = "";
      return null;
    }
    const response = await fetch(url(path), { method: "POST", body });
    const isOurs = response.headers.get("Content-Type")?.startsWith("application/json");
    if (!isOurs && response.status in PROXY_ERRORS) {
      problem.textContent = PROXY_ERRORS[response.status];
      return null;
    }
    const answer = await response.json();
    if (response.ok || answer.will) return answer;
    showRefusal(form, problem, answer);
    form.dispatchEvent(new CustomEvent("refused", { detail: answer, bubbles: true }));
  } catch {
    problem.textContent = "The server did not answer. Try again.";
  } finally {
    button.disabled = false;
  }
  return null;
}

/** Resolves to a page as the server has it now, or to null. With no address, it is this page. */
async function fetchPage(address) {
  try {
    const response = await fetch(address || location.href);
    return response.ok ? new DOMParser().parseFromString(await response.text(), "text/html") : null;
  } catch {
    return null;
  }
}

/** Whether replacing a part would lose what is being typed or sent there, or the answer to it. */
const isInUse = (part) =>
  $("dialog[open]") || $("form :focus, button:disabled, .receipt:not(:empty)", part) || [...part.querySelectorAll("input")].some((each) => each.value !== each.defaultValue);

/** Parts share one address, which is the page's own unless they give another. Each is replaced only when it has changed. */
function keepFresh(parts) {
  const shown = new Map(parts.map((part) => [part, part.innerHTML]));
  async function refresh() {
    const page = await fetchPage(parts[0].dataset.refresh);
    if (!page) return;
    // All tabs share one sign-in, so the answer may be another team's page, or the sign-in form.
    const stale = $("[data-team]");
    if (stale) stale.hidden = stale.dataset.team === $("[data-team]", page)?.dataset.team;
    if (stale && !stale.hidden) return;
    for (const part of parts) {
      const fresh = page.getElementById(part.id);
      if (!fresh || fresh.innerHTML === shown.get(part) || $("[aria-busy]", part)) continue;
      if ("forms" in part.dataset && isInUse(part)) continue;
      const focused = part.contains(document.activeElement) && document.activeElement.href;
      shown.set(part, fresh.innerHTML);
      part.replaceChildren(...fresh.childNodes);
      [...part.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
      part.dispatchEvent(new Event("refreshed", { bubbles: true }));
    }
  }
  (function later() {
    const turn = () => (document.hidden ? Promise.resolve() : refresh()).then(later, later);
    setTimeout(turn, REFRESH_MS);
  })();
}

/** Filters a table of teams, and marks the reader's row. The server sends everyone the same table. */
async function findTeams(search) {
  const [field, button] = [$("input", search), $("button", search)];
  const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
  let team = null;
  function show() {
    const words = plain(field.value).split(/\s+/);
    const rows = [...document.querySelectorAll("[data-row]")];
    for (const row of rows) {
      const name = plain($("th > :first-child", row).textContent);
      row.hidden = !words.every((word) => name.includes(word));
      row.ariaCurrent = row.dataset.row === String(team) ? "true" : null;
    }
    button.hidden = !$("tr[aria-current]");
    $("p", search).textContent = field.value && `Found ${rows.filter((row) => !row.hidden).length} of ${rows.length}.`;
  }
  field.oninput = show;
  document.addEventListener("refreshed", show);
  button.onclick = () => {
    field.value = "";
    show();
    $("tr[aria-current]").scrollIntoView({ block: "center" });
    $("tr[aria-current] a").focus();
  };
  try {
    if ("reader" in search.dataset) ({ team } = await (await fetch(url("/parts/reader"))).json());
  } catch {
    // The table is whole without the mark.
  }
  show();
}

/** Sends a file or a text as the team's next version, with the form's choice of late work. */
async function handIn(form, bot) {
  $(".receipt", form).textContent = "";
  const query = new URLSearchParams({ team: $("[data-team]").dataset.team });
  for (const box of form.querySelectorAll("[name=late_for]:checked")) query.append("late_for", box.value);
  if ($("[name=late_for]", form) && !query.has("late_for")) query.set("not_late", true);
  const answer = await post(form, `/api/entries?${query}`, bot);
  if (answer) {
    $(".receipt", form).textContent = answer.receipt;
    form.reset();
  }
}

setTheme();
guardForms();
addEventListener("DOMContentLoaded", () => {
  $("[data-theme-switch]").onclick = () => setTheme(isDark() ? "light" : "dark");
  document.addEventListener("click", ({ target }) => {
    if (target.matches("[data-copy]")) copy(target, target.previousElementSibling.textContent);
  });
  const parts = [...document.querySelectorAll("[data-refresh]")];
  if (parts.length) keepFresh(parts);
  if ($("#team-search")) findTeams($("#team-search"));
  $("#upload")?.addEventListener("submit", (event) => {
    event.preventDefault();
    handIn(event.target, event.target.elements.file.files[0]);
  });
});
