// The settings form. It sends only what was changed, so it can carry that over to a newer file.
"use strict";

const GOAL_VALUES = { score: "Score", between: "Score for no points", above: "Bot or benchmark", beats: "Bot or benchmark", finals_place: "Place", ladder_place: "Place" };
const form = $("#settings");
const all = (selector, within = form) => [...within.querySelectorAll(selector)];
const leagueFields = (within) => all("[name]:not(.milestone *)", within);
const milestoneCalled = (name, within) => all(".milestone", within).find((each) => each.dataset.was === name);
const removed = new Set(); // the names of milestones
// No milestone's name has a line break, so a new one cannot be taken for one that exists.
const keyOf = (milestone) => milestone.dataset.was || `\n${all(".milestone").indexOf(milestone)}`;

const typed = (field) => (field.type === "checkbox" ? field.checked : field.value);
function saved(field) {
  if (field.options) return ($("[selected]", field) ?? field.options[0]).value;
  return field.type === "checkbox" ? field.defaultChecked : field.defaultValue;
}
const isChanged = (field) => typed(field) !== saved(field);

function jsonOf(field) {
  if (field.type === "checkbox") return field.checked;
  if (!field.value.trim()) return null;
  if (field.dataset.kind === "list") return field.value.split(/[\s,]+/).filter(Boolean);
  // What is no number goes as text, so that the server refuses it beside the other mistakes.
  const isNumber = field.dataset.kind === "number" && Number.isFinite(Number(field.value));
  return isNumber ? Number(field.value) : field.value.trim();
}

function changesOf(fields) {
  const changes = {};
  for (const field of fields) {
    const [first, second] = field.name.split(".");
    if (second) (changes[first] ??= {})[second] = jsonOf(field);
    else changes[first] = jsonOf(field);
  }
  return changes;
}

function goalOf(row) {
  const [kind, value, full, points] = all("[data-goal]", row).map((field) => jsonOf(field) ?? "");
  return { [kind]: kind === "between" ? [value, full] : value, points };
}

function showGoal(row) {
  const [{ value: kind }, value, full] = all("[data-goal]", row);
  const isBot = kind === "above" || kind === "beats";
  value.previousElementSibling.textContent = GOAL_VALUES[kind];
  value.dataset.kind = isBot ? "text" : "number";
  value.setAttribute("list", isBot ? "bots" : "");
  full.disabled = full.closest(".field").hidden = kind !== "between";
}

function milestoneChanges(milestone) {
  const isNew = !milestone.dataset.was;
  const changes = changesOf(all("[name]", milestone).filter((field) => isChanged(field) || (isNew && (field.required || (field.type !== "checkbox" && field.value)))));
  if (isNew || milestone.dataset.rowsChanged || all("[data-goal]", milestone).some(isChanged)) changes.goals = all(".goal", milestone).map(goalOf);
  return changes;
}

function allChanges() {
  const milestones = all(".milestone").map((each) => [keyOf(each), milestoneChanges(each)]);
  return { ...changesOf(leagueFields(form).filter(isChanged)), milestones: Object.fromEntries([...[...removed].map((name) => [name, null]), ...milestones]) };
}

function askBeforeLeaving(event) {
  const { milestones, ...others } = allChanges();
  const isEdited = (changes) => !changes || Object.keys(changes).length;
  if ([others, ...Object.values(milestones)].some(isEdited)) event.preventDefault();
}

/** Puts what was typed into the newer form. Returns a sentence for each thing that both have changed. */
function carryOver(newer) {
  const clashes = [];
  function copy(fields, into) {
    for (const field of fields.filter(isChanged)) {
      const other = into.find((each) => each.name === field.name);
      if (!other) clashes.push(`There is no ${field.name} now, where you typed ${typed(field)}.`);
      else if (saved(other) !== saved(field)) clashes.push(`They set ${field.name} to ${saved(other) === "" ? "its default" : saved(other)}.`);
      if (other) other[field.type === "checkbox" ? "checked" : "value"] = typed(field);
    }
  }
  copy(leagueFields(form), leagueFields(newer));
  for (const name of removed) milestoneCalled(name, newer)?.remove();
  for (const mine of all(".milestone")) {
    const [changes, theirs] = [milestoneChanges(mine), milestoneCalled(mine.dataset.was, newer)];
    if (theirs) copy(all("[name]", mine), all("[name]", theirs));
    if (theirs && changes.goals) {
      if (theirs.dataset.goals !== mine.dataset.goals) clashes.push(`They changed the goals of ${mine.dataset.was} too.`);
      $(".goal-rows", theirs).replaceWith($(".goal-rows", mine));
      theirs.dataset.rowsChanged = true;
    } else if (!theirs && Object.keys(changes).length) {
      if (mine.dataset.was) clashes.push(`They removed or renamed ${mine.dataset.was}, which you would add again.`);
      mine.dataset.was = "";
      $("#milestones", newer).append(mine);
    }
  }
  return clashes;
}

function show(newer) {
  for (const { id } of all("details[id][open]")) $(`#${id}`, newer).open = true;
  form.dataset.revision = newer.dataset.revision;
  form.replaceChildren(...newer.childNodes);
  all(".goal").forEach(showGoal);
}

/** Maps each key that a refusal can name to its field. */
function fieldsByKey() {
  const fields = new Map(leagueFields(form).map((field) => [field.name, field]));
  fields.set("milestones", $("[data-add=milestone]"));
  for (const milestone of all(".milestone")) {
    const path = `milestones.${keyOf(milestone)}`;
    for (const field of all("[name]", milestone)) fields.set(`${path}.${field.name}`, field);
    fields.set(`${path}.goals`, $("[data-add=goal]", milestone));
    for (const [at, row] of all(".goal", milestone).entries()) {
      const [{ value: kind }, value, full, points] = all("[data-goal]", row);
      const keys = { [kind]: value, "between.0": value, "between.1": full, points };
      for (const [key, field] of Object.entries(keys)) fields.set(`${path}.goals.${at}.${key}`, field);
    }
  }
  return fields;
}

/** Shows each message beside its field, or in the bar if the form has no such field. */
function showMistakes(mistakes) {
  const [fields, elsewhere] = [fieldsByKey(), []];
  for (const [at, [key, text]] of mistakes.entries()) {
    const [field, sentence] = [fields.get(key), text[0].toUpperCase() + text.slice(1) + (text.endsWith("?") ? "" : ".")];
    if (!field) {
      elsewhere.push(`${key}: ${sentence}`);
      continue;
    }
    const message = Object.assign(element("small", sentence, "problem mistake"), { id: `mistake-${at}` });
    (field.closest("label") ?? field.parentElement).after(message);
    field.setAttribute("aria-invalid", "true");
    field.setAttribute("aria-describedby", message.id);
    field.closest("details")?.setAttribute("open", "");
  }
  const count = mistakes.length === 1 ? "one mistake" : `${mistakes.length} mistakes`;
  $(".save .problem").textContent = [`Nothing was saved. Correct ${count}, and save again.`, ...elsewhere].join(" ");
}

function clearMistakes() {
  for (const message of all(".mistake")) message.remove();
  for (const field of all("[aria-invalid]")) {
    field.removeAttribute("aria-invalid");
    field.removeAttribute("aria-describedby");
  }
}

async function save() {
  clearMistakes();
  const body = { revision: form.dataset.revision, settings: allChanges() };
  const send = (confirm) => post($(".save"), "/api/staff/settings", JSON.stringify({ ...body, confirm }));
  $(".receipt", form).textContent = "";
  const answer = await withConfirmation(send, "Save");
  const newer = (await fetchPage())?.getElementById("settings");
  if (answer) {
    if (!newer) {
      removeEventListener("beforeunload", askBeforeLeaving);
      return location.reload();
    }
    removed.clear();
    show(newer);
    $(".receipt", form).textContent = answer.message;
  } else if (newer && newer.dataset.revision !== body.revision) {
    const clashes = carryOver(newer);
    show(newer);
    const news = "Somebody else has changed the settings, so yours are not saved yet. The form now has their changes, with yours on top.";
    $(".save .problem").textContent = [news, ...clashes, "Check it, and save again."].join(" ");
  }
}

addEventListener("beforeunload", askBeforeLeaving);
form.onsubmit = (event) => {
  event.preventDefault();
  save().then(() => ($("[aria-invalid]", form) ?? $(".save button")).focus());
};
form.onchange = ({ target }) => target.dataset.goal === "kind" && showGoal(target.closest(".goal"));
form.oninput = () => ($(".receipt", form).textContent = "");
form.addEventListener("refused", ({ detail }) => {
  const mistakes = Object.entries(detail.fields ?? {});
  if (mistakes.length) showMistakes(mistakes);
});
form.onclick = ({ target }) => {
  const { add, remove } = target.dataset;
  if (!add && !remove) return;
  const milestone = target.closest(".milestone");
  if (milestone) milestone.dataset.rowsChanged = true;
  if (add) {
    const added = $(`#new-${add}`).content.firstElementChild.cloneNode(true);
    (milestone ? $(".goal-rows", milestone) : $("#milestones")).append(added);
    all(".goal").forEach(showGoal);
    return $("input, select", added).focus();
  }
  if (remove === ".milestone" && milestone.dataset.was) removed.add(milestone.dataset.was);
  target.closest(remove).remove();
  (milestone.isConnected ? $("[data-add]", milestone) : $("[data-add=milestone]")).focus();
};
all(".goal").forEach(showGoal);
