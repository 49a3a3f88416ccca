// Names, labels and titles are only ever set as text.

const cards = new Map();
const inView = new Set();
const watcher = new IntersectionObserver((changes) => {
  for (const {target, isIntersecting} of changes) inView[isIntersecting ? "add" : "delete"](target);
});

const byId = (id) => document.getElementById(id);
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

function make(tag, text, className = "") {
  return Object.assign(document.createElement(tag), {textContent: text, className});
}

// fetch() refuses an address with a password, which the page's own may have.
async function get(path) {
  const address = new URL(path, location.origin + location.pathname);
  const response = await fetch(address, {signal: AbortSignal.timeout(10000)});
  if (!response.ok) throw new Error(response.statusText);
  return response;
}

function duration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)}\u00a0s`;
  if (seconds < 120) return `${Math.round(seconds)}\u00a0s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}\u00a0min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)}\u00a0h` :
                            `${Math.round(seconds / 86400)}\u00a0days`;
}

// One picture at a time: a browser has only six connections for endless streams, and what is
// out of view is not encoded.
async function play(card, name) {
  const image = card.querySelector("img");
  while (card.isConnected) {
    if (document.hidden || !inView.has(card) || card.dataset.state !== "playing") {
      await sleep(200);
      continue;
    }
    try {
      const picture = await (await get(`frame.jpg?flow=${encodeURIComponent(name)}`)).blob();
      const earlier = image.src;
      image.src = URL.createObjectURL(picture);
      image.hidden = false;
      URL.revokeObjectURL(earlier);
    } catch {
      await sleep(1000);
    }
  }
}

function addCard(name) {
  const card = byId("flow").content.firstElementChild.cloneNode(true);
  card.querySelector(".name").textContent = name;
  byId("flows").append(card);
  cards.set(name, card);
  watcher.observe(card);
  play(card, name);
  return card;
}

function describeModel({backend, delegate, offload, fell_back: fellBack}) {
  if (fellBack) return `${backend}, fell back to the CPU`;
  if (!delegate || delegate === "none") return `${backend} on the CPU, 0% offloaded`;
  const share = offload === null ? "offload unknown" : `${Math.round(offload * 100)}% offloaded`;
  return `${backend} with ${delegate}, ${share}`;
}

function sinceText(time) {
  const style = {dateStyle: "medium", timeStyle: "short", hourCycle: "h23"};
  return `since ${new Date(time).toLocaleString(undefined, style)}`;
}

// Each is a term, its text, and whether it is bad news.
function detailsOf(flow) {
  const rows = [];
  for (const {name, occupancy, entered, left, since} of flow.zones)
    rows.push([name, `${occupancy} inside, ${entered} entered, ${left} left ${sinceText(since)}`]);
  for (const {name, crossings, since} of flow.lines) {
    const counts = Object.entries(crossings).map(([way, count]) => `${count} ${way}`);
    rows.push([name, `${counts.join(", ")} ${sinceText(since)}`]);
  }
  for (const model of flow.models) rows.push([model.name, describeModel(model), model.fell_back]);
  if (flow.broker) {
    const {connected, sent, waiting, dropped_frames: frames, dropped_events: events} = flow.broker;
    const state = connected ? "connected" : "not connected";
    rows.push([
      "Broker", `${state}, ${sent} sent, ${waiting} waiting, ${frames + events} dropped`, !connected
    ]);
  }
  rows.push(["Frames", `${flow.frames} delivered, ${flow.dropped} dropped`]);
  return rows;
}

function showFlow(flow) {
  const card = cards.get(flow.name) ?? addCard(flow.name);
  const set = (selector, text) => (card.querySelector(selector).textContent = text);
  const milliseconds = (value) => `${value.toFixed(value < 10 ? 1 : 0)} ms`;
  card.dataset.state = flow.state;
  set(".state", flow.state);
  set(".fps", flow.fps.toFixed(1));
  set(".inferences", flow.inferences_per_second.toFixed(1));
  set(".inference", milliseconds(flow.inference_ms));
  set(".latency", milliseconds(flow.latency_ms));
  card.querySelector(".details")
      .replaceChildren(
          ...detailsOf(flow).flatMap(
              ([term, text, bad]) => [make("dt", term), make("dd", text, bad ? "trouble" : "")]),
      );
}

function describeEvent(event) {
  const who = [
    event.label ?? `class ${event.class_id}`, ...(event.track_id ? [`#${event.track_id}`] : []),
    ...(event.texts ?? []).map((read) => read.text)
  ].join(" ");
  if (event.type === "custom") return event.box ? `${event.name}: ${who}` : event.name;
  if (event.type === "cross") return `${who} crossed ${event.line}: ${event.direction}`;
  if (event.type === "enter") return `${who} entered ${event.zone}`;
  const time = duration(event.duration_ms / 1000);
  return event.type === "leave" ? `${who} left ${event.zone} after ${time}` :
                                  `${who} has been in ${event.zone} for ${time}`;
}

function showEvents(events) {
  const list = byId("events");
  if (list.dataset.newest === (events[0]?.id ?? "")) return;
  list.dataset.newest = events[0]?.id ?? "";
  byId("no-events").hidden = events.length > 0;
  list.replaceChildren(
      ...events.map((event) => {
        const item = make("li", "");
        const time = new Date(event.time).toLocaleTimeString(undefined, {hourCycle: "h23"});
        item.append(
            make("time", time), make("span", describeEvent(event)),
            make("span", event.stream, "stream"));
        return item;
      }),
  );
}

function show(status) {
  document.title = byId("title").textContent = status.title || "nnpipe";
  const playing = status.flows.filter((flow) => flow.state === "playing").length;
  const facts = status.seconds > 0 || status.ready ?
      [`${playing} of ${status.flows.length} flows playing`, `up ${duration(status.seconds)}`] :
      ["Loading the models"];
  if (status.shards > 1) facts.push(`shard ${status.shard} of ${status.shards}`);
  byId("summary").textContent = facts.join(" · ");

  for (const [name, card] of cards) {
    if (status.flows.some((flow) => flow.name === name)) continue;
    watcher.unobserve(card);
    inView.delete(card);
    cards.delete(name);
    card.remove();
  }
  status.flows.forEach(showFlow);
  showEvents(status.events);
}

for (;;) {
  let notice = "";
  let offline = false;
  try {
    const status = await (await get("status.json")).json();
    show(status);
    if (status.last_reload_refused)
      notice = "The config was not reloaded, since it has an error. The log says which.";
  } catch {
    offline = true;
    notice = "The app does not answer. This is what it last said.";
  }
  document.body.classList.toggle("offline", offline);
  Object.assign(byId("notice"), {textContent: notice, hidden: !notice});
  await sleep(1000);
}
