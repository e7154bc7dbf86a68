// The editor's page. Whatever the runner returns was made by a student's code, so it is shown only as text.
"use strict";

const setup = JSON.parse($("#setup").textContent);
const form = $("#play");
const viewer = new Viewer();
const controls = new Controls(viewer, $("#race"));
const runner = setup.runner && new Runner(setup.runner);
const draft = new Draft(setup.drafts, setup.team);
const codeBox = new CodeBox($("#code"), draft.text ?? setup.starter, {
  nonce: setup.nonce,
  names: { sensors: completions("[data-insert^='s.']"), actions: completions("[data-insert$='=']") },
  onEdit: save,
  onRun: () => form.elements.run.click(),
});
let opened = ""; // the value in the list of what can be opened

function completions(selector) {
  return [...document.querySelectorAll(selector)].map((button) => ({
    label: button.dataset.insert.replace("s.", ""),
    info: $("small", button.parentNode).textContent,
    boost: 1,
  }));
}

function linkButton(text, onclick) {
  return Object.assign(element("button", text, "link"), { type: "button", onclick });
}

// The code

function save(text) {
  $("#code-problem").textContent = draft.save(text) ? "" : "This browser cannot keep your draft. Download it before you close the page.";
}

async function codeOf(choice) {
  if (choice === "starter") return setup.starter;
  if (choice === "unsigned") return draft.unsigned ?? "";
  const response = await fetch(url(`/api/team/scripts/${choice}?team=${setup.team}`)).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!response?.ok) throw new Error(answer?.error ?? "the server did not answer");
  return answer.text;
}

/** Shows a version, the starter or, for "", the draft. */
async function openCode(choice) {
  $("#open").value = choice;
  $("#code-problem").textContent = "";
  try {
    const text = choice && (await codeOf(choice));
    if ($("#open").value !== choice) return; // another was chosen meanwhile
    if (choice) codeBox.showOther(text);
    else codeBox.showDraft();
    opened = choice;
    showError(null);
  } catch (error) {
    $("#code-problem").textContent = `It cannot be opened: ${error.message}.`;
  }
  $("#open").value = opened;
  $("#reading").hidden = !opened;
}

async function makeDraft() {
  const { text } = codeBox;
  if (!(await confirmed(["This replaces your draft. Ctrl+Z brings it back until you close the page."], "Replace it"))) return;
  codeBox.replaceDraft(text);
  await openCode("");
  save(text);
}

function download() {
  const href = URL.createObjectURL(new Blob([codeBox.text], { type: "text/x-python" }));
  Object.assign(element("a"), { href, download: "bot.py" }).click();
}

// Playing

function setBusy(busy) {
  form.elements.run.disabled = form.elements.score.disabled = busy;
  form.elements.stop.disabled = !busy;
}

/** Has the runner play the code that is shown, and gives the result to `show` unless it was stopped. */
async function playWith(notice, play, show) {
  if (!form.reportValidity()) return;
  const focused = document.activeElement;
  setBusy(true);
  showError(null);
  if (viewer.animation) controls.play(false);
  viewer.say(notice);
  try {
    const result = await play({ code: codeBox.text, seed: form.elements.seed.value });
    viewer.say(result.stopped ? "Stopped" : "");
    if (!result.stopped) show(result);
  } catch (error) {
    viewer.say("");
    showError({ message: `The bot could not be played: ${error.message}. Try again, or reload the page.` });
  }
  setBusy(false);
  if (document.activeElement === document.body) focused.focus(); // a disabled button loses the focus
}

function run(notice = "Running…") {
  const opponent = form.elements.opponent.value || null;
  let isShown = false;
  function onEarly(animation) {
    isShown = true;
    viewer.say("");
    controls.show({ ...animation, notes: [] });
  }
  function show(result) {
    const reached = isShown ? viewer.position : 0;
    showTrial(result);
    if (result.animation && !result.error) viewer.position = Math.min(reached, viewer.end);
  }
  return playWith(notice, (asked) => runner.run({ ...asked, opponent, onEarly }), show);
}

function showTrial({ animation, notes, error }) {
  $("#race").inert = !animation;
  $("#score").hidden = true;
  showError(error);
  if (!animation) {
    viewer.clear();
    controls.notes.show({ names: ["bot"], notes });
    return viewer.say("Your bot has an error");
  }
  controls.show({ ...animation, notes });
  viewer.inspect(viewer.inspected ?? 0);
  if (Number.isInteger(error?.step)) controls.goToStep(error.step);
}

function showError(error) {
  codeBox.mark(error);
  $("#error").replaceChildren();
  if (!error) return;
  if (error.line) $("#error").append(linkButton(`Line ${error.line}`, () => codeBox.goToLine(error.line)));
  if (Number.isInteger(error.step)) $("#error").append(error.line ? ", at" : "At", ` step ${error.step}`);
  $("#error").append($("#error").hasChildNodes() ? ": " : "", String(error.message));
  $("#output").scrollTop = 0;
}

function figure(label, { mean, ci95 }) {
  const [whole, value] = [element("div", ""), element("dd", "")];
  value.append(element("b", Number(mean).toFixed(2)), element("small", ci95 === null ? "" : ` ± ${Number(ci95).toFixed(2)}`));
  whole.append(element("dt", label), value);
  return whole;
}

function showScore(score) {
  showError(score.error);
  $("#score").hidden = Boolean(score.error);
  if (score.error) return;
  const conditions = Object.entries(score.conditions).map(([name, each]) => figure(name === "solo" ? "Alone" : `Against ${name}`, each));
  $("#score .figures").replaceChildren(figure("Practice score", score), ...(conditions.length > 1 ? conditions : []));
  $("#score .change").textContent = score.change?.sentence ?? "Change your bot and score it again, to see whether the change helped.";
  $("#score .trials").textContent = `It comes from ${score.trials} trials. The number after ± is how much may be luck.`;
}

// Setting up

form.onsubmit = (event) => {
  event.preventDefault();
  run();
};
form.elements.score.onclick = () => playWith("Scoring…", (asked) => runner.score(asked), showScore);
form.elements.stop.onclick = () => runner.stop();
draft.onChangeInOtherTab((text) => codeBox.replaceDraft(text));
$("#race").inert = true;
$("#open [value=unsigned]").hidden = draft.unsigned === null;
$("#open").onchange = () => openCode($("#open").value);
$("#open").addEventListener("refreshed", () => ($("#open").value = opened));
$("#reading [name=back]").onclick = () => openCode("");
$("#reading [name=copy]").onclick = makeDraft;
$("#download").onclick = download;
$(".names").onclick = ({ target }) => {
  const button = target.closest("[data-insert]");
  if (button) codeBox.insert(button.dataset.insert);
};
$("#hand-in")?.addEventListener("submit", (event) => {
  event.preventDefault();
  handIn(event.target, codeBox.text);
});

if (runner) {
  setBusy(false);
  // Only the starter runs by itself, or a draft that brings the tab down could never be mended.
  if (codeBox.text === setup.starter) run("Starting Python…");
  else viewer.say("Press Run");
}
