// The list of events, and the dialog that shows one of them.

import {addressOf, byId, dateAndTime, duration, fill, isolated, make, openDialog, phrase, read} from "./common.js";

const list = byId("events");
const filter = byId("filter");
// The id to go on from, if there are older events.
let next = null;
let shownQuery = null;

function describeInterval({zone, line, entered, left, crossings}) {
  if (zone) return phrase`${zone}: ${entered} entered, ${left} left in the interval`;
  const [[one, ones], [other, others]] = Object.entries(crossings);
  return phrase`${line}: ${ones} ${one}, ${others} ${other} in the interval`;
}

function describeOccupancy(event) {
  const limit =
      "more_than" in event ? `more than ${event.more_than}` : `fewer than ${event.fewer_than}`;
  return event.state === "start" ? phrase`${event.zone} has ${limit}` :
                                   phrase`${event.zone} no longer has ${limit}`;
}

function describe(event) {
  if (event.type === "interval") return describeInterval(event);
  if (event.type === "occupancy") return describeOccupancy(event);
  const who = [
    event.label ?? `class ${event.class_id}`, ...(event.track_id ? [`#${event.track_id}`] : []),
    ...(event.texts ?? []).map(({text}) => text)
  ].join(" ");
  if (event.type === "custom")
    return event.box ? phrase`${event.name}: ${who}` : [isolated(event.name)];
  if (event.type === "cross") return phrase`${who} crossed ${event.line}: ${event.direction}`;
  if (event.type === "enter") return phrase`${who} entered ${event.zone}`;
  const time = duration(event.duration_ms / 1000);
  return event.type === "leave" ? phrase`${who} left ${event.zone} after ${time}` :
                                  phrase`${who} has been in ${event.zone} for ${time}`;
}

// If the file cannot be had, the app says why. If it can, the browser lacks the codec.
function mediaOf(event, kind) {
  const path = `api/events/${encodeURIComponent(event.id)}/${kind}`;
  const media = Object.assign(
      make(kind === "clip" ? "video" : "img"),
      {src: addressOf(path), alt: "The snapshot", controls: true, muted: true, playsInline: true});
  const link = Object.assign(
      make("a", event[kind]), {href: media.src, download: event[kind].split("/").at(-1)});
  const figure = make("figure", [media, make("figcaption", link)], "media");
  media.onerror = async () => {
    const response = await fetch(media.src, {headers: {Range: "bytes=0-0"}});
    const reason = response.ok ? "This browser cannot play the clip. Download it instead." :
                                 (await response.json()).errors[0];
    const again = Object.assign(
        make("button", "Try again"), {onclick: () => figure.replaceWith(mediaOf(event, kind))});
    media.replaceWith(make("p", [reason, " ", again], "trouble"));
  };
  return figure;
}

function open(event) {
  const saved =
      ["snapshot", "clip"].filter((kind) => event[kind]).map((kind) => mediaOf(event, kind));
  const none = make("p", "No picture was saved. Add 'save' to the config to get one.", "hint");
  openDialog(describe(event), make("div", [
               make("p", phrase`${event.input}, ${dateAndTime(event.time, "medium")}`, "hint"),
               ...(saved.length > 0 ? saved : [none]),
             ]));
}

function itemOf(event) {
  const button = make("button", [
    make("span", describe(event)),
    make("small", [make("time", dateAndTime(event.time, "medium")), " · ", isolated(event.input)]),
  ]);
  button.onclick = () => open(event);
  return Object.assign(make("li", button), {id: event.id});
}

function queryOf() {
  const {input, type, day} = Object.fromEntries(new FormData(filter));
  const query = new URLSearchParams({input, type});
  if (day) {
    const time = new Date(`${day}T00:00`);
    query.set("from", time.toISOString());
    time.setDate(time.getDate() + 1);
    query.set("until", time.toISOString());
  }
  return query.toString();
}

// The list must not shift under a reader.
function isHeld() {
  return byId("pause").ariaPressed === "true" || byId("event-list").scrollTop > 0 ||
      (matchMedia("(hover: hover)").matches && list.matches(":hover")) ||
      list.querySelector(":focus-visible");
}

function setNext(id) {
  next = id;
  byId("older").hidden = !id;
}

export async function updateEvents() {
  const query = queryOf();
  const page = await read(`api/events?${query}`);
  if (query !== queryOf()) return;
  const hasNews = page.events[0]?.id !== list.firstElementChild?.id;
  const waits = hasNews && query === shownQuery && Boolean(isHeld());
  if (!waits && (hasNews || query !== shownQuery)) {
    list.replaceChildren(...page.events.map(itemOf));
    setNext(page.next);
    shownQuery = query;
    byId("event-list").scrollTop = 0;
  }
  byId("events-note").textContent = waits ? "Newer events are waiting." :
      list.firstChild                     ? "Newest first." :
                                            "None.";
}

export function offerInputs(names) {
  const choice = filter.elements.input;
  const chosen = choice.value;
  const options =
      [...new Set([...names, chosen])].filter(Boolean).map((name) => new Option(name, name));
  fill(choice, [choice.options[0].cloneNode(true), ...options]);
  choice.value = chosen;
}

// The page's notice tells of an app that does not answer.
filter.onchange = () => updateEvents().catch(() => {});
filter.onsubmit = (event) => event.preventDefault();
byId("pause").onclick = ({target}) => {
  target.ariaPressed = target.ariaPressed !== "true";
  filter.onchange();
};
byId("older").onclick = async () => {
  const [query, before] = [shownQuery, next];
  const page = await read(`api/events?${query}&${new URLSearchParams({before})}`);
  if (query !== shownQuery || before !== next) return;
  list.append(...page.events.map(itemOf));
  setNext(page.next);
};
