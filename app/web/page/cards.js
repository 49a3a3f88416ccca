// The card of each flow: its health, its picture and its figures.

import {removeCamera} from "./cameras.js";
import {showCounts} from "./chart.js";
import {byId, copyOf, dateAndTime, fill, isolated, make, openDialog, phrase, play} from "./common.js";
import {editShapes} from "./editor.js";

const cards = new Map();
const inView = new Set();
const watcher = new IntersectionObserver((changes) => {
  for (const {target, isIntersecting} of changes) inView[isIntersecting ? "add" : "delete"](target);
});

function enlarge(flow) {
  const {dialog} = openDialog([isolated(flow.input)], copyOf("picture"), "wide");
  const zoom = dialog.querySelector(".zoom");
  zoom.onclick = () => zoom.ariaPressed = dialog.classList.toggle("actual-size");
  play(dialog.querySelector("img"), {flow: flow.name, size: "full"});
}

function addCard(name) {
  const element = copyOf("flow").firstElementChild;
  const card = {element, flow: null};
  const actions =
      {".screen": enlarge, ".edit": editShapes, ".chart": showCounts, ".remove": removeCamera};
  for (const [selector, action] of Object.entries(actions))
    element.querySelector(selector).onclick = () => action(card.flow);
  byId("flows").append(element);
  cards.set(name, card);
  watcher.observe(element);
  play(
      element.querySelector("img"), {flow: name},
      () => inView.has(element) && card.flow.state === "playing" &&
          !document.querySelector("dialog.wide"));
  return card;
}

function describeModel({backend, delegate, device, offload, restarts, fell_back: fellBack}) {
  const share = offload === null ? "offload unknown" : `${Math.round(offload * 100)}% offloaded`;
  let text = `${backend} with ${delegate}, ${share}`;
  if (fellBack)
    text = `${backend}, fell back to the CPU`;
  else if (!delegate || delegate === "none")
    text = /^(cpu)?$/i.test(device) ? `${backend} on the CPU, 0% offloaded` :
                                      `${backend} on ${device}`;
  return restarts > 0 ? `${text}, restarted ${restarts === 1 ? "once" : `${restarts} times`}` :
                                                               text;
}

// Each is a term, its text, and a class.
function detailsOf(flow) {
  const rows = [];
  for (const {name, occupancy, entered, left, since} of flow.zones) {
    const text =
        `${occupancy} inside, ${entered} entered, ${left} left since ${dateAndTime(since)}`;
    rows.push([name, text, "count"]);
  }
  for (const {name, crossings, since} of flow.lines) {
    const [[one, ones], [other, others]] = Object.entries(crossings);
    rows.push(
        [name, phrase`${ones} ${one}, ${others} ${other} since ${dateAndTime(since)}`, "count"]);
  }
  for (const model of flow.models)
    rows.push([model.name, describeModel(model), model.fell_back ? "trouble" : ""]);
  if (flow.broker) {
    const {connected, sent, waiting, dropped_frames: frames, dropped_events: events} = flow.broker;
    const state = connected ? "" : "not connected, ";
    rows.push([
      "Messages", `${state}${sent} sent, ${waiting} waiting, ${frames + events} dropped`,
      connected ? "" : "trouble"
    ]);
  }
  if (flow.unsaved_events > 0)
    rows.push(["Snapshots and clips", `${flow.unsaved_events} not saved`, "trouble"]);
  rows.push(["Frames", `${flow.frames} delivered, ${flow.dropped} dropped`]);
  return rows;
}

// A flow plays as long as video comes, whatever else is wrong with it.
export function healthOf({state, problems}) {
  if (state !== "playing" || problems.length === 0) return state;
  return problems.some(({part}) => part === "model") ? "no results" : "needs attention";
}

function showHealth(element, flow) {
  const health = element.dataset.health = healthOf(flow);
  element.querySelector(".state").textContent = health;
  fill(
      element.querySelector(".problems"),
      flow.problems.map(({part, cause, since}) => make("li", [
                          make(
                              "strong",
                              `${part[0].toUpperCase()}${part.slice(1)}, since ${
                                  dateAndTime(since, "medium")}: `),
                          cause
                        ])));
  const isStale =
      element.classList.toggle("stale", !["playing", "needs attention"].includes(health));
  Object.assign(element.querySelector(".as-of"), {
    hidden: !isStale || !flow.last_result,
    textContent: `The last result is from ${dateAndTime(flow.last_result, "medium")}.`,
  });
}

function showFlow(flow) {
  const card = cards.get(flow.name) ?? addCard(flow.name);
  const {element} = Object.assign(card, {flow});
  const set = (selector, text) => fill(element.querySelector(selector), [text]);
  const milliseconds = (value) => `${value.toFixed(value < 10 ? 1 : 0)} ms`;
  showHealth(element, flow);
  set(".name", flow.input);
  set(".flow", flow.name === flow.input || /^flow\d+$/.test(flow.name) ? "" : flow.name);
  set(".fps", flow.fps.toFixed(1));
  set(".inferences", flow.inferences_per_second.toFixed(1));
  set(".inference", milliseconds(flow.inference_ms));
  set(".latency", milliseconds(flow.latency_ms));
  element.querySelector(".chart").hidden = flow.zones.length + flow.lines.length === 0;
  fill(
      element.querySelector(".details"),
      detailsOf(flow).flatMap(
          ([term, text, kind]) => [make("dt", isolated(term)), make("dd", text, kind)]));
}

export function showFlows(flows) {
  for (const [name, {element}] of cards) {
    if (flows.some((flow) => flow.name === name)) continue;
    watcher.unobserve(element);
    inView.delete(element);
    cards.delete(name);
    element.remove();
  }
  flows.forEach(showFlow);
}
