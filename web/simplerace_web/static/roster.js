// The class list: a preview, the import, and files of tokens that the server gives only once.
"use strict";

const MOST_NOTES = 2000;
const [roster, preview, links] = ["#roster", "#preview", "#links"].map((id) => $(id));

/** The link stays on the page, in case the browser did not save the file. */
function offer(receipt, name, text) {
  // Excel needs the mark to read UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  const link = Object.assign(element("a", `Download ${name} again`, "button"), { href, download: name });
  receipt.append(element("p", `Keep ${name}. Once you leave this page, it cannot be downloaded again.`), link);
  link.click();
}

let source = roster; // the form whose list is in the preview

function sendList(form) {
  if (source !== roster) {
    const values = { aliases: source.elements.aliases.checked, dry_run: form === source };
    return post(form, "/api/staff/platform-roster", JSON.stringify(values));
  }
  const options = [...new FormData(roster)].filter(([key, value]) => key !== "file" && value);
  return post(form, `/api/staff/roster?${new URLSearchParams([...options, ["dry_run", form === source]])}`, roster.elements.file.files[0]);
}

for (const form of document.querySelectorAll("#roster, #platform")) {
  form.oninput = () => (preview.hidden = true);
  form.onsubmit = showPreview;
}

async function showPreview(event) {
  event.preventDefault();
  source = event.target;
  preview.hidden = true;
  const answer = await sendList(source);
  if (!answer) return $("button", source).focus();
  const notes = [
    ...answer.notes,
    ...Object.entries(answer.new_aliases).map(([team, alias]) => `${team} gets a new public name, such as ${alias}.`),
    ...answer.new_teams.map((team) => `New team: ${team}`),
  ];
  if (notes.length > MOST_NOTES) notes.splice(MOST_NOTES, Infinity, `There are ${notes.length - MOST_NOTES} more lines.`);
  $("ul", preview).replaceChildren(...notes.map((note) => element("li", note)));
  $(".problem", preview).textContent = "";
  preview.hidden = false;
  preview.focus();
}

preview.onsubmit = async (event) => {
  event.preventDefault();
  const answer = await sendList(preview);
  if (!answer) return $("button", preview).focus();
  preview.hidden = true;
  $("#imported").prepend(element("p", `The list is imported. New teams: ${answer.new_teams.length}.`));
  if (answer.csv) offer($("#imported"), "tokens.csv", answer.csv);
  $("#imported").focus();
  await renewParts(preview);
};

links.onsubmit = async (event) => {
  event.preventDefault();
  const renew = Boolean(links.elements.renew.value);
  const answer = await withConfirmation((confirm) => post(links, "/api/staff/links", JSON.stringify({ renew, confirm })));
  $("button", links).focus();
  if (!answer) return;
  $(".receipt", links).replaceChildren(element("p", answer.message));
  offer($(".receipt", links), "links.csv", answer.csv);
  await renewParts(links);
};
