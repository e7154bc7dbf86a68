// Forms with `data-action` are sent as JSON to that route. Parts with `data-changes` are then renewed.
"use strict";

function valuesOf(form) {
  const values = JSON.parse(form.dataset.fixed ?? "{}");
  for (const field of form.elements) {
    if (field.type === "checkbox") values[field.name] = field.checked;
    else if (field.name && field.value) values[field.name] = field.type === "number" ? field.valueAsNumber : field.value;
  }
  return values;
}

/** Resolves to whether the reader goes ahead. */
function confirmed(lines, verb) {
  const [dialog, form, buttons] = [element("dialog"), element("form", "", "stack"), element("div", "", "row")];
  form.method = "dialog";
  dialog.ariaLabel = "Are you sure?";
  buttons.append(element("button", "Cancel"), Object.assign(element("button", verb, "primary"), { value: "yes" }));
  form.append(element("h2", dialog.ariaLabel), ...lines.map((line) => element("p", line)), buttons);
  document.body.append(dialog);
  dialog.append(form);
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"))).finally(() => dialog.remove());
}

/** Calls `send(false)`, and then `send(true)` if the server asks first and the reader agrees. */
async function withConfirmation(send, verb = "Go ahead") {
  const answer = await send(false);
  if (!answer?.will) return answer;
  return (await confirmed(answer.will, verb)) ? send(true) : null;
}

/** The team or person that a form is about. Rows move, so a form's place does not tell. */
function subjectOf(form) {
  const { team, name, student, milestone } = JSON.parse(form.dataset.fixed ?? "{}");
  return [team, name, student, milestone].join("\n");
}

/** Resolves to the form that has taken this one's place, if there is one. */
async function renewParts(form) {
  const page = await whileBusy(form, fetchPage);
  if (!page) return form;
  for (const part of document.querySelectorAll("[data-changes]")) {
    const opened = [...part.querySelectorAll("details[id][open]")].map((each) => each.id);
    part.replaceChildren(...(page.getElementById(part.id) ?? part).childNodes);
    for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  }
  if (form.isConnected) return form;
  return [...document.forms].find((each) => each.dataset.action === form.dataset.action && subjectOf(each) === subjectOf(form));
}

/** Shows the answer to a form that is gone. */
function showNotice(message) {
  const notice = Object.assign(element("p", message, "banner answer"), { tabIndex: -1 });
  $("main [data-changes]").before(notice);
  notice.focus();
}

/** A form's `data-body` field holds a file, which is the whole body. The other values then go in the address. */
function sendForm(form, values) {
  const field = $("[data-body]", form);
  if (!field) return post(form, form.dataset.action, JSON.stringify(values));
  return post(form, `${form.dataset.action}?${new URLSearchParams(values)}`, field.files[0]);
}

async function act(form) {
  const values = valuesOf(form);
  $(".receipt", form).replaceChildren();
  $(".answer")?.remove();
  const answer = await withConfirmation((confirm) => sendForm(form, confirm ? { ...values, confirm } : values));
  if (!answer) return ($("[aria-invalid]", form) ?? $("button", form)).focus();
  if (form.dataset.then) {
    location.assign(url(form.dataset.then));
    return new Promise(() => {}); // the form stays busy until the next page comes
  }
  const shown = await renewParts(form);
  if (!shown) return showNotice(answer.message);
  $(".receipt", shown).append(element("p", answer.message), ...(answer.warnings ?? []).map((text) => element("p", text, "banner")));
  if (answer.token) {
    const [line, button] = [element("div", "", "command"), element("button", "Copy")];
    Object.assign(button, { type: "button" }).dataset.copy = "";
    line.append(element("code", answer.token), button);
    $(".receipt", shown).append(line);
  }
  $("button", shown).focus();
}

// This runs before the browser checks the form, which the key Enter also begins with a click.
document.addEventListener("click", ({ target: { form } }) => {
  for (const field of form?.querySelectorAll("[data-required-with]") ?? []) {
    field.required = Boolean(form.elements[field.dataset.requiredWith]?.value);
  }
});

document.addEventListener("submit", (event) => {
  if (!event.target.dataset.action) return;
  event.preventDefault();
  whileBusy(event.target, () => act(event.target));
});
