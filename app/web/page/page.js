// Asks for the app's status once a second, and says what is wrong with the app as a whole.

import {addCamera, showLeftOut} from "./cameras.js";
import {healthOf, showFlows} from "./cards.js";
import {access, byId, dateAndTime, duration, fill, read, sleep} from "./common.js";
import {offerInputs, updateEvents} from "./events.js";

function summaryOf({flows, seconds, ready, shard, shards, writable}) {
  if (seconds === 0 && !ready) return "Loading the models";
  const count = (health) => flows.filter((flow) => healthOf(flow) === health).length;
  const troubled = count("needs attention");
  const well = count("playing") + troubled;
  const facts = [
    flows.length > 0 ? `${well} of ${flows.length} flows playing` : "No cameras",
    `up ${duration(seconds)}`
  ];
  if (troubled > 0) facts.splice(1, 0, `${troubled} with a problem`);
  if (shards > 1) facts.push(`shard ${shard} of ${shards}`);
  if (!writable) facts.push("read-only, since the app has no token");
  return facts.join(" · ");
}

function refusalOf(status) {
  if (!status.last_reload_refused) return "";
  const time = dateAndTime(status.last_reload, "medium");
  return [
    `The config was refused on ${time}. The earlier one still runs.`, ...status.reload_errors
  ].join("\n");
}

function outageOf(lastAnswer) {
  const stale = lastAnswer ? ` This is what it said on ${dateAndTime(lastAnswer, "medium")}.` : "";
  return access.isRefused ?
      `The app has refused the token. Reload the page to give it again.${stale}` :
      `The app does not answer.${stale}`;
}

function show(status) {
  document.title = status.title || "nnpipe";
  fill(byId("title"), [document.title]);
  byId("summary").textContent = summaryOf(status);
  document.body.classList.toggle("writable", status.writable);
  showFlows(status.flows);
  showLeftOut(status.left_out);
  offerInputs(status.flows.map((flow) => flow.input));
}

function showNotice(notice, isOffline) {
  document.body.classList.toggle("offline", isOffline);
  fill(Object.assign(byId("notice"), {hidden: !notice}), [notice]);
}

byId("add").onclick = addCamera;

let lastAnswer = null;
// A frozen app keeps a request waiting, and its figures must not look live meanwhile.
let silence = null;
const showOutage = () => showNotice(outageOf(lastAnswer), true);
for (;;) {
  const status = await read("status.json").catch(() => null);
  clearTimeout(silence);
  if (status) {
    lastAnswer = Date.now();
    silence = setTimeout(() => document.hidden || showOutage(), 4000);
    show(status);
    showNotice(refusalOf(status), false);
    await updateEvents().catch(() => {});
  } else {
    showOutage();
  }
  await sleep(1000);
}
