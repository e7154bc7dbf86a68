// The finals as a list of scenes, through which the organiser steps. Each reveals only its past.
"use strict";

const short = (figure) => (Number(figure.toFixed(2)) || 0).toLocaleString("en");
const trialCount = (count) => `${count} trial${count === 1 ? "" : "s"}`;
const { pairings, heats, finals, champion, better, label } = JSON.parse($("#show").textContent);
const finalists = finals.map((row) => row.team).sort();
const unit = `${label} (${better} is better)`;
const LEAST_PERCENT = 30; // to which text shrinks
const viewer = new Viewer();
viewer.speed = 2;

function* allScenes() {
  let wins = new Map(finalists.map((team) => [team, 0]));
  yield { wins, slide: ["The finals", finalists.join("\n"), ""] };
  for (const [number, pairing] of pairings.entries()) {
    const { teams, totals, run } = pairing;
    const heading = `Pairing ${number + 1} of ${pairings.length}`;
    let soFar = { teams, played: 0, totals: [0, 0] };
    yield { wins, soFar, slide: [heading, teams.join("\nv\n"), ""] };
    for (const half of pairing.halves) {
      if (half.trial !== null) yield { wins, soFar, animation: `/parts/animations/${run}/${half.trial}` };
      soFar = { teams, ...half };
      if (half.played < pairing.trials) {
        yield { wins, soFar, slide: ["At half time", half.totals.map(short).join(" : "), `${teams.join(" v ")}\n${unit}`] };
      }
    }
    wins = new Map(wins);
    teams.forEach((team, side) => wins.set(team, wins.get(team) + pairing.wins[side]));
    const winner = teams[pairing.wins.indexOf(1)];
    const forfeit = pairing.verdicts.includes("absent") ? ", with a forfeit" : "";
    const chance = pairing.level && winner ? ", a lead that could be chance" : "";
    const winnerFirst = winner === teams[1] ? totals.toReversed() : totals;
    const result = `${unit}: ${winnerFirst.map(short).join(" to ")}${forfeit}${chance}`;
    yield { wins, soFar, slide: [heading, winner ? `${winner} wins` : "A draw", result] };
  }
  for (const [number, { teams, means, trials, level, clips }] of heats.entries()) {
    const heading = `Heat ${number + 1} of ${heats.length}`;
    yield { wins, slide: [heading, teams.toSorted().join("\n"), ""] };
    // By name, since the order of the ranks would give the result away.
    for (const { run, trial } of clips.toSorted((one, other) => (one.team < other.team ? -1 : 1))) {
      if (trial !== null) yield { wins, animation: `/parts/animations/${run}/${trial}` };
    }
    wins = new Map(wins);
    for (const team of teams.slice(0, -1)) wins.set(team, number + 1);
    const soFar = { teams, title: `${unit}, mean of ${trialCount(trials)}`, totals: means };
    const isTie = means.at(-1) === means.at(-2);
    const remark = isTie ? "A tie, which goes against the lower qualifier" : level ? "That could be chance" : "";
    yield { wins, soFar, slide: [heading, `${teams.at(-1)} is out`, remark] };
  }
  wins = new Map(finals.map((row) => [row.team, row.wins])); // in the order of their ranks
  yield { wins, slide: champion ? ["The champion", champion, tieBreak(...finals)] : ["", "First place is shared", ""] };
}

function tieBreak(first, second) {
  if (!second || first.wins !== second.wins) return "";
  if (first.difference === second.difference) return "Level in the finals, and the better qualifier";
  return `Level on wins, and ahead on the difference of totals, ${short(first.difference)} to ${short(second.difference)}\n${label}`;
}

const scenes = [...allScenes()];
let current = 0;

async function show(index) {
  current = Math.max(0, Math.min(index, scenes.length - 1));
  history.replaceState(null, "", `#${current}`); // a reload goes on from here
  const scene = scenes[current];
  const { wins, soFar, slide, animation } = scene;
  fillTable(".wins", [...wins].sort((one, other) => other[1] - one[1]));
  $(".running").hidden = !soFar;
  if (soFar) {
    $(".running h2").textContent = soFar.title ?? `${unit}, after ${trialCount(soFar.played)}`;
    fillTable(".running", soFar.teams.map((team, side) => [team, short(soFar.totals[side])]));
  }
  $(".running").classList.toggle("pair", !heats.length);
  viewer.clear();
  if (animation) {
    viewer.say("Loading…");
    [$(".slide").hidden, viewer.screen.hidden] = [true, false];
    const loaded = await fetch(url(animation)).then((response) => response.json(), () => null);
    if (scene !== scenes[current]) return;
    // A team keeps its colour when the seats change.
    const colours = soFar && loaded?.names?.map((name) => soFar.teams.indexOf(name));
    if (loaded?.ending) loaded.ending.headline += " in this trial";
    if (loaded?.frames) viewer.load({ ...loaded, colours });
    viewer.say(loaded?.frames ? "" : "This trial could not be loaded");
  } else {
    slide.forEach((text, line) => ($(".slide").children[line].textContent = text));
  }
  $(".slide").hidden = Boolean(animation);
  viewer.screen.hidden = !animation;
  fitText();
}

/** Shrinks the slide and the tables until nothing scrolls, as an audience cannot scroll. */
function fitText() {
  const [main, aside] = [$(".stage-main"), $(".stage aside")];
  shrink($(".slide"), () => main.scrollHeight <= main.clientHeight);
  shrink(aside, () => aside.scrollHeight <= aside.clientHeight);
}

function shrink(text, fits) {
  for (let percent = 100; percent >= LEAST_PERCENT; percent -= 5) {
    text.style.fontSize = `${percent}%`;
    if (fits()) return;
  }
}

const fullScreen = () =>
  document.fullscreenElement ? document.exitFullscreen() : $(".stage").requestFullscreen();
$("[name=back]").onclick = () => show(current - 1);
$("[name=next]").onclick = () => show(current + 1);
$("[name=full]").onclick = () => fullScreen().then(() => $("[name=next]").focus());
const [next, back] = [1, -1].map((move) => () => show(current + move));
onKeys({ Space: next, ArrowRight: next, PageDown: next, ArrowLeft: back, PageUp: back });
new ResizeObserver(fitText).observe($(".stage"));
new MutationObserver(fitText).observe($(".ending"), { attributeFilter: ["hidden"] });
show(Number.parseInt(location.hash.slice(1)) || 0);
